/* convert_pixel() with a pixel in each lane. Each layer includes it once. */
#ifndef OPS_COLOUR_SIMD_KERNELS_H
#define OPS_COLOUR_SIMD_KERNELS_H

#include "base/simd/pixels.h"
#include "ops/colour/colour.h"

INLINE i32v channel_lanes(i32v pixels, int channel)
{
    return (i32v)((u32v)pixels >> 8 * channel) & 255;
}

/* A lane's first and third bytes as its two words, and its second and fourth. */
INLINE u16v even_bytes(i32v pixels)
{
    return (u16v)pixels & 255;
}

INLINE u16v odd_bytes(i32v pixels)
{
    return (u16v)pixels >> 8;
}

INLINE u16v divide_words_by_255(u16v products)
{
    products += 128;
    return (products + (products >> 8)) >> 8;
}

/* Each byte weighed against `background` by the `alpha` of its lane. */
INLINE i32v blend(i32v pixels, i32v alpha, i32v background)
{
    u16v share = (u16v)(alpha | alpha << 16), rest = 255 - share;
    u16v even = divide_words_by_255(even_bytes(pixels) * share + even_bytes(background) * rest);
    u16v odd = divide_words_by_255(odd_bytes(pixels) * share + odd_bytes(background) * rest);
    return (i32v)(even | odd << 8);
}

INLINE i32v luma_lanes(i32v rgb)
{
    i32v sum =
        dot_add(splat(LUMA_UNIT / 2), (i32v)even_bytes(rgb), splat(LUMA_RED | LUMA_BLUE << 16));
    sum = dot_add(sum, (i32v)odd_bytes(rgb), splat(LUMA_GREEN));
    /* The half keeps the product's rounding from crossing a whole number. */
    f32v quotient = (__builtin_convertvector(sum, f32v) + 0.5F) * (1.0F / LUMA_UNIT);
    return __builtin_convertvector(quotient, i32v);
}

INLINE i32v unpremultiply_lanes(i32v pixels, i32v alpha, int colours)
{
    /* The half again, as the reciprocal is rounded. */
    f32v reciprocal = 1 / __builtin_convertvector(max_lanes(alpha, splat(1)), f32v);
    i32v result = {0};
    UNROLLED
    for (int c = 0; c < colours; c++) {
        f32v level = __builtin_convertvector(channel_lanes(pixels, c), f32v);
        i32v quotient = __builtin_convertvector((level * 255 + 0.5F) * reciprocal, i32v);
        result |= min_lanes(quotient, splat(255)) << 8 * c;
    }
    return choose(alpha == 0, pixels, result);
}

INLINE i32v convert_lanes(struct colour_plan plan, int from, int to, i32v pixels)
{
    i32v alpha = from == 1 ? splat(255) : channel_lanes(pixels, from - 1), black = {0};
    if (plan.conversion == CONVERT_INK)
        return blend(~pixels, 255 - alpha, black);
    if (plan.conversion == CONVERT_TO_GRAY)
        return luma_lanes(from == 4 && to == 1 ? blend(~pixels, 255 - alpha, black) : pixels) |
               alpha << 8;
    i32v rgb = from == 4 ? pixels : shuffle_bytes(pixels, (lane_numbers() & 3) * 0x04040404);
    if (plan.conversion == CONVERT_DROP_ALPHA)
        return rgb;
    i32v alpha_byte = splat((int32_t)(255U << 8 * (to - 1)));
    if (plan.conversion == CONVERT_ADD_ALPHA)
        return choose(alpha_byte, from == 2 ? (i32v)((u32v)alpha << 24) : alpha_byte,
                      from == 3 ? pixels : rgb);
    if (plan.conversion == CONVERT_TO_OPAQUE)
        return blend(rgb, alpha, splat((int32_t)plan.background));
    i32v colours = plan.conversion == CONVERT_PREMULTIPLY
                       ? blend(pixels, alpha, black)
                       : unpremultiply_lanes(pixels, alpha, to - 1);
    return choose(alpha_byte, pixels, colours);
}

INLINE void convert_row(struct colour_plan plan, int from, int to, uint8_t *out, const uint8_t *in,
                        int width)
{
    int x = 0;
    for (; (width - x) * from >= VECTOR_BYTES; x += LANES)
        store_pixels(out + x * to, convert_lanes(plan, from, to, load_pixels(in + x * from, from)),
                     to);
    convert_pixels(plan, from, to, out + x * to, in + x * from, width - x);
}

KERNEL bool run(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    (void)queue, (void)error;
    const struct image *source = &task->source.image, *destination = &task->destination.image;
    uint32_t background = ((const struct colour_plan *)task->node->plan)->background;
#define CONVERT(conversion, from, to)                                                              \
    for (int y = 0; y < source->height && node_converts(task->node, conversion, from, to); y++)    \
        convert_row((struct colour_plan){conversion, background}, from, to,                        \
                    image_row(destination, y), image_row(source, y), source->width);
    FOR_EACH_CONVERSION(CONVERT)
#undef CONVERT
    return true;
}

static double cost(const struct node *node)
{
    double per_vector = (node->input.layout == GPUFILTER_RGB ? 4 : 7) * NANOSECONDS;
    return per_vector / LANES / layout_channels(node->output.layout);
}

#endif
