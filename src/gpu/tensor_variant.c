#include "gpu/context.h"
#include "gpu/tiles.h"
#include "kernels/tensor.h"

enum {
    SHORT_TILE_ROWS = 16384, /* the short kernel's scratch grows with the height alone */
    LONG_TILE_SAMPLES = 128 << 20,
};

static bool tensor_takes(const struct plan *plan)
{
    return plan->term_count <= TENSOR_MAX_TERMS && plan->rule.combine != COMBINE_MAGNITUDE;
}

static bool tensor_run(struct gpu_context *context, const struct task *task,
                       struct gpufilter_error *error)
{
    const struct image *image = &task->destination;
    bool is_short = tensor_short_takes(task->plan);
    struct rectangle first =
        is_short ? (struct rectangle){0, 0, image->width, MIN(image->height, SHORT_TILE_ROWS)}
                 : first_tile(task, LONG_TILE_SAMPLES);
    struct tensor_tile tile = {.task = task, .area = first};
    size_t size = (is_short ? tensor_short_scratch_bytes : tensor_long_scratch_bytes)(&tile);
    if (!device_reserve(&context->scratch, size, error) || !load_tables(context, task->plan, error))
        return false;
    tile.scratch = context->scratch.data;
    tile.tables = context->tables;
    do {
        cudaError_t status =
            (is_short ? launch_tensor_short : launch_tensor_long)(context->queue, &tile);
        if (!cuda_check(status, "start a kernel", error))
            return false;
    } while (next_tile(task, first, &tile.area));
    return true;
}

static const struct kernel_entry *tensor_kernel_at(int index)
{
    int short_kernels = 0;
    while (tensor_short_kernel_at(short_kernels))
        short_kernels++;
    return index < short_kernels ? tensor_short_kernel_at(index)
                                 : tensor_long_kernel_at(index - short_kernels);
}

const struct gpu_variant tensor_variant = {80, tensor_takes, tensor_run, tensor_kernel_at};
