/* `tensor` in one pass over memory, while the column pass's rows still fit in registers. */
#include "kernels/tensor_strip.cuh"
#include "kernels/tune.cuh"

#include <limits.h>

namespace
{

constexpr int MAX_BLOCKS = 4, MAX_REACH = reach_of(MAX_BLOCKS);
constexpr int PREPARE_THREADS = 128;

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
    int width, resident;
};

template <typename Shape>
constexpr Strip strip_of()
{
    return {{(const void *)strip_kernel<Shape>, Shape::THREADS}, Shape::WIDTH, Shape::RESIDENT};
}

#ifdef TENSOR_CONFIGS
#include TENSOR_CONFIGS
#else
template <int C, int WARPS = C == 3 ? 6 : 8>
struct Strips {
    const Strip by_blocks[MAX_BLOCKS] = {
        strip_of<StripShape<C, 1, 4, WARPS, 2, true>>(),
        strip_of<StripShape<C, 2, 2, WARPS, 2, true>>(),
        strip_of<StripShape<C, 3, 2, WARPS, 2, false>>(),
        strip_of<StripShape<C, 4, 2, WARPS, 1, true>>(),
    };
};

const Strips<1> gray;
const Strips<2> gray_alpha;
const Strips<3> rgb;
const Strips<4> four_channels;
const Strip *const by_channels[MAX_CHANNELS] = {gray.by_blocks, gray_alpha.by_blocks, rgb.by_blocks,
                                                four_channels.by_blocks};
#define PICK(c, b) by_channels[c - 1][b - 1]
#endif

int blocks_for(const plan &plan)
{
    return DIVIDE_UP(2 * MAX(plan.radius_x, plan.radius_y) + TILE, DEPTH);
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

/* Each thread block repeats the warm-up, so the best split fills whole waves with few of them. */
int rows_per_block(const queue &queue, const Strip &strip, int blocks, int strips, int height)
{
    int tiles = DIVIDE_UP(height, TILE), slots = queue.multiprocessors * strip.resident;
    int best = tiles, best_cost = INT_MAX;
    for (int waves = TUNE("WAVES", 1); waves <= 8; waves++) {
        int each = DIVIDE_UP(tiles, MAX(waves * slots / strips, 1));
        int cost = DIVIDE_UP(strips * DIVIDE_UP(tiles, each), slots) * (each + blocks + 1);
        if (cost < best_cost)
            best = each, best_cost = cost;
    }
    return best * TILE;
}

} // namespace

bool tensor_short_takes(const plan *plan)
{
    const pixel_rule &rule = plan->rule;
    return blocks_for(*plan) <= MAX_BLOCKS && plan->term_count == 1 &&
           rule.combine == COMBINE_SUM && !rule_is_wide(&rule) && !rule.copies_alpha && !rule.sign;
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
    if (status != cudaSuccess)
        return status;

    const Strip &strip = PICK(plan.rule.channels, prepared.blocks);
    int strips = DIVIDE_UP(tile->area.width, strip.width);
    StripJob job = {prepared.source,
                    image_crop(&task.destination, tile->area),
                    task.first_row + tile->area.y,
                    rows_per_block(queue, strip, prepared.blocks, strips, tile->area.height),
                    plan.rule,
                    prepared.margins,
                    prepared.bands};
    return launch(strip.entry.function,
                  dim3(strips, DIVIDE_UP(tile->area.height, job.rows_per_block)),
                  strip.entry.threads, queue, job);
}

const kernel_entry *tensor_short_kernel_at(int index)
{
    return index < MAX_CHANNELS * MAX_BLOCKS
               ? &PICK(index / MAX_BLOCKS + 1, index % MAX_BLOCKS + 1).entry
               : nullptr;
}
