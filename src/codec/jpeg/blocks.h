/* Quantised coefficients in our own memory, which libjpeg can be made to work on. It would keep a
 * whole picture's; here they may be a strip's, or a window that moves down the picture. */
#ifndef CODEC_JPEG_BLOCKS_H
#define CODEC_JPEG_BLOCKS_H

#include "codec/codec.h"
#include "codec/jpeg/guard.h"

/* Rows of MCUs across a whole picture, one component after another. Owns nothing. */
struct blocks {
    const struct jpeg_coding *coding; /* from jpeg_choose_coding() */
    int width, height;                /* of the picture */
    int mcu_width, mcu_height;
    int first, count; /* row r of MCUs has the place (r - first) % count */
    JBLOCK *data;
};

/* With room for `rows` of pixels, the first of which begins an MCU. It has no data yet. */
struct blocks blocks_for(const struct jpeg_coding *coding, int width, int height,
                         struct interval rows);
size_t blocks_bytes(const struct blocks *blocks);
bool blocks_place(struct blocks *blocks, struct buffer *memory, struct gpufilter_error *error);

/* The MCUs that `area` touches, as far as they are in the picture. */
struct rectangle blocks_round_out(const struct blocks *blocks, struct rectangle area);

/* The least rectangle of MCUs that holds all of `areas` that is `within`. It may have no width. */
struct rectangle blocks_touched(const struct blocks *blocks, struct areas areas,
                                struct rectangle within);

/* Copies the MCUs of these rows of pixels. Values that no 8-bit picture gives, and for which the
 * standard tables have no code, are clamped. */
void blocks_copy(const struct blocks *to, const struct blocks *from, struct interval rows);

/* Stands in for the virtual arrays of a libjpeg object, whose picture begins at an MCU's corner.
 * Must not move while the object works. */
struct block_loan {
    struct lent_plane {
        const struct block_loan *loan;
        int component;
        int cleared_rows;
        JBLOCKROW shown[MAX_SAMP_FACTOR];
    } planes[MAX_CHANNELS];
    jvirt_barray_ptr arrays[MAX_CHANNELS]; /* for jpeg_write_coefficients() */
    int arrays_taken;

    /* Set these. */
    const struct blocks *blocks;
    int left, top; /* in pixels */
    bool clears;   /* each row as it is first asked for, which an entropy decoder needs */
};

/* Before the object starts. Takes its `client_data`. */
void blocks_lend(struct block_loan *loan, j_common_ptr codec);

#endif
