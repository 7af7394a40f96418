/* The kernels before and after the texture passes, which keep borders, alpha and linear light out
 * of the many row and column kernels. */
#include "kernels/texture/texture.cuh"

namespace
{

constexpr int PACKED_BYTES = 16; /* that a thread loads */

__global__ void load_packed_kernel(const __grid_constant__ texture_load load)
{
    int channels = load.rule.channels;
    int offset = thread_position().x * PACKED_BYTES, y = thread_position().y;
    if (offset >= load.area.width * channels || y >= load.area.height)
        return;
    const uint8_t *row = extended_row(load.source, load.area.y + y);
    int first = load.area.x * channels + offset;
    if (row && first >= 0 && first + PACKED_BYTES <= load.source.image.width * channels) {
        /* A streaming load leaves the L2 cache to the array. */
        surf2Dwrite(__ldcs(reinterpret_cast<const uint4 *>(row + first)), load.samples, offset, y);
        return;
    }
#pragma unroll 1
    for (int i = offset; i < offset + PACKED_BYTES; i += sizeof(uchar4))
        surf2Dwrite(extended_word(load.source, row, load.area.x, i, channels), load.samples, i, y);
}

__global__ void load_pixels_kernel(const __grid_constant__ texture_load load)
{
    const pixel_rule &rule = load.rule;
    int2 at = thread_position();
    if (at.x >= load.area.width || at.y >= load.area.height)
        return;
    const uint8_t *row = extended_row(load.source, load.area.y + at.y);
    const uint8_t *pixel = extended_pixel(load.source, row, load.area.x + at.x, rule.channels);
    uint8_t alpha = channel_of(load.source, pixel, rule.channels - 1);
    Lanes lanes = {};
#pragma unroll
    for (int c = 0; c < TEXEL_LANES; c++) {
        if (c < rule.channels) {
            uint8_t byte = channel_of(load.source, pixel, c);
            lanes[c] = rule_is_wide(&rule) ? wide_sample(&rule, load.tables, c, byte, alpha) : byte;
        }
    }
    surf2Dwrite(make_ushort4(lanes[0], lanes[1], lanes[2], lanes[3]), load.samples,
                at.x * sizeof(ushort4), at.y);
}

__global__ void finish_kernel(const __grid_constant__ texture_finish finish)
{
    const pixel_rule &rule = finish.rule;
    int2 at = thread_position();
    if (at.x >= finish.destination.width || at.y >= finish.destination.height)
        return;
    int first_lane = at.y * finish.texels * TEXEL_LANES + at.x * finish.pixel_lanes;
    const int *sums = reinterpret_cast<const int *>(finish.sums) + first_lane;
    const int *second = reinterpret_cast<const int *>(finish.second_sums) + first_lane;
    const uint8_t *own = image_row(&finish.source, at.y) + at.x * rule.channels;
    uint8_t *result = image_row(&finish.destination, at.y) + at.x * rule.channels;

    /* All loads come before the first store, which might otherwise alias them. */
    uint8_t bytes[MAX_CHANNELS];
#pragma unroll
    for (int c = 0; c < MAX_CHANNELS; c++)
        if (c < rule.channels)
            bytes[c] = finish_sample(&rule, finish.tables, c,
                                     {sums[c], second[c], sums[rule.channels - 1]}, own[c]);
#pragma unroll
    for (int c = 0; c < MAX_CHANNELS; c++)
        if (c < rule.channels)
            result[c] = bytes[c];
}

} // namespace

cudaError_t launch_texture_load(launch_queue queue, const texture_load *load)
{
    /* A warp spans two rows, which is how an array's memory is laid out. */
    dim3 block(WARP / 2, 16);
    int columns = load->packed ? DIVIDE_UP(load->area.width * load->rule.channels, PACKED_BYTES)
                               : load->area.width;
    return launch((const void *)(load->packed ? load_packed_kernel : load_pixels_kernel),
                  grid_over(columns, load->area.height, block), block, queue, *load);
}

cudaError_t launch_texture_finish(launch_queue queue, const texture_finish *finish)
{
    dim3 block(WARP, 8);
    return launch((const void *)finish_kernel,
                  grid_over(finish->destination.width, finish->destination.height, block), block,
                  queue, *finish);
}
