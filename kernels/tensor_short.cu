/* `tensor` in one pass over memory, while the column pass's rows still fit on a multiprocessor. */
#include "kernels/tensor_strip.cuh"

namespace
{

constexpr int MAX_BLOCKS = 6, MAX_REACH = reach_of(MAX_BLOCKS);
constexpr int PREPARE_THREADS = MAX_BLOCKS * WARP;

struct Preparation {
    bordered_image source;
    int top, rows; /* of the margins, in the source */
    Margins margins;
    int blocks;
    BandBlock *bands;
    int16_t taps[2][2 * MAX_REACH + 1]; /* by Axis */
};

/* The first thread blocks build the bands, and the others the margins. */
__global__ void prepare_kernel(const __grid_constant__ Preparation job)
{
    if (blockIdx.x < 2) {
        taps centred = {-MAX_REACH, 2 * MAX_REACH + 1, const_cast<int16_t *>(job.taps[blockIdx.x])};
        int block = threadIdx.x / WARP;
        if (block < job.blocks)
            build_band(job.bands[blockIdx.x * job.blocks + block], Axis(blockIdx.x), centred,
                       block * DEPTH - reach_of(job.blocks), threadIdx.x % WARP);
        return;
    }
    int channels = layout_channels(job.source.image.layout);
    int row_words = job.margins.width() * channels / 4, left_bytes = job.margins.side * channels;
    int word = (blockIdx.x - 2) * PREPARE_THREADS + threadIdx.x;
    if (word >= job.rows * row_words)
        return;
    const uint8_t *row = extended_row(job.source, job.top + word / row_words);
    int offset = word % row_words * 4;
    bool is_left = offset < left_bytes;
    reinterpret_cast<uint32_t *>(job.margins.pixels)[word] =
        extended_word(job.source, row, is_left ? -job.margins.side : job.margins.right,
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

int blocks_for(const plan &plan)
{
    return DIVIDE_UP(2 * MAX(plan.radius_x, plan.radius_y) + TILE, DEPTH);
}

/* Null if there is none for this plan. */
const Strip *strip_for(const plan &plan)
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

Preparation preparation_for(const tensor_tile &tile)
{
    const task &task = *tile.task;
    Preparation job = {};
    job.source = bordered_source(&task);
    job.blocks = blocks_for(*task.plan);
    job.top = task.first_row + tile.area.y - reach_of(job.blocks);
    job.rows = ROUND_UP(tile.area.height, TILE) + 2 * reach_of(job.blocks);
    job.margins.side = job.blocks * TILE;
    job.margins.right = task.source.width / TILE * TILE;
    return job;
}

/* Each thread block repeats the warm-up, but short ones share the work out more evenly. They come
 * in whole waves over the device. */
int rows_per_block(const queue &queue, const Strip &strip, int strips, int height)
{
    int steps_per_warm_up = strip.channels == 3 ? 12 : 8;
    int longest = steps_per_warm_up * (2 * strip.blocks - 1);
    int tiles = DIVIDE_UP(height, TILE), slots = queue.multiprocessors * strip.resident;
    int waves = DIVIDE_UP(strips * DIVIDE_UP(tiles, longest), slots);
    return DIVIDE_UP(tiles, MAX(waves * slots / strips, 1)) * TILE;
}

} // namespace

bool tensor_short_takes(const plan *plan)
{
    return strip_for(*plan) != nullptr;
}

size_t tensor_short_scratch_bytes(const tensor_tile *tile)
{
    Preparation job = preparation_for(*tile);
    return 2 * job.blocks * sizeof(BandBlock) +
           size_t(job.rows) * job.margins.width() * tile->task->plan->rule.channels;
}

cudaError_t launch_tensor_short(queue queue, const tensor_tile *tile)
{
    const task &task = *tile->task;
    const plan &plan = *task.plan;
    Preparation prepared = preparation_for(*tile);
    prepared.bands = static_cast<BandBlock *>(tile->scratch);
    prepared.margins.pixels = reinterpret_cast<uint8_t *>(prepared.bands + 2 * prepared.blocks);
    for (int i = 0; i <= 2 * MAX_REACH; i++) {
        prepared.taps[ROWS][i] = taps_at(&plan.terms[0].row, i - MAX_REACH);
        prepared.taps[COLUMNS][i] = taps_at(&plan.terms[0].column, i - MAX_REACH);
    }
    int words = prepared.rows * prepared.margins.width() * plan.rule.channels / 4;
    cudaError_t status = launch((const void *)prepare_kernel, 2 + DIVIDE_UP(words, PREPARE_THREADS),
                                PREPARE_THREADS, queue, prepared);
    const Strip &strip = *strip_for(plan);
    if (status == cudaSuccess)
        status = allow_shared_memory(&strip.entry);
    if (status != cudaSuccess)
        return status;

    int strips = DIVIDE_UP(tile->area.width, strip.width);
    StripJob job = {prepared.source,
                    image_crop(&task.destination, tile->area),
                    task.first_row + tile->area.y,
                    rows_per_block(queue, strip, strips, tile->area.height),
                    plan.rule,
                    prepared.margins,
                    prepared.bands};
    return launch(strip.entry.function,
                  dim3(strips, DIVIDE_UP(tile->area.height, job.rows_per_block)),
                  strip.entry.threads, queue, job, strip.entry.dynamic_shared_bytes);
}

const kernel_entry *tensor_short_kernel_at(int index)
{
    return index < COUNT_OF(table.strips) ? &table.strips[index].entry : nullptr;
}
