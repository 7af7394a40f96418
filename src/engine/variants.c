#include "engine/variants.h"

#include "cpu/cpu.h"
#include "engine/cost.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const struct variant variants[] = {
    {"looped", "every filter", looped_cost, .gpu = &looped_variant},
    {"unrolled", "every filter up to radius 24", unrolled_cost, .gpu = &unrolled_variant},
    {"fused", "most separable filters up to radius 4 and matrices up to 5x5; not --linear",
     fused_cost, .gpu = &fused_variant},
    {"tensor", "separable filters, dog and unsharp, at any radius", tensor_cost,
     .gpu = &tensor_variant},
    {"scalar", "every filter", scalar_cost, .cpu_run = scalar_run},
    {"avx2", "every filter", avx2_cost, .cpu_unusable = avx2_unusable, .cpu_run = avx2_run},
    {"avx512", "every filter", avx512_cost, .cpu_unusable = avx512_unusable, .cpu_run = avx512_run},
};

const int variant_count = COUNT_OF(variants);

const char *variant_unusable(const struct variant *variant, const struct gpu_device *gpu)
{
    if (!variant->gpu)
        return variant->cpu_unusable ? variant->cpu_unusable() : NULL;
    if (!gpu)
        return "no GPU";
    if (gpu->capability < variant->gpu->least_capability)
        return "needs a GPU of compute capability 8.0 or later, and a build for one";
    return NULL;
}

bool variant_takes(const struct variant *variant, const struct plan *plan)
{
    return !variant->gpu || variant->gpu->takes(plan);
}

const struct variant *variant_choose(const struct plan *plan, const struct gpu_device *gpu)
{
    const struct variant *best = NULL;
    for (const struct variant *variant = variants; variant < variants + variant_count; variant++) {
        if (!variant->gpu != !gpu || variant_unusable(variant, gpu) ||
            !variant_takes(variant, plan))
            continue;
        if (!best || variant->cost(plan) < best->cost(plan))
            best = variant;
    }
    return best;
}

static struct variant_names join_names(variant_set set, const char *separator)
{
    struct variant_names names = {""};
    for (int i = 0; i < variant_count; i++) {
        size_t length = strlen(names.text);
        if (set & variant_bit(&variants[i]))
            snprintf(names.text + length, sizeof names.text - length, "%s%s",
                     length ? separator : "", variants[i].name);
    }
    return names;
}

struct variant_names variant_set_names(variant_set set)
{
    return join_names(set, "+");
}

bool engine_options_set_variant(struct engine_options *options, const char *text,
                                struct gpufilter_error *error)
{
    for (int i = 0; i < variant_count; i++) {
        if (strcasecmp(text, variants[i].name) == 0) {
            options->variant = &variants[i];
            options->device = variants[i].gpu ? DEVICE_GPU : DEVICE_CPU;
            return true;
        }
    }
    return FAIL(error, GPUFILTER_INVALID, "unknown variant '%s'; choose from %s", text,
                join_names(~0U, ", ").text);
}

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
