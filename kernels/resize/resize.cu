/* The tables of both passes, and a plain kernel for linear light. */
#include "kernels/resize/resize.cuh"

namespace
{

constexpr int ACROSS = 64, DOWN = 4;

template <bool ALONG_ROWS>
__global__ void __launch_bounds__(ACROSS *DOWN) wide_kernel(const __grid_constant__ ResizeJob job)
{
    int2 block;
    ResizeTask task = job.find_item(block);
    int channels = layout_channels(task.source.layout);
    int index = block.x * ACROSS + threadIdx.x, y = block.y * DOWN + threadIdx.y,
        x = index / channels;
    if (x >= task.destination.width || y >= task.destination.height)
        return;
    int result = task.first_result + (ALONG_ROWS ? x : y);
    int first = task.table.samples[result].first - task.first_sample;
    const uint8_t *from = image_row(&task.source, ALONG_ROWS ? y : first) +
                          sizeof(uint16_t) * (ALONG_ROWS ? index + (first - x) * channels : index);
    reinterpret_cast<uint16_t *>(image_row(&task.destination, y))[index] =
        resize_sample(&task.table, result, from,
                      ALONG_ROWS ? image_pixel_bytes(&task.source) : task.source.stride, true);
}

} // namespace

bool describe_resize_tasks(queue *queue, const task *tasks, int count, bool along_rows,
                           ResizeTask *items, gpufilter_error *error)
{
    host_table tables[MAX_GROUP_TASKS] = {};
    const void *addresses[MAX_GROUP_TASKS];
    for (int i = 0; i < count; i++) {
        const resize_plan &plan = *static_cast<const resize_plan *>(tasks[i].node->plan);
        tables[i] = {plan.key, plan.memory, plan.size};
    }
    if (!cuda_load_tables(cuda_queue_of(queue), tables, count, addresses, error))
        return false;
    for (int i = 0; i < count; i++) {
        const view &from = tasks[i].source, &to = tasks[i].destination;
        resize_table table = *resize_table_of(tasks[i].node);
        table.quads = static_cast<const weight_quad *>(addresses[i]);
        table.samples = reinterpret_cast<const interval *>(quads_of(&table, table.results));
        items[i] = {from.image,
                    to.image,
                    table,
                    along_rows ? from.left : from.top,
                    along_rows ? to.left : to.top,
                    0};
    }
    return true;
}

bool run_wide_resize(queue *queue, const ResizeTask *items, int count, Batch batch, bool along_rows,
                     gpufilter_error *error)
{
    ResizeJob job = {batch};
    for (int i = 0; i < count; i++) {
        const image &to = items[i].destination;
        job.add(items[i], DIVIDE_UP(to.width * layout_channels(to.layout), ACROSS),
                DIVIDE_UP(to.height, DOWN));
    }
    const void *kernel =
        along_rows ? (const void *)wide_kernel<true> : (const void *)wide_kernel<false>;
    return launch_check(
        launch(kernel, job.grid(), dim3(ACROSS, DOWN), cuda_queue_of(queue)->launch, job), error);
}
