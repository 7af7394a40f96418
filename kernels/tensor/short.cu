/* `tensor` in one pass over memory, while the column pass's rows still fit on a multiprocessor. */
#include "kernels/tensor/strip.cuh"

namespace
{

constexpr int MAX_BLOCKS = 6, MAX_REACH = reach_of(MAX_BLOCKS);
constexpr int PREPARE_THREADS = MAX_BLOCKS * WARP;

struct MarginTask {
    bordered_image source;
    int top, rows; /* of the margins, in the source */
    Margins margins;

    __host__ __device__ int words() const
    {
        return rows * margins.width() * layout_channels(source.image.layout) / 4;
    }
};

template <int CAPACITY>
struct Preparation {
    TaskGroup<MarginTask, CAPACITY> tasks;
    int blocks;
    BandBlock *bands;
    int16_t taps[2][2 * MAX_REACH + 1]; /* by Axis */
};

/* The last two thread blocks build the bands, and the others the margins. */
template <int CAPACITY>
__global__ void prepare_kernel(const __grid_constant__ Preparation<CAPACITY> job)
{
    if (int axis = gridDim.x - 1 - blockIdx.x; axis < 2) {
        taps centred = {-MAX_REACH, 2 * MAX_REACH + 1, const_cast<int16_t *>(job.taps[axis])};
        int block = threadIdx.x / WARP;
        if (block < job.blocks)
            build_band(job.bands[axis * job.blocks + block], Axis(axis), centred,
                       block * DEPTH - reach_of(job.blocks), threadIdx.x % WARP);
        return;
    }
    int2 block;
    const MarginTask &task = job.tasks.find(block);
    int channels = layout_channels(task.source.image.layout);
    int row_words = task.margins.width() * channels / 4, left_bytes = task.margins.side * channels;
    int word = block.x * PREPARE_THREADS + threadIdx.x;
    if (word >= task.words())
        return;
    const uint8_t *row = extended_row(task.source, task.top + word / row_words);
    int offset = word % row_words * 4;
    bool is_left = offset < left_bytes;
    reinterpret_cast<uint32_t *>(task.margins.pixels)[word] =
        extended_word(task.source, row, is_left ? -task.margins.side : task.margins.right,
                      is_left ? offset : offset - left_bytes, channels);
}

struct Strip {
    kernel_entry entry;
    StripKind kind;
    int channels, blocks;
    int width, resident;
};

template <int CHANNELS, int BLOCKS, StripKind KIND,
          typename Shape = StripShape<CHANNELS, BLOCKS, KIND>>
constexpr Strip strip_of()
{
    return {{(const void *)strip_kernel<Shape>, Shape::THREADS, Shape::RING_BYTES},
            KIND,
            CHANNELS,
            BLOCKS,
            Shape::WIDTH,
            Shape::RESIDENT};
}

/* Each kind goes as far as its registers allow, and the common ones on with a ring. */
template <int... CHANNELS>
struct StripTable {
    const Strip strips[6 * MAX_CHANNELS + 12] = {
        strip_of<CHANNELS, 1, STRIP_PLAIN>()..., strip_of<CHANNELS, 2, STRIP_PLAIN>()...,
        strip_of<CHANNELS, 3, STRIP_PLAIN>()..., strip_of<CHANNELS, 4, STRIP_PLAIN>()...,
        strip_of<1, 5, STRIP_PLAIN>(),           strip_of<3, 5, STRIP_PLAIN>(),
        strip_of<4, 5, STRIP_PLAIN>(),           strip_of<1, 6, STRIP_PLAIN>(),
        strip_of<3, 6, STRIP_PLAIN>(),           strip_of<4, 6, STRIP_PLAIN>(),
        strip_of<CHANNELS, 1, STRIP_OWN>()...,   strip_of<CHANNELS, 2, STRIP_OWN>()...,
        strip_of<2, 1, STRIP_WEIGHTED>(),        strip_of<2, 2, STRIP_WEIGHTED>(),
        strip_of<2, 3, STRIP_WEIGHTED>(),        strip_of<4, 1, STRIP_WEIGHTED>(),
        strip_of<4, 2, STRIP_WEIGHTED>(),        strip_of<4, 3, STRIP_WEIGHTED>(),
    };
};

const StripTable<1, 2, 3, 4> table = {};

int blocks_for(const convolve_plan &plan)
{
    return DIVIDE_UP(2 * MAX(plan.radius_x, plan.radius_y) + TILE, DEPTH);
}

/* Null if there is none for this plan. */
const Strip *strip_for(const convolve_plan &plan)
{
    const pixel_rule &rule = plan.rule;
    bool needs_own = rule_needs_own(rule);
    if (plan.term_count > 1 || rule.linear || (rule.premultiplied && needs_own))
        return nullptr;
    StripKind kind = rule.premultiplied ? STRIP_WEIGHTED : needs_own ? STRIP_OWN : STRIP_PLAIN;
    for (const Strip &strip : table.strips)
        if (strip.kind == kind && strip.channels == rule.channels &&
            strip.blocks == blocks_for(plan))
            return &strip;
    return nullptr;
}

/* Its margins have no memory yet. */
MarginTask margin_task(const tensor_tile &tile)
{
    const convolve_task &task = *tile.task;
    int blocks = blocks_for(*task.plan);
    return {bordered_source(&task),
            task.first_row + tile.area.y - reach_of(blocks),
            ROUND_UP(tile.area.height, TILE) + 2 * reach_of(blocks),
            {nullptr, blocks * TILE, task.source.width / TILE * TILE}};
}

/* Each thread block repeats the warm-up, but short ones share the work out more evenly. They come
 * in whole waves over the device. */
int rows_per_block(const launch_queue &queue, const Strip &strip, int strips, int height)
{
    int steps_per_warm_up = strip.channels == 3 ? 12 : 8;
    int longest = steps_per_warm_up * (2 * strip.blocks - 1);
    int tiles = DIVIDE_UP(height, TILE), slots = queue.multiprocessors * strip.resident;
    int waves = DIVIDE_UP(strips * DIVIDE_UP(tiles, longest), slots);
    return DIVIDE_UP(tiles, MAX(waves * slots / strips, 1)) * TILE;
}

template <int CAPACITY>
cudaError_t launch_strips(launch_queue queue, const tensor_tile *tiles, int count)
{
    const convolve_plan &plan = *tiles->task->plan;
    const Strip &strip = *strip_for(plan);
    Preparation<CAPACITY> prepared = {
        {}, strip.blocks, static_cast<BandBlock *>(tiles->scratch), {}};
    for (int i = 0; i <= 2 * MAX_REACH; i++) {
        prepared.taps[ROWS][i] = taps_at(&plan.terms[0].row, i - MAX_REACH);
        prepared.taps[COLUMNS][i] = taps_at(&plan.terms[0].column, i - MAX_REACH);
    }
    int strips = 0, width = 0, height = 0;
    for (int i = 0; i < count; i++) {
        strips += DIVIDE_UP(tiles[i].area.width, strip.width);
        width = MAX(width, tiles[i].area.width);
        height = MAX(height, tiles[i].area.height);
    }
    StripJob job = {rows_per_block(queue, strip, strips, height), plan.rule, prepared.bands, {}};

    uint32_t *next_margins = reinterpret_cast<uint32_t *>(prepared.bands + 2 * strip.blocks);
    for (const tensor_tile *tile = tiles; tile < tiles + count; tile++) {
        MarginTask task = margin_task(*tile);
        task.margins.pixels = reinterpret_cast<uint8_t *>(next_margins);
        next_margins += task.words();
        prepared.tasks.add(task, DIVIDE_UP(task.words(), PREPARE_THREADS));
        job.tasks[tile - tiles] = {task.source, image_crop(&tile->task->destination, tile->area),
                                   tile->task->first_row + tile->area.y, task.margins};
    }
    cudaError_t status = launch((const void *)prepare_kernel<CAPACITY>, prepared.tasks.blocks() + 2,
                                PREPARE_THREADS, queue, prepared);
    if (status == cudaSuccess)
        status = allow_shared_memory(&strip.entry);
    if (status != cudaSuccess)
        return status;
    dim3 grid(DIVIDE_UP(width, strip.width), DIVIDE_UP(height, job.rows_per_block), count);
    return launch(strip.entry.function, grid, strip.entry.threads, queue, job,
                  strip.entry.dynamic_shared_bytes);
}

} // namespace

bool tensor_short_takes(const convolve_plan *plan)
{
    return strip_for(*plan) != nullptr;
}

size_t tensor_short_scratch_bytes(const tensor_tile *tiles, int count)
{
    size_t bytes = 2 * blocks_for(*tiles->task->plan) * sizeof(BandBlock);
    for (int i = 0; i < count; i++)
        bytes += margin_task(tiles[i]).words() * sizeof(uint32_t);
    return bytes;
}

cudaError_t launch_tensor_short(launch_queue queue, const tensor_tile *tiles, int count)
{
    return (count == 1 ? launch_strips<1> : launch_strips<TENSOR_MAX_TILES>)(queue, tiles, count);
}

const kernel_entry *tensor_short_kernel_at(int index)
{
    return index < COUNT_OF(table.strips) ? &table.strips[index].entry : nullptr;
}
