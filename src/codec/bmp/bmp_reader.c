/* Reads uncompressed BMP. Most is stored from the bottom up, so rows are fetched where they lie. */
#include "codec/backend.h"

#include <stdlib.h>
#include <string.h>

enum { FILE_HEADER_BYTES = 14, PIXELS_OFFSET_AT = 10 };

/* The sizes of the second header, which tell its version. OS/2's later one has a size of its own.
 */
enum { CORE_HEADER = 12, INFO_HEADER = 40, ALPHA_HEADER = 56, OS2_HEADER = 64, V5_HEADER = 124 };

/* Places in any but the first of those. */
enum {
    WIDTH_AT = 4,
    HEIGHT_AT = 8,
    BITS_AT = 14,
    COMPRESSION_AT = 16,
    RESOLUTION_AT = 24,
    COLOURS_AT = 32,
    MASKS_AT = 40,
    COLOUR_SPACE_AT = 56,
    PROFILE_AT = 112,
};

enum { PLAIN = 0, BIT_FIELDS = 3, ALPHA_BIT_FIELDS = 6 };

/* A channel's bits in a pixel. */
struct field {
    int shift;
    uint32_t highest;
};

struct bmp_file {
    struct file_reader base;
    struct store store;
    uint64_t end; /* of what belongs to the picture */
};

struct bmp_reader {
    struct reader base;
    struct bmp_file *file;
    uint8_t header[V5_HEADER]; /* and any masks behind it; then zeros */
    uint32_t header_size;
    int bits;
    bool is_top_down;
    uint64_t pixels_at;
    size_t row_bytes, stride;
    struct field fields[MAX_CHANNELS];
    uint8_t colours[MAX_PALETTE_ENTRIES][3];
    struct buffer stored;
    int next_row;
};

#define FAIL_CORRUPT(error, what) FAIL(error, GPUFILTER_FAILED, "corrupt BMP: " what)
#define FAIL_TRUNCATED_BMP(error) FAIL(error, GPUFILTER_FAILED, "the BMP is truncated")

static bool read_at(const struct bmp_reader *reader, uint64_t offset, void *data, size_t size,
                    struct gpufilter_error *error)
{
    const struct store *store = &reader->file->store;
    return store_holds(store, offset, size) ? store_read(store, offset, data, size, error)
                                            : FAIL_TRUNCATED_BMP(error);
}

static uint32_t little_endian_get(const uint8_t *data, int size)
{
    uint32_t number = 0;
    for (int i = 0; i < size; i++)
        number |= (uint32_t)data[i] << 8 * i;
    return number;
}

static uint32_t header_number(const struct bmp_reader *reader, int at)
{
    return little_endian_get(reader->header + at, 4);
}

static bool read_header(struct bmp_reader *reader, struct gpufilter_error *error)
{
    uint8_t start[FILE_HEADER_BYTES + 4];
    if (!read_at(reader, 0, start, sizeof start, error))
        return false;
    reader->pixels_at = little_endian_get(start + PIXELS_OFFSET_AT, 4);
    uint32_t size = reader->header_size = little_endian_get(start + FILE_HEADER_BYTES, 4);
    if (size < CORE_HEADER || size > V5_HEADER || size % 4 != 0)
        return FAIL_CORRUPT(error, "its header is of no known version");
    if (!read_at(reader, FILE_HEADER_BYTES, reader->header, size, error))
        return false;
    uint32_t compression = header_number(reader, COMPRESSION_AT);
    bool has_masks =
        (compression == BIT_FIELDS || compression == ALPHA_BIT_FIELDS) && size != OS2_HEADER;
    if (compression != PLAIN && !has_masks)
        return FAIL(error, GPUFILTER_FAILED,
                    "compressed BMP cannot be read; convert it to PNG first");
    if (has_masks)
        reader->header_size =
            MAX(size, compression == BIT_FIELDS ? ALPHA_HEADER - 4U : ALPHA_HEADER);
    return read_at(reader, FILE_HEADER_BYTES, reader->header, reader->header_size, error);
}

/* The last row may lack its padding. */
static bool find_rows(struct bmp_reader *reader, struct gpufilter_error *error)
{
    struct bmp_file *file = reader->file;
    const uint8_t *header = reader->header;
    bool is_core = reader->header_size == CORE_HEADER;
    int64_t width = is_core ? (int32_t)little_endian_get(header + 4, 2)
                            : (int32_t)header_number(reader, WIDTH_AT);
    int64_t height = is_core ? (int32_t)little_endian_get(header + 6, 2)
                             : (int32_t)header_number(reader, HEIGHT_AT);
    int bits = reader->bits = (int)little_endian_get(header + (is_core ? 10 : BITS_AT), 2);
    reader->is_top_down = height < 0;
    height = llabs(height);
    if (!check_picture_size(width, height, &file->base.options, error))
        return false;
    if (bits != 24 && (bits == 0 || bits > 32 || (bits & (bits - 1))))
        return FAIL(error, GPUFILTER_FAILED, "BMP with %d bits a pixel cannot be read", bits);
    if (reader->pixels_at < FILE_HEADER_BYTES + reader->header_size)
        return FAIL_CORRUPT(error, "its pixels begin inside its header");
    reader->base.picture.width = (int)width;
    reader->base.picture.height = (int)height;
    reader->row_bytes = DIVIDE_UP(width * bits, 8);
    reader->stride = ROUND_UP(reader->row_bytes, 4);
    file->end = reader->pixels_at + reader->stride * height;
    return file->end - reader->stride + reader->row_bytes <= file->store.size ||
           FAIL_TRUNCATED_BMP(error);
}

/* An index beyond the palette is black. */
static bool read_palette(struct bmp_reader *reader, struct gpufilter_error *error)
{
    size_t at = FILE_HEADER_BYTES + reader->header_size,
           step = reader->header_size == CORE_HEADER ? 3 : 4;
    size_t stated = header_number(reader, COLOURS_AT), most = (size_t)1 << reader->bits;
    size_t count = MIN(stated ? MIN(stated, most) : most, (reader->pixels_at - at) / step);
    uint8_t stored[4 * MAX_PALETTE_ENTRIES];
    if (count == 0)
        return FAIL_CORRUPT(error, "its palette is missing");
    if (!read_at(reader, at, stored, count * step, error))
        return false;
    bool is_gray = true, is_bilevel = true;
    for (size_t i = 0; i < count; i++) {
        uint8_t *colour = reader->colours[i];
        for (int c = 0; c < 3; c++)
            colour[c] = stored[i * step + 2 - c];
        is_gray &= colour[0] == colour[1] && colour[1] == colour[2];
        is_bilevel &= colour[0] == 0 || colour[0] == UINT8_MAX;
    }
    struct picture *picture = &reader->base.picture;
    picture->layout = is_gray && !metadata_find(&picture->metadata, METADATA_ICC) ? GPUFILTER_GRAY
                                                                                  : GPUFILTER_RGB;
    picture->is_bilevel = is_bilevel && picture->layout == GPUFILTER_GRAY;
    return true;
}

/* Gives the stored rows from `first` on, as the file has them. */
static bool fetch_rows(struct bmp_reader *reader, int first, int count,
                       struct gpufilter_error *error)
{
    return buffer_reserve(&reader->stored, count * reader->stride, error) &&
           read_at(reader, reader->pixels_at + first * reader->stride, reader->stored.data,
                   (count - 1) * reader->stride + reader->row_bytes, error);
}

/* Writers that declare alpha and leave it all zero mean none. */
static bool find_alpha(struct bmp_reader *reader, uint32_t mask, struct gpufilter_error *error)
{
    struct picture *picture = &reader->base.picture;
    int step = reader->bits / 8;
    picture->layout = GPUFILTER_RGB;
    for (int y = 0; mask && y < picture->height && picture->layout == GPUFILTER_RGB; y++) {
        if (!fetch_rows(reader, y, 1, error))
            return false;
        for (size_t at = 0; at < reader->row_bytes; at += step)
            if (little_endian_get((const uint8_t *)reader->stored.data + at, step) & mask)
                picture->layout = GPUFILTER_RGBA;
    }
    return true;
}

/* Without masks, a fourth byte is not alpha. */
static bool read_fields(struct bmp_reader *reader, struct gpufilter_error *error)
{
    static const uint32_t usual[2][MAX_CHANNELS] = {{0x7c00, 0x3e0, 0x1f},
                                                    {0xff0000, 0xff00, 0xff}};
    bool is_plain = header_number(reader, COMPRESSION_AT) == PLAIN;
    uint32_t mask = 0;
    for (int c = 0; c < MAX_CHANNELS; c++) {
        mask = is_plain ? usual[reader->bits > 16][c] : header_number(reader, MASKS_AT + 4 * c);
        struct field *field = &reader->fields[c];
        field->shift = mask ? __builtin_ctz(mask) : 0;
        field->highest = mask >> field->shift;
        if (field->highest & (field->highest + 1))
            return FAIL_CORRUPT(error, "a channel's bits do not lie together");
        if (field->highest > UINT8_MAX)
            reader->base.picture.loss = DEEP_SAMPLES_LOSS;
    }
    if (!(reader->fields[0].highest | reader->fields[1].highest | reader->fields[2].highest))
        return FAIL_CORRUPT(error, "its colours have no bits");
    return find_alpha(reader, mask, error);
}

static bool read_metadata(struct bmp_reader *reader, struct gpufilter_error *error)
{
    struct bmp_file *file = reader->file;
    struct metadata *metadata = &reader->base.picture.metadata;
    metadata->resolution_x = (int32_t)header_number(reader, RESOLUTION_AT);
    metadata->resolution_y = (int32_t)header_number(reader, RESOLUTION_AT + 4);
    if (metadata->resolution_x > 0 && metadata->resolution_y > 0)
        metadata->resolution_unit = RESOLUTION_PER_METRE;
    if (memcmp(reader->header + COLOUR_SPACE_AT, "DEBM", 4) != 0)
        return true;
    uint64_t at = FILE_HEADER_BYTES + (uint64_t)header_number(reader, PROFILE_AT);
    size_t size = header_number(reader, PROFILE_AT + 4);
    if (!store_holds(&file->store, at, size))
        return FAIL_TRUNCATED_BMP(error);
    if (size > MAX_METADATA_BYTES)
        return FAIL_TOO_MUCH_METADATA(error);
    file->end = MAX(file->end, at + size);
    return size == 0 ||
           (buffer_reserve(&reader->stored, size, error) &&
            store_read(&file->store, at, reader->stored.data, size, error) &&
            metadata_add(metadata, METADATA_ICC, NULL, reader->stored.data, size, error));
}

static void convert_indices(const struct bmp_reader *reader, uint8_t *to, const uint8_t *from)
{
    int bits = reader->bits, step = layout_channels(reader->base.picture.layout);
    for (int bit = 0; bit < reader->base.picture.width * bits; bit += bits) {
        const uint8_t *colour =
            reader->colours[from[bit / 8] >> (8 - bits - bit % 8) & ((1 << bits) - 1)];
        for (int c = 0; c < step; c++)
            *to++ = colour[c];
    }
}

static void convert_fields(const struct bmp_reader *reader, uint8_t *restrict to,
                           const uint8_t *from)
{
    int step = reader->bits / 8, channels = layout_channels(reader->base.picture.layout);
    const uint8_t *end = from + reader->row_bytes;
    for (; step > 2 && header_number(reader, COMPRESSION_AT) == PLAIN && from < end;
         from += step, to += 3)
        to[0] = from[2], to[1] = from[1], to[2] = from[0];
    for (; from < end; from += step) {
        uint32_t pixel = little_endian_get(from, step);
        for (int c = 0; c < channels; c++) {
            uint64_t highest = reader->fields[c].highest,
                     value = pixel >> reader->fields[c].shift & highest;
            *to++ =
                highest == UINT8_MAX ? value : (value * UINT8_MAX + highest / 2) / MAX(highest, 1);
        }
    }
}

static bool read_rows(struct reader *base, const struct image *rows, struct gpufilter_error *error)
{
    enum { RUN_BYTES = 256 << 10 };
    struct bmp_reader *reader = (struct bmp_reader *)base;
    for (int y = 0, count; y < rows->height; y += count, reader->next_row += count) {
        count = MIN(rows->height - y, (int)DIVIDE_UP(RUN_BYTES, reader->stride));
        int first = reader->is_top_down ? reader->next_row
                                        : base->picture.height - reader->next_row - count;
        if (!fetch_rows(reader, first, count, error))
            return false;
        for (int i = 0; i < count; i++)
            (reader->bits <= 8 ? convert_indices : convert_fields)(
                reader, image_row(rows, y + (reader->is_top_down ? i : count - 1 - i)),
                (const uint8_t *)reader->stored.data + i * reader->stride);
    }
    return true;
}

static void free_reader(struct reader *base)
{
    buffer_free(&((struct bmp_reader *)base)->stored);
    free(base);
}

static struct reader *open_picture(struct file_reader *file, struct gpufilter_error *error)
{
    static const struct reader_methods methods = {read_rows, NULL, free_reader};
    struct bmp_reader *reader = reader_new(sizeof *reader, &methods, error);
    if (!reader)
        return NULL;
    reader->file = (struct bmp_file *)file;
    reader->base.picture.format = FORMAT_BMP;
    if (read_header(reader, error) && find_rows(reader, error) && read_metadata(reader, error) &&
        (reader->bits <= 8 ? read_palette : read_fields)(reader, error))
        return &reader->base;
    reader_free(&reader->base);
    return NULL;
}

/* Some writers pad the file. */
static bool seek_picture(struct file_reader *base, bool *found, struct gpufilter_error *error)
{
    struct bmp_file *file = (struct bmp_file *)base;
    uint8_t behind[16];
    struct bytes rest = {behind, file->store.size - MIN(file->end, file->store.size)};
    *found = false;
    if (rest.size > 0 && rest.size <= sizeof behind &&
        !store_read(&file->store, file->end, behind, rest.size, error))
        return false;
    if (rest.size > sizeof behind || padding_size(rest) < rest.size)
        base->loss = TRAILING_DATA_LOSS;
    return true;
}

static bool open_file(struct file_reader *base, struct gpufilter_error *error)
{
    return source_take_rest(base->source, &((struct bmp_file *)base)->store, error);
}

static void close_file(struct file_reader *base)
{
    store_free(&((struct bmp_file *)base)->store);
}

const struct format_reading bmp_reading = {bmp_recognise,
                                           sizeof(struct bmp_file),
                                           open_picture,
                                           seek_picture,
                                           .cost = 2 * COPY_COST,
                                           .open_file = open_file,
                                           .close_file = close_file};
