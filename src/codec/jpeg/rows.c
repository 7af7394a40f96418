#include "codec/jpeg/rows.h"

#include <string.h>

/* The tallest row of blocks: libjpeg takes or gives no more in one call. */
enum { MAX_ROWS = MAX_SAMP_FACTOR * DCTSIZE };

/* Files hold CMYK as Photoshop writes it, with 255 for no ink. */
static void invert_ink(uint8_t *to, const uint8_t *from, int width)
{
    for (int x = 0; x < width; x++) {
        uint32_t pixel;
        memcpy(&pixel, from + 4 * x, 4);
        pixel = ~pixel;
        memcpy(to + 4 * x, &pixel, 4);
    }
}

/* Returns how many rows from `first` on it has pointed at. */
static int point_at_rows(const struct image *rows, int first, JSAMPROW pointers[MAX_ROWS])
{
    int count = MIN(rows->height - first, MAX_ROWS);
    for (int i = 0; i < count; i++)
        pointers[i] = image_row(rows, first + i);
    return count;
}

#if LIBJPEG_TURBO_VERSION_NUMBER >= 3000000
/* A row of 2 to 16 bits a sample, other than 8. */
static void decompress_scaled_row(j_decompress_ptr codec, uint8_t *row, int size, uint16_t *samples)
{
    int bits = codec->data_precision;
    if (bits > 12)
        jpeg16_read_scanlines(codec, &samples, 1);
    else if (bits > 8)
        jpeg12_read_scanlines(codec, &(J12SAMPROW){(J12SAMPROW)samples}, 1);
    else
        jpeg_read_scanlines(codec, &row, 1);
    unsigned highest = (1U << bits) - 1;
    for (int i = 0; i < size; i++)
        row[i] = ((bits > 8 ? samples[i] : row[i]) * 255 + highest / 2) / highest;
}
#endif

bool decompress_rows(j_decompress_ptr codec, const struct image *rows, struct buffer *scratch,
                     struct gpufilter_error *error)
{
    int size = image_row_bytes(rows), y = 0;
    if (codec->data_precision != 8 && !buffer_reserve(scratch, size * sizeof(uint16_t), error))
        return false;
#if LIBJPEG_TURBO_VERSION_NUMBER >= 3000000
    for (; codec->data_precision != 8 && y < rows->height; y++)
        decompress_scaled_row(codec, image_row(rows, y), size, scratch->data);
#endif
    JSAMPROW pointers[MAX_ROWS];
    while (y < rows->height)
        y += jpeg_read_scanlines(codec, pointers, point_at_rows(rows, y, pointers));
    for (y = 0; rows->layout == GPUFILTER_CMYK && y < rows->height; y++)
        invert_ink(image_row(rows, y), image_row(rows, y), rows->width);
    return true;
}

bool compress_rows(j_compress_ptr codec, const struct image *rows, struct buffer *scratch,
                   struct gpufilter_error *error)
{
    JSAMPROW pointers[MAX_ROWS];
    if (rows->layout != GPUFILTER_CMYK) {
        for (int y = 0; y < rows->height;)
            y += jpeg_write_scanlines(codec, pointers, point_at_rows(rows, y, pointers));
        return true;
    }
    if (!buffer_reserve(scratch, image_row_bytes(rows), error))
        return false;
    pointers[0] = scratch->data;
    for (int y = 0; y < rows->height; y++) {
        invert_ink(pointers[0], image_row(rows, y), rows->width);
        jpeg_write_scanlines(codec, pointers, 1);
    }
    return true;
}
