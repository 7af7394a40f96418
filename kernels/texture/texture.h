/* The launchers of `looped` and `unrolled`. A tile of the image is loaded, with its border, into a
 * CUDA array; a row kernel reads that as a texture and writes a second array; a column kernel reads
 * the second. A texel has four lanes: four consecutive bytes of a row where the samples are packed,
 * else one pixel's samples in 16 bits each. */
#ifndef KERNELS_TEXTURE_TEXTURE_H
#define KERNELS_TEXTURE_TEXTURE_H

#include "kernels/convolve/convolve.h"

C_LINKAGE_BEGIN

enum {
    TEXEL_LANES = 4,
    TEXEL_GROUP = 16, /* a kernel may write whole groups, so the arrays' width is a multiple */
    UNROLLED_MAX_RADIUS = 24,
    LOOPED_SPARE_TAPS = 8, /* zeros that may pad the taps of a row */
};

struct texture_load {
    struct bordered_image source;
    struct rectangle area; /* in source pixels, and beyond its edges; x is a multiple of 16 */
    bool packed;
    struct pixel_rule rule;
    const struct srgb_tables *tables;
    cudaSurfaceObject_t samples;
};

struct texture_row_pass {
    cudaTextureObject_t samples;
    cudaSurfaceObject_t between;
    int left, top;    /* the texel of `samples` under the first result */
    int texels, rows; /* of results */
    int pixel_lanes;  /* from one pixel to the next: 1, 3 or 4 */
    int shift;
};

enum column_output {
    COLUMN_FINISHES, /* one term, of packed samples that need nothing but their sum */
    COLUMN_STORES_SUMS,
    COLUMN_ADDS_SUMS,
};

/* The first tap of the first result lies on the first row of `between`. */
struct texture_column_pass {
    cudaTextureObject_t between;
    int texels;
    enum column_output output;
    int4 *sums; /* `texels` to a row */
    struct image destination;
    struct pixel_rule rule;
};

struct texture_finish {
    const int4 *sums, *second_sums;
    int texels, pixel_lanes;
    struct image source, destination; /* the tile's */
    struct pixel_rule rule;
    const struct srgb_tables *tables;
};

cudaError_t launch_texture_load(struct launch_queue queue, const struct texture_load *load);
cudaError_t launch_texture_finish(struct launch_queue queue, const struct texture_finish *finish);

/* `spill` is device memory for MAX_TAPS + LOOPED_SPARE_TAPS taps. */
struct texture_passes {
    cudaError_t (*rows)(struct launch_queue queue, const struct texture_row_pass *pass,
                        const struct taps *taps, int16_t *spill);
    cudaError_t (*columns)(struct launch_queue queue, const struct texture_column_pass *pass,
                           const struct taps *taps, int16_t *spill);

    /* Optional. Both passes in one kernel, which finishes, and leaves `between` alone. */
    int (*most_radius_at_once)(int pixel_lanes);
    cudaError_t (*both)(struct launch_queue queue, const struct texture_row_pass *rows,
                        const struct texture_column_pass *columns, const struct term *term);
};

extern const struct texture_passes looped_passes, unrolled_passes;
kernel_lister looped_kernel_at, unrolled_kernel_at;

C_LINKAGE_END

#endif
