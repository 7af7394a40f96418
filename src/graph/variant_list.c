/* The text of --list-variants. */
#include "graph/variants.h"

#include "ops/convolve/convolve.h"

#include <stdio.h>
#include <stdlib.h>

static void describe_range(FILE *out, const char *name, struct range range, const char *unit)
{
    fprintf(out, " %s=%d", name, range.least);
    if (range.most != range.least)
        fprintf(out, "-%d", range.most);
    fputs(unit, out);
}

static void describe_resources(FILE *out, const struct device *gpu, const struct variant *variant)
{
    struct gpu_resources resources;
    struct gpufilter_error error;
    kernel_lister *kernel_at = variant_implementation(variant, &convolve_operation)->kernel_at;
    if (gpu->missing_architecture)
        gpu_explain_compiling(gpu, &error);
    if (gpu->missing_architecture ||
        !gpu->methods->describe_kernels(gpu, kernel_at, &resources, &error)) {
        fprintf(out, "; %s", error.message);
        return;
    }
    fprintf(out, "; kernels=%d", resources.kernels);
    describe_range(out, "registers", resources.registers, "");
    describe_range(out, "local", resources.local_bytes, "B");
    describe_range(out, "shared", resources.shared_bytes, "B");
    describe_range(out, "occupancy", resources.occupancy_percent, "%");
}

char *variants_describe(int gpu_index)
{
    struct device device;
    struct gpufilter_error no_gpu;
    const struct device *gpu = gpu_open(&device, gpu_index, &no_gpu) ? &device : NULL;

    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    for (const struct variant *variant = variants; variant < variants + NAMED_VARIANTS; variant++) {
        const char *why_not =
            variant->is_for_gpu && !gpu ? no_gpu.message : variant_unusable(variant, gpu);
        fprintf(out, "%-8s %s %-3s ", variant->name, variant->is_for_gpu ? "gpu" : "cpu",
                why_not ? "no" : "yes");
        if (why_not)
            fprintf(out, "%s; ", why_not);
        fprintf(out, "takes %s", variant->limits);
        if (gpu && variant->is_for_gpu && !why_not)
            describe_resources(out, gpu, variant);
        fputc('\n', out);
    }
    bool failed = ferror(out);
    if (fclose(out) == 0 && !failed)
        return text;
    free(text);
    return NULL;
}
