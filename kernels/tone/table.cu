/* Tables of levels. One is 64 words of shared memory, two to a bank, so a warp's lookup in it takes
 * two turns at most whatever the samples are; that hides behind the picture's own traffic. */
#include "kernels/tone/table.cuh"

#include <string.h>

namespace
{

constexpr int ACROSS = 64, DOWN = 4; /* threads in a block */
constexpr int CHUNK = 16, ROWS = 4;  /* a thread's bytes of a row, and its rows */
constexpr int TABLE_WORDS = LEVELS / 4;

struct TableTask {
    image source, destination;
    int index;
};

struct TableJob {
    uint32_t levels[TABLE_WORDS];
    const uint32_t *own_tables; /* if set, in place of those */
    bool copies_alpha;
    TaskGroup<TableTask> tasks;
};

/* PERIOD is 1 if all samples have one table, and otherwise the number of channels. */
template <int PERIOD>
__global__ void __launch_bounds__(ACROSS *DOWN) table_kernel(const __grid_constant__ TableJob job)
{
    constexpr int TABLES = MIN(PERIOD, MAX_COLOURS), WORDS = TABLES * TABLE_WORDS;
    __shared__ uint32_t words[WORDS];
    int2 block;
    TableTask task = job.tasks.find_item(block);
    int x = (block.x * ACROSS + threadIdx.x) * CHUNK, top = (block.y * DOWN + threadIdx.y) * ROWS;
    int room = image_row_bytes(&task.source) - x, height = task.source.height;

    Bytes<CHUNK> from[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        from[i] = Bytes<CHUNK>::load_anywhere(image_row(&task.source, min(top + i, height - 1)) + x,
                                              room);
    int own = threadIdx.y * ACROSS + threadIdx.x;
    if (own < WORDS)
        words[own] = job.own_tables ? job.own_tables[(task.index + blockIdx.y) * WORDS + own]
                                    : job.levels[own % TABLE_WORDS];
    __syncthreads();

    int starts[PERIOD];
#pragma unroll
    for (int i = 0; i < PERIOD; i++)
        starts[i] = (PERIOD == 3 ? (x + i) % 3 : i % TABLES) * LEVELS;
    const uint8_t *levels = reinterpret_cast<const uint8_t *>(words);
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        if (room <= 0 || top + i >= height)
            return;
        Bytes<CHUNK> to = {};
#pragma unroll
        for (int at = 0; at < CHUNK; at++)
            to.set(at, levels[starts[at % PERIOD] + from[i].at(at)]);
        if (job.copies_alpha)
            to = with_alpha_of(layout_channels(task.source.layout), to, from[i]);
        to.store_anywhere(image_row(&task.destination, top + i) + x, room);
    }
}

cudaError_t launch_job(TableJob &job, int period, const launch_queue &queue, const task *tasks,
                       int count)
{
    job.tasks.batch = batch_of(*tasks);
    for (int i = 0; i < count; i++) {
        const view &to = tasks[i].destination;
        job.tasks.add({view_part(&tasks[i].source, view_area(&to)).image, to.image, i},
                      DIVIDE_UP(image_row_bytes(&to.image), ACROSS * CHUNK),
                      DIVIDE_UP(to.image.height, DOWN * ROWS));
    }
    auto *kernel = period == 1 ? table_kernel<1> : period == 3 ? table_kernel<3> : table_kernel<4>;
    return launch((const void *)kernel, job.tasks.grid(), dim3(ACROSS, DOWN), queue, job);
}

bool run_group(queue *queue, const task *tasks, int count, gpufilter_error *error)
{
    const table_plan &plan = *table_plan_of(tasks->node);
    TableJob job = {{}, nullptr, plan.copies_alpha, {}};
    memcpy(job.levels, plan.levels, LEVELS);
    return launch_check(launch_job(job, 1, cuda_queue_of(queue)->launch, tasks, count), error);
}

double cost(const node *)
{
    return 0.7 * PICOSECONDS;
}

} // namespace

cudaError_t launch_own_tables(const launch_queue &queue, const task *tasks, int count,
                              const uint8_t *tables, int per_picture)
{
    gpufilter_layout layout = tasks->source.image.layout;
    TableJob job = {{}, reinterpret_cast<const uint32_t *>(tables), layout_has_alpha(layout), {}};
    return launch_job(job, per_picture == 1 ? 1 : layout_channels(layout), queue, tasks, count);
}

const implementation table_cuda = {cost, nullptr, run_group, nullptr, at_any_alignment, nullptr};
