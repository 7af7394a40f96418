/* The GPU's code for each operation. */
#include "kernels/launch.h"
#include "ops/colour/colour.h"
#include "ops/colour/light.h"
#include "ops/convolve/convolve.h"
#include "ops/geometry/turn.h"
#include "ops/resize/resize.h"

static const struct {
    const struct operation *operation;
    enum variant_id variant;
    const struct implementation *implementation;
} table[] = {
    {&convolve_operation, VARIANT_LOOPED, &convolve_looped},
    {&convolve_operation, VARIANT_UNROLLED, &convolve_unrolled},
    {&convolve_operation, VARIANT_FUSED, &convolve_fused},
    {&convolve_operation, VARIANT_TENSOR, &convolve_tensor},
    {&colour_operation, VARIANT_CUDA, &colour_cuda},
    {&light_operation, VARIANT_CUDA, &light_cuda},
    {&turn_operation, VARIANT_CUDA, &turn_cuda},
    {&resize_rows_operation, VARIANT_CUDA, &resize_rows_cuda},
    {&resize_columns_operation, VARIANT_CUDA, &resize_columns_cuda},
};

const struct implementation *gpu_implementation(const struct operation *operation,
                                                enum variant_id variant)
{
    for (int i = 0; i < COUNT_OF(table); i++)
        if (table[i].operation == operation && table[i].variant == variant)
            return table[i].implementation;
    return NULL;
}
