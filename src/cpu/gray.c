#include "cpu/cpu.h"

/* Inlined with a constant layout, so that each layout gets a loop without branches. */
static inline void reduce_row(enum gpufilter_layout layout, uint8_t *restrict gray,
                              const uint8_t *restrict colour, int width)
{
    int gray_channels = 1 + layout_has_alpha(layout);
    for (int x = 0; x < width; x++)
        reduce_to_gray(layout, colour + x * layout_channels(layout), gray + x * gray_channels);
}

void cpu_reduce_to_gray(const struct image *destination, const struct image *source)
{
    for (int y = 0; y < source->height; y++) {
        uint8_t *gray = image_row(destination, y);
        const uint8_t *colour = image_row(source, y);
        if (source->layout == GPUFILTER_RGB)
            reduce_row(GPUFILTER_RGB, gray, colour, source->width);
        else if (source->layout == GPUFILTER_RGBA)
            reduce_row(GPUFILTER_RGBA, gray, colour, source->width);
        else
            reduce_row(GPUFILTER_CMYK, gray, colour, source->width);
    }
}
