/* The bilateral filter. A tile's pixels lie in shared memory, a word each, so that a distance is
 * one instruction; its weight comes from a table there. */
#include "kernels/window.cuh"

C_LINKAGE_BEGIN
#include "ops/bilateral/bilateral.h"
C_LINKAGE_END

namespace
{

constexpr int TILE = WARP, WARPS = 8, THREADS = WARPS * WARP;
constexpr int RESULTS = TILE / WARPS; /* for a thread, in a column */

struct Bilateral {
    bilateral_rule rule;
    int radius, colours;
    bool copies_alpha;
};

/* A byte under the exponent of 2^23 is a float already, which spares a slow conversion. */
DEVICE float channel_as_float(uint32_t pixel, int channel)
{
    return __uint_as_float(__byte_perm(pixel, 0x4b000000, 0x7440 + channel)) - 0x1p23F;
}

template <int CHANNELS>
__global__ void __launch_bounds__(THREADS)
    bilateral_kernel(const __grid_constant__ WindowJob<Bilateral> job)
{
    __shared__ float range_weights[CHANNELS * 255 + 1];
    extern __shared__ uint32_t pixels[];
    int2 block;
    WindowTask task = job.find(block);
    int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    int radius = job.radius, side = TILE + 2 * radius, left = block.x * TILE, top = block.y * TILE;
    for (int i = threadIdx.x; i < COUNT_OF(range_weights); i += THREADS)
        range_weights[i] = range_weight(&job.rule, float(i));
    for (int i = threadIdx.x; i < side * side; i += THREADS) {
        const uint8_t *row = extended_row(task.source, task.first_row + top - radius + i / side);
        const uint8_t *pixel = extended_pixel(task.source, row, left - radius + i % side, CHANNELS);
        uint32_t word = 0;
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
            word |= uint32_t(channel_of(task.source, pixel, c)) << 8 * c;
        pixels[i] = word;
    }
    __syncthreads();

    const uint32_t *own = pixels + (warp * RESULTS + radius) * side + lane + radius;
    uint32_t colours = CHANNELS % 2 ? ~0U : ~0U >> 8 * (4 - job.colours), centres[RESULTS];
    float totals[RESULTS] = {}, sums[RESULTS][CHANNELS] = {};
#pragma unroll
    for (int n = 0; n < RESULTS; n++)
        centres[n] = own[n * side] & colours;
    for (int dy = -radius; dy <= radius; dy++) {
        int reach = job.rule.reaches[abs(dy)];
#pragma unroll 1
        for (int dx = -reach; dx <= reach; dx++) {
            float spatial = spatial_weight(&job.rule, dx, dy);
#pragma unroll
            for (int n = 0; n < RESULTS; n++) {
                uint32_t pixel = own[(dy + n) * side + dx];
                float weight =
                    tap_weight(spatial, range_weights[__vsadu4(pixel & colours, centres[n])]);
                totals[n] += weight;
#pragma unroll
                for (int c = 0; c < CHANNELS; c++)
                    sums[n][c] = fmaf(weight, channel_as_float(pixel, c), sums[n][c]);
            }
        }
    }
#pragma unroll
    for (int n = 0, y = top + warp * RESULTS; n < RESULTS; n++, y++) {
        if (left + lane >= task.destination.width || y >= task.destination.height)
            return;
        uint8_t *result = image_row(&task.destination, y) + (left + lane) * CHANNELS;
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
            result[c] = job.copies_alpha && c == CHANNELS - 1
                            ? own[n * side] >> 8 * c
                            : bilateral_finish(sums[n][c], totals[n]);
    }
}

bool run_group(queue *queue, const task *tasks, int count, gpufilter_error *error)
{
    const bilateral_plan &plan = *bilateral_plan_of(tasks->node);
    Bilateral job = {plan.rule, plan.window.radius_x, plan.colours, plan.window.copies_alpha};
    auto kernel = for_channels(layout_channels(tasks->source.image.layout),
                               [](auto channels) { return bilateral_kernel<channels>; });
    auto blocks_for = [](const WindowTask &task) {
        return make_int2(DIVIDE_UP(task.destination.width, TILE),
                         DIVIDE_UP(task.destination.height, TILE));
    };
    int side = TILE + 2 * job.radius, tile_bytes = side * side * sizeof(uint32_t);
    return run_at_once(
        queue, tasks, count, [](const node *node) { return bilateral_plan_of(node)->window; },
        [&](const WindowTasks &all) {
            return launch_tasks(kernel, all, job, THREADS, blocks_for, tile_bytes);
        },
        error);
}

double cost(const node *node)
{
    double per_tap = 0.13 + 0.6 / layout_channels(node->input.layout); /* a pixel has one weight */
    return (1 + per_tap * bilateral_plan_of(node)->taps) * PICOSECONDS;
}

} // namespace

const implementation bilateral_cuda = {cost,    nullptr,          run_group,
                                       nullptr, at_any_alignment, nullptr};
