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

void decompress_samples(j_decompress_ptr codec, void *row)
{
#if LIBJPEG_TURBO_VERSION_NUMBER >= 3000000
    if (codec->data_precision > 12) {
        jpeg16_read_scanlines(codec, &(J16SAMPROW){row}, 1);
        return;
    }
    if (codec->data_precision > 8) {
        jpeg12_read_scanlines(codec, &(J12SAMPROW){row}, 1);
        return;
    }
#endif
    jpeg_read_scanlines(codec, &(JSAMPROW){row}, 1);
}

/* A row of 2 to 16 bits a sample, other than 8. Its ink is inverted before it is mapped. */
static void decompress_mapped_row(j_decompress_ptr codec, uint8_t *row, int size,
                                  struct sample_map *map, void *samples)
{
    unsigned highest = (1U << codec->data_precision) - 1;
    unsigned flip = codec->out_color_space == JCS_CMYK ? highest : 0;
    decompress_samples(codec, samples);
    for (int i = 0; i < size; i++) {
        unsigned sample = highest > UINT8_MAX ? ((uint16_t *)samples)[i] : ((uint8_t *)samples)[i];
        row[i] = sample_map_level(map, MIN(sample, highest) ^ flip, false);
    }
}

bool decompress_rows(j_decompress_ptr codec, const struct image *rows, struct sample_map *map,
                     struct buffer *scratch, struct gpufilter_error *error)
{
    if (codec->data_precision != 8) {
        int size = image_row_bytes(rows);
        if (!buffer_reserve(scratch, size * sizeof(uint16_t), error))
            return false;
        for (int y = 0; y < rows->height; y++)
            decompress_mapped_row(codec, image_row(rows, y), size, map, scratch->data);
        return true;
    }
    JSAMPROW pointers[MAX_ROWS];
    for (int y = 0; y < rows->height;)
        y += jpeg_read_scanlines(codec, pointers, point_at_rows(rows, y, pointers));
    for (int y = 0; rows->layout == GPUFILTER_CMYK && y < rows->height; y++)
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
