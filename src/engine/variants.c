#include "engine/variants.h"

#include "cpu/cpu.h"
#include "engine/cost.h"

#include <stdio.h>
#include <string.h>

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

struct variant_names variant_names_joined(variant_set set, const char *separator)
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
    return variant_names_joined(set, "+");
}

bool variant_set_has_gpu(variant_set set)
{
    for (int i = 0; i < variant_count; i++)
        if (variants[i].gpu && set & variant_bit(&variants[i]))
            return true;
    return false;
}
