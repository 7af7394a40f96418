/* Decompresses a page's strips or tiles from the top, a slab at a time: a row of tiles, a strip, or
 * some rows of a tall one. */
#ifndef CODEC_TIFF_STRILES_H
#define CODEC_TIFF_STRILES_H

#include "codec/tiff/jpeg_strile.h"
#include "codec/tiff/packbits.h"

/* Where the decoding of one plane stands. */
struct plane_decoder {
    struct tiff_handle handle;
    struct inflater *inflater;
    struct unpacker unpacker;
    struct jpeg_strile jpeg;
    const struct store *input;
    bool reverses_bits;
    uint64_t offset, end; /* of the strile's unread bytes */
    struct buffer compressed;
};

/* Starts zeroed, must not move, and needs freeing even after a failure. */
struct strile_reader {
    const struct tiff_page *page;
    const struct warnings *warnings;
    uint64_t directory;
    struct plane_decoder planes[MAX_USED_SAMPLES]; /* the first has the page's own handle */
    int plane_count, across;
    size_t row_bytes;
    int most_rows, top, rows; /* of the slab, in rows of the picture */
    struct buffer slab;
    size_t held_bytes;
    uint64_t end; /* of the page's data in the file */
    bool has_blanks, has_long_run, lacks_counts;
    int64_t made_up_rows; /* of a fax */
};

/* Gives libtiff's view of the page whose directory is at an offset, or NULL. */
TIFF *striles_open(struct strile_reader *reader, const struct store *input, uint64_t directory,
                   struct gpufilter_error *error);

/* Checks that every strile begins in the file, and takes no memory for pixels. The page and
 * `warnings` outlive the reader. */
bool striles_start(struct strile_reader *reader, const struct tiff_page *page,
                   const struct warnings *warnings, struct gpufilter_error *error);

bool striles_next_slab(struct strile_reader *reader, struct gpufilter_error *error);

/* After the last slab: the next is the first again. */
void striles_rewind(struct strile_reader *reader);

/* The stored row that holds a row of the slab, in one of the striles across. Two more bytes may be
 * read behind it. Samples of whole bytes are in the host's order. */
const uint8_t *striles_row(const struct strile_reader *reader, int plane, int column, int row);

/* After the last slab: warns of the flaws that were forgiven. What was made up is a loss. */
void striles_finish(const struct strile_reader *reader, struct picture *picture);

void striles_free(struct strile_reader *reader);

#endif
