/* What the kernels of every format know of a picture. */
#ifndef CODEC_GPU_CODING_H
#define CODEC_GPU_CODING_H

#include "device/device.h"

enum { MAX_GROUP_PICTURES = 256 };

/* A row has room for a multiple of this many pixels, and begins on a cache line. */
enum { GPU_ROW_PIXELS = 8, GPU_CACHE_LINE = 128 };

/* Starts as zeros. */
struct gpu_verdict {
    uint32_t is_irregular; /* so that the CPU must do it all again */
    uint32_t encoded_size; /* even then */
};

/* Where the encoder takes the decoder's coefficients outside some changed areas; else zeros. */
struct gpu_keeping {
    bool is_on;
    void *coefficients;
    /* The only pixels that the decoder must give, or that the encoder is given. If it has no width,
     * the pixels have no memory. */
    struct rectangle window;
    const struct rectangle *changed;
    int changed_count;
};

/* The pointers are the device's. */
struct gpu_coding {
    struct image pixels;
    struct gpu_verdict *verdict;
    const uint8_t *packed; /* a decoder's input */
    size_t packed_size;    /* a multiple of 16 */
    struct gpu_keeping keeping;
} __attribute__((aligned(16)));

PORTABLE bool needs_pixels(const struct gpu_coding *coding)
{
    return !coding->keeping.is_on || coding->keeping.window.width > 0;
}

PORTABLE bool needs_area(const struct gpu_coding *coding, int x, int y, int width, int height)
{
    const struct rectangle *window = &coding->keeping.window;
    return !coding->keeping.is_on || (x + width > window->x && x < window->x + window->width &&
                                      y + height > window->y && y < window->y + window->height);
}

/* How the thread blocks of a launch are shared among a group's pictures. */
struct block_shares {
    int count;
    int ends[MAX_GROUP_PICTURES];
};

/* Also counts `block` from that picture's first. */
PORTABLE int picture_of_block(const struct block_shares *shares, int *block)
{
    int low = 0;
    for (int high = shares->count - 1; low < high;) {
        int middle = (low + high) / 2;
        if (*block < shares->ends[middle])
            high = middle;
        else
            low = middle + 1;
    }
    *block -= low > 0 ? shares->ends[low - 1] : 0;
    return low;
}

#endif
