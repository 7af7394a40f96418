/* The GPU's code for each operation. */
#include "kernels/launch.h"
#include "ops/bilateral/bilateral.h"
#include "ops/blur/box.h"
#include "ops/blur/coarse.h"
#include "ops/colour/colour.h"
#include "ops/colour/light.h"
#include "ops/colour/profile.h"
#include "ops/convolve/convolve.h"
#include "ops/geometry/copy.h"
#include "ops/geometry/pad.h"
#include "ops/geometry/turn.h"
#include "ops/overlay/overlay.h"
#include "ops/rank/rank.h"
#include "ops/redact/redact.h"
#include "ops/resize/resize.h"
#include "ops/tone/tone.h"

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
    {&profile_operation, VARIANT_CUDA, &profile_cuda},
    {&copy_operation, VARIANT_CUDA, &copy_cuda},
    {&turn_operation, VARIANT_CUDA, &turn_cuda},
    {&resize_rows_operation, VARIANT_CUDA, &resize_rows_cuda},
    {&resize_columns_operation, VARIANT_CUDA, &resize_columns_cuda},
    {&box_operation, VARIANT_CUDA, &box_cuda},
    {&coarse_operation, VARIANT_CUDA, &coarse_cuda},
    {&median_operation, VARIANT_CUDA, &median_cuda},
    {&extreme_operation, VARIANT_CUDA, &extreme_cuda},
    {&hat_operation, VARIANT_CUDA, &hat_cuda},
    {&table_operation, VARIANT_CUDA, &table_cuda},
    {&channel_statistic_operation, VARIANT_CUDA, &statistic_cuda},
    {&luma_statistic_operation, VARIANT_CUDA, &statistic_cuda},
    {&pad_operation, VARIANT_CUDA, &pad_cuda},
    {&overlay_operation, VARIANT_CUDA, &overlay_cuda},
    {&bilateral_operation, VARIANT_CUDA, &bilateral_cuda},
    {&pixelate_operation, VARIANT_CUDA, &pixelate_cuda},
    {&fill_operation, VARIANT_CUDA, &fill_cuda},
};

const struct implementation *gpu_implementation(const struct operation *operation,
                                                enum variant_id variant)
{
    for (int i = 0; i < COUNT_OF(table); i++)
        if (table[i].operation == operation && table[i].variant == variant)
            return table[i].implementation;
    return NULL;
}
