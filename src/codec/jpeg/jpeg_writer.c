/* Writes baseline JPEG on any number of threads. A restart marker after each row of blocks makes
 * the rows independent, so each strip is compressed as a JPEG of its own, and their scans join into
 * the bytes that one pass over the picture would give. */
#include "codec/backend.h"
#include "codec/jpeg/gpu/prepare.h"
#include "codec/jpeg/jpeg.h"
#include "codec/jpeg/rows.h"
#include "codec/jpeg/segments.h"

#include <stdlib.h>
#include <string.h>

struct jpeg_writer {
    struct writer base;
    struct sink sink;
    struct warnings warnings;
    struct jpeg_coding coding;
    struct image whole; /* without pixels */
};

struct encoder {
    struct jpeg_compress_struct codec;
    struct jpeg_destination_mgr destination;
    const struct jpeg_coding *coding;
    struct encoded_strip *strip;
    struct buffer *scratch;
};

static void begin_output(j_compress_ptr codec)
{
    const struct buffer *encoded = &((struct encoder *)codec)->strip->encoded;
    codec->dest->next_output_byte = encoded->data;
    codec->dest->free_in_buffer = encoded->capacity;
}

static boolean grow_output(j_compress_ptr codec)
{
    struct buffer *encoded = &((struct encoder *)codec)->strip->encoded, larger = {0};
    if (!buffer_reserve(&larger, 2 * encoded->capacity, guard_error((j_common_ptr)codec)))
        guard_escape((j_common_ptr)codec);
    codec->dest->next_output_byte = mempcpy(larger.data, encoded->data, encoded->capacity);
    codec->dest->free_in_buffer = larger.capacity - encoded->capacity;
    buffer_free(encoded);
    *encoded = larger;
    return TRUE;
}

static void end_output(j_compress_ptr codec)
{
    struct encoded_strip *strip = ((struct encoder *)codec)->strip;
    strip->encoded_size = strip->encoded.capacity - codec->dest->free_in_buffer;
}

static void configure(j_compress_ptr codec, const struct jpeg_coding *coding,
                      const struct image *rows)
{
    codec->image_width = rows->width;
    codec->image_height = rows->height;
    codec->input_components = coding->component_count;
    codec->in_color_space = rows->layout == GPUFILTER_GRAY  ? JCS_GRAYSCALE
                            : rows->layout == GPUFILTER_RGB ? JCS_RGB
                                                            : JCS_CMYK;
    jpeg_set_defaults(codec);
    jpeg_set_colorspace(codec, coding->colour_space);
    codec->restart_in_rows = 1;
    for (int c = 0; c < coding->component_count; c++) {
        const struct jpeg_component_coding *component = &coding->components[c];
        unsigned steps[DCTSIZE2];
        for (int k = 0; k < DCTSIZE2; k++)
            steps[k] = component->quantisation[k];
        jpeg_add_quant_table(codec, component->table_slot, steps, 100, FALSE);
        codec->comp_info[c].quant_tbl_no = component->table_slot;
        codec->comp_info[c].h_samp_factor = component->horizontal_sampling;
        codec->comp_info[c].v_samp_factor = component->vertical_sampling;
    }
}

/* Rows without pixels give the headers alone. */
static bool compress_strip(void *context, struct gpufilter_error *error)
{
    struct encoder *encoder = context;
    j_compress_ptr codec = &encoder->codec;
    const struct image *rows = &encoder->strip->rows;
    /* Photographs shrink to under a quarter, and the tables take under 2 KB. */
    size_t likely_size = (rows->pixels ? image_bytes(*rows) / 4 : 0) + 2048;
    if (!buffer_reserve(&encoder->strip->encoded, likely_size, error))
        return false;
    jpeg_create_compress(codec);
    codec->dest = &encoder->destination;
    configure(codec, encoder->coding, rows);
    jpeg_start_compress(codec, TRUE);
    if (!rows->pixels) {
        jpeg_write_scanlines(codec, NULL, 0);
        end_output(codec);
        return true;
    }
    if (!compress_rows(codec, rows, encoder->scratch, error))
        return false;
    jpeg_finish_compress(codec);
    return true;
}

/* Gives the frame header its `height`, and returns where the compressed data begins. */
static uint8_t *patch_headers(uint8_t *at, int height)
{
    for (int marker = 0; marker != MARKER_SOS; at += 2 + big_endian_get(at + 2, 2)) {
        marker = at[1];
        if (marker == MARKER_SOF0 || marker == MARKER_SOF1)
            big_endian_set(at + 5, 2, height);
    }
    return at;
}

/* Every marker in the data ends a row of blocks, and is numbered after it: the last, EOI, too. */
static void number_restarts(uint8_t *at, const uint8_t *end, int block_row)
{
    for (; (at = memchr(at, 0xff, end - at)); at += 2)
        if (at[1] != 0)
            at[1] = MARKER_RST0 + block_row++ % 8;
}

/* Cuts a strip's own JPEG down to its share of the file. The first keeps the tables. */
static void fit_into_file(const struct jpeg_writer *writer, struct encoded_strip *strip)
{
    uint8_t *start = strip->encoded.data, *end = start + strip->encoded_size;
    uint8_t *tables = end - jpeg_after_preamble((struct bytes){start, strip->encoded_size}).size;
    uint8_t *data = patch_headers(tables, writer->whole.height);
    number_restarts(data, end, strip->top / writer->base.strip_rows);
    if (strip->top + strip->rows.height == writer->whole.height)
        end -= 2;
    const uint8_t *share = strip->top == 0 ? tables : data;
    strip->encoded_size = end - share;
    memmove(start, share, strip->encoded_size);
}

static bool encode_as_file(const struct jpeg_coding *coding, struct encoded_strip *strip,
                           struct buffer *scratch, struct gpufilter_error *error)
{
    struct guard guard;
    struct encoder encoder = {
        .codec.err = guard_init(&guard, NULL),
        .destination = {.init_destination = begin_output,
                        .empty_output_buffer = grow_output,
                        .term_destination = end_output},
        .coding = coding,
        .strip = strip,
        .scratch = scratch,
    };
    bool ok = guard_run(&guard, compress_strip, &encoder, error);
    jpeg_destroy_compress(&encoder.codec);
    return ok;
}

static bool encode_strip(const struct writer *base, struct encoded_strip *strip,
                         struct buffer *scratch, struct gpufilter_error *error)
{
    const struct jpeg_writer *writer = (const struct jpeg_writer *)base;
    if (!encode_as_file(&writer->coding, strip, scratch, error))
        return false;
    fit_into_file(writer, strip);
    return true;
}

bool jpeg_writer_put_scan(struct writer *base, struct bytes scan, struct gpufilter_error *error)
{
    const struct jpeg_writer *writer = (const struct jpeg_writer *)base;
    struct encoded_strip headers = {.rows = writer->whole};
    bool is_put = encode_as_file(&writer->coding, &headers, NULL, error);
    if (is_put) {
        struct bytes tables =
            jpeg_after_preamble((struct bytes){headers.encoded.data, headers.encoded_size});
        is_put = sink_write(writer->sink, tables.data, tables.size, error) &&
                 sink_write(writer->sink, scan.data, scan.size, error);
    }
    buffer_free(&headers.encoded);
    return is_put;
}

static bool put_strip(struct writer *base, const struct encoded_strip *strip,
                      struct gpufilter_error *error)
{
    return sink_write(((struct jpeg_writer *)base)->sink, strip->encoded.data, strip->encoded_size,
                      error);
}

static bool finish(struct writer *base, const struct metadata *late, struct gpufilter_error *error)
{
    const struct jpeg_writer *writer = (struct jpeg_writer *)base;
    return (!late || write_late_segments(writer->sink, late, &writer->warnings, error)) &&
           sink_write(writer->sink, (uint8_t[]){0xff, MARKER_EOI}, 2, error);
}

static void free_writer(struct writer *writer)
{
    free(writer);
}

static struct writer *open_writer(struct sink sink, const struct picture *picture,
                                  const struct write_options *options,
                                  struct gpufilter_error *error)
{
    static const struct writer_methods methods = {encode_strip, put_strip, finish, free_writer};
    struct jpeg_coding coding;
    if (!jpeg_choose_coding(picture, options->quality, &coding, error) ||
        !jpeg_write_preamble(sink, &picture->metadata, &coding, &options->warnings, error))
        return NULL;
    struct jpeg_writer *writer = malloc(sizeof *writer);
    if (!writer) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    int sampling = 1;
    for (int c = 0; c < coding.component_count; c++)
        sampling = MAX(sampling, coding.components[c].vertical_sampling);
    *writer = (struct jpeg_writer){
        .base = {&methods, .strip_rows = sampling * DCTSIZE},
        .sink = sink,
        .warnings = options->warnings,
        .coding = coding,
        .whole = {.width = picture->width, .height = picture->height, .layout = picture->layout},
    };
    return &writer->base;
}

const struct format_writing jpeg_writing = {open_writer, .cost = 0.9};
