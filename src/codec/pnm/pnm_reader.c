/* The pixels of PNM files and raw frames. */
#include "codec/backend.h"
#include "codec/pnm/pnm_header.h"

#include <stdlib.h>

struct pnm_reader {
    struct reader base;
    struct source *source;
    struct pnm_header header;
    int channel, channels, alpha_channel; /* of the next sample; the last may be none of them */
};

static inline bool store_sample(struct pnm_reader *reader, int64_t sample, uint8_t *level,
                                struct gpufilter_error *error)
{
    if (sample > reader->header.maxval)
        return FAIL(error, GPUFILTER_FAILED, "corrupt PNM: a sample is above the maxval of %d",
                    (int)reader->header.maxval);
    if (reader->header.encoding == PNM_PLAIN_BITS)
        sample = !sample;
    bool is_alpha = reader->channel == reader->alpha_channel;
    reader->channel = reader->channel + 1 < reader->channels ? reader->channel + 1 : 0;
    *level = sample_map_level(&reader->base.map, sample, is_alpha);
    return true;
}

static bool read_plain(struct pnm_reader *reader, uint8_t *samples, size_t count,
                       struct gpufilter_error *error)
{
    bool one_digit = reader->header.encoding == PNM_PLAIN_BITS;
    for (size_t i = 0; i < count; i++) {
        int64_t sample;
        if (!pnm_read_number(reader->source, "a sample", one_digit, &sample, error) ||
            !store_sample(reader, sample, &samples[i], error))
            return false;
    }
    return true;
}

static bool read_scaled(struct pnm_reader *restrict reader, uint8_t *samples, size_t count,
                        struct gpufilter_error *error)
{
    size_t width = reader->header.maxval > UINT8_MAX ? 2 : 1;
    while (count > 0) {
        struct bytes bytes;
        if (!source_peek(reader->source, width, &bytes, error))
            return false;
        size_t ready = MIN(count, bytes.size / width);
        if (ready == 0)
            return FAIL_TRUNCATED(error);
        for (size_t i = 0; i < ready; i++) {
            int sample =
                width == 2 ? bytes.data[2 * i] << 8 | bytes.data[2 * i + 1] : bytes.data[i];
            if (!store_sample(reader, sample, samples++, error))
                return false;
        }
        source_consume(reader->source, ready * width);
        count -= ready;
    }
    return true;
}

/* One row, unpacked from its end so that it can be done in place. */
static bool read_bits(struct pnm_reader *reader, uint8_t *row, size_t width,
                      struct gpufilter_error *error)
{
    if (!source_read(reader->source, row, DIVIDE_UP(width, 8), error))
        return false;
    for (size_t x = width; x-- > 0;)
        row[x] = reader->base.map.levels[~row[x / 8] >> (7 - x % 8) & 1];
    return true;
}

/* Nothing else shows that the size or layout of raw frames was given wrongly. */
static bool read_raw(struct pnm_reader *reader, uint8_t *samples, size_t count,
                     struct gpufilter_error *error)
{
    if (source_read(reader->source, samples, count, error))
        return true;
    return source_has_ended(reader->source) &&
           FAIL_FOR(error, GPUFILTER_FAILED, GPUFILTER_CAUSE_RAW_FRAME_CUT,
                    "ends inside a frame: it is truncated");
}

static bool read_samples(struct pnm_reader *reader, uint8_t *samples, size_t count,
                         struct gpufilter_error *error)
{
    if (reader->header.format == FORMAT_RAW)
        return read_raw(reader, samples, count, error);
    if (reader->header.encoding == PNM_BINARY_BITS)
        return read_bits(reader, samples, count, error);
    if (reader->header.encoding != PNM_BINARY)
        return read_plain(reader, samples, count, error);
    if (reader->header.maxval != UINT8_MAX)
        return read_scaled(reader, samples, count, error);
    return source_read(reader->source, samples, count, error);
}

static bool read_rows(struct reader *base, const struct image *rows, struct gpufilter_error *error)
{
    struct pnm_reader *reader = (struct pnm_reader *)base;
    size_t row_bytes = image_row_bytes(rows);
    bool at_once = rows->stride == (ptrdiff_t)row_bytes && reader->header.encoding == PNM_BINARY;
    int step = at_once ? rows->height : 1;
    for (int y = 0; y < rows->height; y += step)
        if (!read_samples(reader, image_row(rows, y), row_bytes * step, error))
            return false;
    return true;
}

static void free_reader(struct reader *reader)
{
    free(reader);
}

static struct reader *open_samples(const struct file_reader *file, const struct pnm_header *header,
                                   struct gpufilter_error *error)
{
    static const struct reader_methods methods = {.read = read_rows, .free = free_reader};
    if (!check_picture_size(header->width, header->height, &file->options, error))
        return NULL;
    int maxval = header->maxval, channels = layout_channels(header->layout);
    struct pnm_reader *reader = malloc(sizeof *reader);
    if (!reader) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    *reader = (struct pnm_reader){.base.methods = &methods,
                                  .source = file->source,
                                  .header = *header,
                                  .channels = channels,
                                  .alpha_channel = layout_colours(header->layout)};
    reader->base.picture = (struct picture){
        .format = header->format,
        .width = header->width,
        .height = header->height,
        .layout = header->layout,
        .is_bilevel = maxval == 1 && header->layout == GPUFILTER_GRAY,
        .loss = maxval > UINT8_MAX ? DEEP_SAMPLES_LOSS : NULL,
    };
    /* Programs give any 16-bit data the greatest maxval, which therefore tells nothing. */
    struct stored_range stored = {maxval, .high = maxval < UINT16_MAX ? maxval : 0};
    if ((header->encoding == PNM_BINARY && maxval == UINT8_MAX) ||
        sample_map_init(&reader->base.map, file->options.range, stored, maxval, error))
        return &reader->base;
    reader_free(&reader->base);
    return NULL;
}

static struct reader *open_pnm(struct file_reader *file, struct gpufilter_error *error)
{
    struct pnm_header header;
    if (!pnm_read_header(file->source, &header, error))
        return NULL;
    return open_samples(file, &header, error);
}

static struct reader *open_raw(struct file_reader *file, struct gpufilter_error *error)
{
    struct pnm_header header = {
        .format = FORMAT_RAW,
        .encoding = PNM_BINARY,
        .layout = file->options.raw_layout,
        .width = file->options.raw_width,
        .height = file->options.raw_height,
        .maxval = UINT8_MAX,
    };
    return open_samples(file, &header, error);
}

static bool seek_raw(struct file_reader *file, bool *found, struct gpufilter_error *error)
{
    struct bytes next;
    if (!source_peek(file->source, 1, &next, error))
        return false;
    *found = next.size > 0;
    return true;
}

static bool seek_pnm(struct file_reader *file, bool *found, struct gpufilter_error *error)
{
    return pnm_seek_frame(file->source, error) && seek_raw(file, found, error);
}

const struct format_reading pnm_reading = {pnm_recognise, sizeof(struct file_reader), open_pnm,
                                           seek_pnm, .cost = COPY_COST};
const struct format_reading raw_reading = {NULL, sizeof(struct file_reader), open_raw, seek_raw,
                                           .cost = COPY_COST};
