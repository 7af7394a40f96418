/* Strips and tiles that are JPEGs. libtiff would decode on past any damage, at any cost in memory,
 * and could not tell padding from damage or name a coding that it lacks. */
#ifndef CODEC_TIFF_JPEG_STRILE_H
#define CODEC_TIFF_JPEG_STRILE_H

#include "codec/jpeg/embedded.h"
#include "codec/tiff/page.h"

/* Starts zeroed, must not move, and needs freeing even after a failure. */
struct jpeg_strile {
    const struct tiff_page *page;
    struct jpeg_embedding embedding;
    struct embedded_jpeg jpeg;
    int next_row;
    struct buffer compressed, row;
};

/* Where a strile lies, and how much of it is within the picture. */
struct strile_place {
    const struct store *input;
    uint64_t offset, size;
    int width, height;
};

/* Reads the header of the next one, and surveys it if it has several scans. */
bool jpeg_strile_open(struct jpeg_strile *strile, const struct tiff_page *page, TIFF *tiff,
                      struct strile_place place, const struct warnings *warnings,
                      struct gpufilter_error *error);

/* The memory for the coefficients of the one that is open, and at most for those of any. */
size_t jpeg_strile_held_bytes(const struct jpeg_strile *strile);
size_t jpeg_strile_most_bytes(const struct tiff_page *page);

/* The next stored rows. What lies outside both the JPEG and the picture is left as it is. */
bool jpeg_strile_read(struct jpeg_strile *strile, uint8_t *data, int rows,
                      struct gpufilter_error *error);
void jpeg_strile_free(struct jpeg_strile *strile);

#endif
