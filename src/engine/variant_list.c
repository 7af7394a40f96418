/* The text of --list-variants. */
#include "engine/variants.h"

#include <stdio.h>
#include <stdlib.h>

static void describe_range(FILE *out, const char *name, struct range range, const char *unit)
{
    fprintf(out, " %s=%d", name, range.least);
    if (range.most != range.least)
        fprintf(out, "-%d", range.most);
    fputs(unit, out);
}

static void describe_resources(FILE *out, const struct gpu_device *gpu,
                               const struct gpu_variant *variant)
{
    struct gpu_resources resources;
    struct gpufilter_error error;
    if (!gpu_variant_resources(gpu, variant, &resources, &error)) {
        fprintf(out, "; %s", error.message);
        return;
    }
    fprintf(out, "; kernels=%d", resources.kernels);
    describe_range(out, "registers", resources.registers, "");
    describe_range(out, "local", resources.local_bytes, "B");
    describe_range(out, "shared", resources.shared_bytes, "B");
    describe_range(out, "occupancy", resources.occupancy_percent, "%");
}

char *engine_describe_variants(int gpu_index)
{
    struct gpu_device device;
    struct gpufilter_error no_gpu;
    const struct gpu_device *gpu = gpu_open(&device, gpu_index, &no_gpu) ? &device : NULL;

    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    for (const struct variant *variant = variants; variant < variants + variant_count; variant++) {
        const char *why_not =
            variant->gpu && !gpu ? no_gpu.message : variant_unusable(variant, gpu);
        fprintf(out, "%-8s %s %-3s ", variant->name, variant->gpu ? "gpu" : "cpu",
                why_not ? "no" : "yes");
        if (why_not)
            fprintf(out, "%s; ", why_not);
        fprintf(out, "takes %s", variant->limits);
        if (variant->gpu && !why_not)
            describe_resources(out, gpu, variant->gpu);
        fputc('\n', out);
    }
    bool failed = ferror(out);
    if (fclose(out) == 0 && !failed)
        return text;
    free(text);
    return NULL;
}
