#include "codec/jpeg/encoder.h"

#include "codec/jpeg/rows.h"

#include <string.h>

static void begin_output(j_compress_ptr codec)
{
    const struct buffer *encoded = ((struct jpeg_encoder *)codec)->file;
    codec->dest->next_output_byte = encoded->data;
    codec->dest->free_in_buffer = encoded->capacity;
}

static boolean grow_output(j_compress_ptr codec)
{
    struct buffer *encoded = ((struct jpeg_encoder *)codec)->file, larger = {0};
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
    struct jpeg_encoder *encoder = (struct jpeg_encoder *)codec;
    encoder->size = encoder->file->capacity - codec->dest->free_in_buffer;
}

static bool configure(j_compress_ptr codec, const struct jpeg_coding *coding, enum jpeg_scans scans,
                      const struct image *rows, struct gpufilter_error *error)
{
    codec->image_width = rows->width;
    codec->image_height = rows->height;
    codec->input_components = coding->component_count;
    codec->in_color_space = rows->layout == GPUFILTER_GRAY  ? JCS_GRAYSCALE
                            : rows->layout == GPUFILTER_RGB ? JCS_RGB
                                                            : JCS_CMYK;
    jpeg_set_defaults(codec);
    /* mozjpeg has libjpeg-turbo's file name, so it may be loaded whatever configure found. */
    if (codec->optimize_coding || codec->scan_info)
        return FAIL(error, GPUFILTER_FAILED,
                    "writing JPEG needs libjpeg-turbo, but the libjpeg that is loaded seems to be "
                    "mozjpeg; see to LD_LIBRARY_PATH");
    jpeg_set_colorspace(codec, coding->colour_space);
    codec->restart_in_rows = scans == JPEG_RESTARTS;
    codec->optimize_coding = scans != JPEG_RESTARTS;
    if (scans == JPEG_PROGRESSIVE)
        jpeg_simple_progression(codec);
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
    return true;
}

void jpeg_encoder_init(struct jpeg_encoder *encoder, const struct jpeg_coding *coding,
                       enum jpeg_scans scans, struct image whole, struct buffer *file)
{
    *encoder = (struct jpeg_encoder){
        .destination = {.init_destination = begin_output,
                        .empty_output_buffer = grow_output,
                        .term_destination = end_output},
        .coding = coding,
        .scans = scans,
        .whole = whole,
        .file = file,
    };
    encoder->codec.err = guard_init(&encoder->guard, NULL);
}

static bool create(struct jpeg_encoder *encoder, bool writes_scans, struct gpufilter_error *error)
{
    j_compress_ptr codec = &encoder->codec;
    /* Photographs shrink to under a quarter, and the tables take under 2 KB. */
    size_t likely_size = (writes_scans ? image_bytes(encoder->whole) / 4 : 0) + 2048;
    if (!buffer_reserve(encoder->file, likely_size, error))
        return false;
    jpeg_create_compress(codec);
    codec->dest = &encoder->destination;
    return configure(codec, encoder->coding, encoder->scans, &encoder->whole, error);
}

static bool add_rows(void *context, struct gpufilter_error *error)
{
    struct jpeg_encoder *encoder = context;
    j_compress_ptr codec = &encoder->codec;
    if (codec->next_scanline == 0) {
        if (!create(encoder, encoder->rows->pixels != NULL, error))
            return false;
        jpeg_start_compress(codec, TRUE);
    }
    if (!encoder->rows->pixels) {
        jpeg_write_scanlines(codec, NULL, 0);
        end_output(codec);
        return true;
    }
    if (!compress_rows(codec, encoder->rows, encoder->scratch, error))
        return false;
    if (codec->next_scanline == codec->image_height)
        jpeg_finish_compress(codec);
    return true;
}

bool jpeg_encoder_add(struct jpeg_encoder *encoder, const struct image *rows,
                      struct buffer *scratch, struct gpufilter_error *error)
{
    encoder->rows = rows;
    encoder->scratch = scratch;
    return guard_run(&encoder->guard, add_rows, encoder, error);
}

static bool add_blocks(void *context, struct gpufilter_error *error)
{
    struct jpeg_encoder *encoder = context;
    if (!create(encoder, true, error))
        return false;
#if JPEG_LIB_VERSION >= 70 /* as Ubuntu builds it; only pixels make it work out the size itself */
    jpeg_calc_jpeg_dimensions(&encoder->codec);
#endif
    blocks_lend(&encoder->loan, (j_common_ptr)&encoder->codec);
    jpeg_write_coefficients(&encoder->codec, encoder->loan.arrays);
    jpeg_finish_compress(&encoder->codec);
    return true;
}

bool jpeg_encoder_add_blocks(struct jpeg_encoder *encoder, const struct blocks *blocks, int top,
                             struct gpufilter_error *error)
{
    encoder->loan = (struct block_loan){.blocks = blocks, .top = top};
    return guard_run(&encoder->guard, add_blocks, encoder, error);
}

void jpeg_encoder_free(struct jpeg_encoder *encoder)
{
    jpeg_destroy_compress(&encoder->codec);
}

/* For a progressive file, libjpeg stores all coefficients as the rows come, and only counts the
 * symbols of the first scan. That is given next to none, and the file is never finished. */
static bool quantise(void *context, struct gpufilter_error *error)
{
    struct jpeg_encoder *encoder = context;
    j_compress_ptr codec = &encoder->codec;
    if (!create(encoder, false, error))
        return false;
    jpeg_scan_info first_coefficients = {codec->num_components, .component_index = {0, 1, 2, 3}};
    codec->scan_info = &first_coefficients;
    codec->num_scans = 1;
    blocks_lend(&encoder->loan, (j_common_ptr)codec);
    jpeg_start_compress(codec, TRUE);
    return compress_rows(codec, &encoder->whole, encoder->scratch, error);
}

bool jpeg_quantise(const struct blocks *blocks, const struct view *pixels, struct buffer *scratch,
                   struct gpufilter_error *error)
{
    struct jpeg_encoder encoder;
    struct buffer headers = {0};
    jpeg_encoder_init(&encoder, blocks->coding, JPEG_OPTIMIZED, pixels->image, &headers);
    encoder.scratch = scratch;
    encoder.loan = (struct block_loan){.blocks = blocks, .left = pixels->left, .top = pixels->top};
    bool ok = guard_run(&encoder.guard, quantise, &encoder, error);
    jpeg_encoder_free(&encoder);
    buffer_free(&headers);
    return ok;
}
