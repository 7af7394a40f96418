#include "graph/variants.h"

#include "base/processor.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

const struct variant variants[] = {
    [VARIANT_LOOPED] = {"looped", "every filter", .is_for_gpu = true},
    [VARIANT_UNROLLED] = {"unrolled", "every filter up to radius 24", .is_for_gpu = true},
    [VARIANT_FUSED] =
        {"fused",
         "most separable filters up to radius 4 and matrices up to 5x5; not in linear light",
         .is_for_gpu = true},
    [VARIANT_TENSOR] = {"tensor", "separable filters, dog and unsharp, at any radius",
                        .is_for_gpu = true, .least_capability = 80},
    [VARIANT_SCALAR] = {"scalar", "every filter", .is_for_gpu = false},
    [VARIANT_AVX2] = {"avx2", "every filter", .cpu_unusable = avx2_unusable},
    [VARIANT_AVX512] = {"avx512", "every filter", .cpu_unusable = avx512_unusable},
    [VARIANT_NEON] = {"neon", "every filter", .cpu_unusable = neon_unusable},
    [VARIANT_CUDA] = {"cuda", "none", .is_for_gpu = true},
};

const char *variant_unusable(const struct variant *variant, const struct device *device)
{
    if (!variant->is_for_gpu)
        return variant->cpu_unusable ? variant->cpu_unusable() : NULL;
    if (!device->is_gpu)
        return "no GPU";
    if (device->capability < variant->least_capability)
        return "needs a GPU of compute capability 8.0 or later, and a build for one";
    return NULL;
}

const struct implementation *variant_implementation(const struct variant *variant,
                                                    const struct operation *operation)
{
    enum variant_id id = (enum variant_id)(variant - variants);
    return variant->is_for_gpu ? gpu_implementation(operation, id) : operation->on_cpu[id];
}

static double cost_of(const struct variant *variant, const struct node *node)
{
    const struct implementation *implementation = variant_implementation(variant, node->operation);
    return implementation ? implementation->cost(node) : INFINITY;
}

bool variant_takes(const struct variant *variant, const struct node *node)
{
    return cost_of(variant, node) < INFINITY;
}

const struct variant *variant_choose(const struct node *node, const struct device *device,
                                     const struct variant *forced)
{
    if (forced && variant_implementation(forced, node->operation))
        return forced;
    const struct variant *best = NULL;
    double least = INFINITY;
    for (const struct variant *variant = variants; variant < variants + VARIANT_COUNT; variant++) {
        if (variant->is_for_gpu != device->is_gpu || variant_unusable(variant, device))
            continue;
        double cost = cost_of(variant, node);
        if (cost < least) {
            least = cost;
            best = variant;
        }
    }
    return best;
}

struct variant_names variant_names_joined(variant_set set, const char *separator)
{
    struct variant_names names = {""};
    for (int i = 0; i < VARIANT_COUNT; i++) {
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
    for (int i = 0; i < VARIANT_COUNT; i++)
        if (variants[i].is_for_gpu && set & variant_bit(&variants[i]))
            return true;
    return false;
}
