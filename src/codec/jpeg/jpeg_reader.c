/* Reads JPEG through libjpeg. A file of one scan streams; one of several is surveyed first, and
 * then decoded from memory. A reader that keeps coefficients has libjpeg decode only those, and
 * makes the pixels that are wanted from them. */
#include "codec/backend.h"
#include "codec/jpeg/attachments.h"
#include "codec/jpeg/embedded.h"
#include "codec/jpeg/gpu/pack.h"
#include "codec/jpeg/jpeg.h"
#include "codec/jpeg/jpeg_input.h"
#include "codec/jpeg/outline.h"
#include "codec/jpeg/patches.h"
#include "codec/jpeg/rows.h"
#include "codec/jpeg/scans.h"
#include "codec/jpeg/segments.h"
#include "codec/jpeg/stray.h"
#include "codec/jpeg/trailer.h"

#include <stdlib.h>
#include <string.h>

struct kept_coefficients {
    struct jpeg_coding coding;
    struct blocks window;  /* the latest rows; all of a file of several scans */
    struct buffer *memory; /* NULL unless coefficients are kept */
    struct block_loan loan;
    struct areas wanted;
    int next_row;
};

struct jpeg_reader {
    struct reader base;
    struct jpeg_file *file;
    struct jpeg_decompress_struct codec;
    struct guard guard;
    struct jpeg_input input;
    struct collector collector;
    struct metadata late;         /* from behind the first scan, set aside until the end */
    struct source *tables_source; /* NULL unless an embedding gives them */
    struct scans scans;
    struct source *scans_source; /* NULL if there is only one */
    struct byte_list mended;
    struct source *mended_source; /* NULL unless the height comes from a DNL marker */
    bool started;
    const struct image *rows; /* during a read */
    struct buffer scratch;
    struct kept_coefficients kept;
};

static boolean collect_segment(j_decompress_ptr codec)
{
    struct jpeg_reader *reader =
        (struct jpeg_reader *)((char *)codec - offsetof(struct jpeg_reader, codec));
    struct gpufilter_error *error = reader->guard.error;
    struct metadata *metadata =
        codec->input_scan_number ? &reader->late : &reader->base.picture.metadata;
    struct source *source = jpeg_input_release(&reader->input);
    struct bytes content;
    bool ok =
        segment_read(source, &content, error)
            ? collector_add(&reader->collector, codec->unread_marker, content, metadata, error)
            : segment_pass_if_cut(source);
    if (!ok)
        guard_escape((j_common_ptr)codec);
    return TRUE;
}

/* JFIF's, or else EXIF's. */
static void read_resolution(const struct jpeg_decompress_struct *codec, struct metadata *metadata)
{
    const struct metadata_item *exif = metadata_find(metadata, METADATA_EXIF);
    double x = codec->X_density, y = codec->Y_density;
    bool stated = codec->saw_JFIF_marker && x > 0 && y > 0;
    if (stated &&
        (codec->density_unit == JFIF_PER_INCH || codec->density_unit == JFIF_PER_CENTIMETRE)) {
        double metres = codec->density_unit == JFIF_PER_INCH ? METRES_PER_INCH : 0.01;
        metadata->resolution_unit = RESOLUTION_PER_METRE;
        x /= metres;
        y /= metres;
    } else if (stated && x != y) {
        metadata->resolution_unit = RESOLUTION_ASPECT;
    } else if (exif && exif_resolution(metadata_item_bytes(exif), &x, &y)) {
        metadata->resolution_unit = RESOLUTION_PER_METRE;
    }
    metadata->resolution_x = x;
    metadata->resolution_y = y;
}

/* Lossless files have no tables, and those for 12 bits are on another scale. */
static void read_coding(const struct jpeg_decompress_struct *codec, struct jpeg_coding *coding)
{
    *coding = (struct jpeg_coding){.colour_space = codec->jpeg_color_space};
    for (int c = 0; c < codec->num_components; c++) {
        const jpeg_component_info *info = &codec->comp_info[c];
        struct jpeg_component_coding *component = &coding->components[c];
        component->horizontal_sampling = info->h_samp_factor;
        component->vertical_sampling = info->v_samp_factor;
        component->table_slot = info->quant_tbl_no % NUM_QUANT_TBLS;
        const JQUANT_TBL *table = codec->quant_tbl_ptrs[component->table_slot];
        if (table && codec->data_precision == 8) {
            memcpy(component->quantisation, table->quantval, sizeof component->quantisation);
            coding->component_count = codec->num_components;
        }
    }
}

static bool describe_picture(struct jpeg_reader *reader, struct gpufilter_error *error)
{
    const struct jpeg_decompress_struct *codec = &reader->codec;
    struct picture *picture = &reader->base.picture;
    const struct read_options *options = &reader->file->base.options;
    if (codec->out_color_space == JCS_UNKNOWN)
        return FAIL(error, GPUFILTER_FAILED, "JPEG with %d components cannot be read",
                    codec->num_components);
    if (!check_picture_size(codec->image_width, codec->image_height, options, error))
        return false;
    picture->format = FORMAT_JPEG;
    picture->layout = codec->num_components == 1   ? GPUFILTER_GRAY
                      : codec->num_components == 3 ? GPUFILTER_RGB
                                                   : GPUFILTER_CMYK;
    picture->loss = codec->data_precision > 8 ? DEEP_SAMPLES_LOSS
                                              : attachment_loss(reader->collector.attachment);
    reader->file->has_exif = metadata_find(&picture->metadata, METADATA_EXIF) != NULL;
    read_coding(codec, &picture->jpeg);
    read_resolution(codec, &picture->metadata);
    unsigned highest = (1U << codec->data_precision) - 1;
    return (highest == UINT8_MAX ||
            sample_map_init(&reader->base.map, options->range,
                            (struct stored_range){.highest = highest}, highest, error)) &&
           collector_finish(&reader->collector, &picture->metadata, &options->warnings, error);
}

static bool take_scans(struct jpeg_reader *reader, struct gpufilter_error *error)
{
    struct picture *picture = &reader->base.picture;
    struct scans *scans = &reader->scans;
    if (!survey_scans(jpeg_input_release(&reader->input), &reader->codec, &picture->jpeg, scans,
                      &reader->input.scans_end, error))
        return false;
    picture->reader_bytes += coefficient_bytes(&reader->codec) + scans->copy.size;
    reader->scans_source = source_from_memory(scans->bytes, error);
    reader->input.source = reader->scans_source;
    return reader->scans_source != NULL;
}

/* A scanner may give 0 or 65535 as the height, and the true one behind the first scan. libjpeg
 * reads no DNL marker, so it gets a copy with the height in its place. */
static bool survey_header(struct jpeg_reader *reader, struct gpufilter_error *error)
{
    struct source *source = reader->file->base.source;
    struct outline outline = {0};
    if (!outline_header(&outline, source, error))
        return false;
    reader->base.picture.metadata.drops_private_data = outline.has_foreign_segment;
    if (outline.width == 0 || (outline.height > 0 && outline.height <= JPEG_MAX_DIMENSION))
        return true;
    if (!outline_rest(&outline, source, error))
        return false;
    if (outline.later_height == 0)
        return true;
    if (!byte_list_append(&reader->mended, outline.bytes, error))
        return false;
    source_consume(source, outline.bytes.size);
    big_endian_set(reader->mended.data + outline.height_at, 2, outline.later_height);
    reader->base.picture.reader_bytes = 2 * reader->mended.size; /* the source has grown as large */
    reader->mended_source = source_from_memory(byte_list_view(&reader->mended), error);
    return reader->mended_source != NULL;
}

static bool read_shared_tables(struct jpeg_reader *reader, struct bytes tables,
                               struct gpufilter_error *error)
{
    reader->tables_source = source_from_memory(tables, error);
    if (!reader->tables_source)
        return false;
    reader->codec.src = jpeg_input_init(&reader->input, reader->tables_source);
    return jpeg_read_header(&reader->codec, FALSE) == JPEG_HEADER_TABLES_ONLY ||
           FAIL(error, GPUFILTER_FAILED, "corrupt JPEG: its shared tables hold a picture");
}

static bool read_header(void *context, struct gpufilter_error *error)
{
    struct jpeg_reader *reader = context;
    j_decompress_ptr codec = &reader->codec;
    const struct jpeg_embedding *embedding = reader->file->embedding;
    jpeg_create_decompress(codec);
    if (embedding && embedding->tables.size > 0 &&
        !read_shared_tables(reader, embedding->tables, error))
        return false;
    codec->src = jpeg_input_init(&reader->input, reader->mended_source ? reader->mended_source
                                                                       : reader->file->base.source);
    /* libjpeg needs JFIF's and Adobe's segments itself, to tell the colour space. */
    jpeg_set_marker_processor(codec, MARKER_COM, collect_segment);
    for (int marker = MARKER_APP1; marker <= MARKER_APP15; marker++)
        if (marker != MARKER_APP14)
            jpeg_set_marker_processor(codec, marker, collect_segment);
    jpeg_read_header(codec, TRUE);
    reader->base.picture.width = codec->image_width;
    reader->base.picture.height = codec->image_height;
    return (embedding ? jpeg_embedding_apply(embedding, codec, error)
                      : describe_picture(reader, error)) &&
           (!jpeg_has_multiple_scans(codec) || take_scans(reader, error));
}

static bool decode(void *context, struct gpufilter_error *error)
{
    struct jpeg_reader *reader = context;
    if (!reader->started)
        reader->started = jpeg_start_decompress(&reader->codec);
    if (reader->file->embedding) {
        for (int y = 0; y < reader->rows->height; y++)
            decompress_samples(&reader->codec, image_row(reader->rows, y));
        return true;
    }
    return decompress_rows(&reader->codec, reader->rows, &reader->base.map, &reader->scratch,
                           error);
}

static bool start_keeping(struct jpeg_reader *reader, struct gpufilter_error *error)
{
    struct kept_coefficients *kept = &reader->kept;
    if (!blocks_place(&kept->window, kept->memory, error))
        return false;
    kept->loan = (struct block_loan){.blocks = &kept->window, .clears = true};
    blocks_lend(&kept->loan, (j_common_ptr)&reader->codec);
    reader->codec.buffered_image = TRUE;
    reader->started = jpeg_start_decompress(&reader->codec);
    while (reader->scans_source && !jpeg_input_complete(&reader->codec))
        jpeg_consume_input(&reader->codec);
    return true;
}

static bool decode_wanted(void *context, struct gpufilter_error *error)
{
    struct jpeg_reader *reader = context;
    struct kept_coefficients *kept = &reader->kept;
    j_decompress_ptr codec = &reader->codec;
    if (!reader->started && !start_keeping(reader, error))
        return false;
    struct view rows = {.image = *reader->rows, .top = kept->next_row};
    kept->next_row += rows.image.height;
    JDIMENSION row_below = kept->next_row / (codec->max_v_samp_factor * DCTSIZE);
    while (!reader->scans_source &&
           codec->input_iMCU_row < MIN(row_below + 1, codec->total_iMCU_rows))
        jpeg_consume_input(codec);
    return patches_decode(&kept->window, kept->wanted, &rows, &reader->scratch, error);
}

/* Knows better than libjpeg why a scan has ended early. */
static bool explain_early_end(const struct jpeg_reader *reader, struct gpufilter_error *error)
{
    int code = reader->guard.manager.msg_code;
    if (code != JWRN_HIT_MARKER && code != JWRN_MUST_RESYNC)
        return false;
    if (reader->codec.unread_marker == MARKER_DNL)
        return FAIL(error, GPUFILTER_FAILED,
                    "corrupt JPEG: a DNL marker ends the picture above the height in its header");
    return reader->input.lacks_end && FAIL_TRUNCATED(error);
}

static bool read_rows(struct reader *base, const struct image *rows, struct gpufilter_error *error)
{
    struct jpeg_reader *reader = (struct jpeg_reader *)base;
    reader->rows = rows;
    return guard_run(&reader->guard, reader->kept.memory ? decode_wanted : decode, reader, error) ||
           explain_early_end(reader, error);
}

/* Leaves the source behind the image, and the file ready to judge what lies there. */
static void end_picture(struct jpeg_reader *reader)
{
    struct picture *picture = &reader->base.picture;
    struct jpeg_file *file = reader->file;
    jpeg_input_release(&reader->input);
    file->width = picture->width;
    file->height = picture->height;
    file->announced = reader->collector.attachment;
    file->indexed_pictures = reader->collector.indexed_pictures;
    if (!picture->loss)
        picture->loss = attachment_loss(file->announced);
}

/* Other programs look for nothing but comments behind the first scan. */
static bool add_late_comments(struct jpeg_reader *reader, struct gpufilter_error *error)
{
    struct metadata *metadata = &reader->base.picture.metadata;
    metadata->drops_private_data |= reader->late.drops_private_data ||
                                    reader->collector.photoshop.size > 0 ||
                                    (reader->late.kinds_held & ~(1U << METADATA_TEXT));
    for (int i = 0; i < reader->late.count; i++) {
        const struct metadata_item *item = &reader->late.items[i];
        if (item->kind == METADATA_TEXT &&
            !metadata_add(metadata, item->kind, item->name, item->data, item->size, error))
            return false;
    }
    return true;
}

static bool read_to_end(void *codec, struct gpufilter_error *error)
{
    (void)error;
    return jpeg_finish_decompress(codec);
}

/* Where there are several scans, its start was taken with them, and is not seen again. */
static void note_trailer(struct jpeg_reader *reader)
{
    struct bytes last = reader->scans.bytes;
    if (last.size > STRAY_HISTORY_BYTES)
        last = bytes_after(last, last.size - STRAY_HISTORY_BYTES);
    enum attachment found = last.size > 0 ? bytes_attachment(last) : ATTACHMENT_NONE;
    reader->collector.attachment = MAX(reader->collector.attachment, found);
    reader->base.picture.metadata.drops_private_data = true;
}

static bool finish(struct reader *base, struct gpufilter_error *error)
{
    struct jpeg_reader *reader = (struct jpeg_reader *)base;
    const struct warnings *warnings = &reader->file->base.options.warnings;
    if (!reader->scans_source && !jpeg_input_find_trailer(&reader->codec, error))
        return false;
    bool runs_into_next = !reader->input.has_trailer &&
                          !guard_run(&reader->guard, read_to_end, &reader->codec, error);
    if (runs_into_next) {
        if (reader->guard.manager.msg_code != JERR_SOI_DUPLICATE || reader->codec.arith_code)
            return false;
        jpeg_input_unread_marker(&reader->input);
    }
    reader->input.has_trailer |= reader->input.scans_end.meets_trailer;
    bool lacks_end = runs_into_next || reader->input.lacks_end || reader->input.has_trailer;
    if (lacks_end && reader->input.has_doubtful_bytes) /* then nothing vouches for the pixels */
        return FAIL_TRUNCATED(error);
    if (reader->input.has_trailer) {
        warnings_add(warnings,
                     "other data stands in the place of the JPEG's end marker, so its last "
                     "pixels may be damaged");
        note_trailer(reader);
    } else if (lacks_end) {
        warnings_add(warnings, MISSING_END_WARNING);
    }
    if (reader->input.has_doubtful_bytes)
        warnings_add(warnings, "stray bytes follow compressed data, so the picture may be damaged");
    end_picture(reader);
    return add_late_comments(reader, error);
}

static struct blocks blocks_of(const struct jpeg_reader *reader, struct interval rows)
{
    const struct picture *picture = &reader->base.picture;
    return blocks_for(&reader->kept.coding, picture->width, picture->height, rows);
}

static bool can_keep_coefficients(const struct reader *reader, const struct picture *output,
                                  const struct write_options *options)
{
    return jpeg_keeps_coding(&reader->picture.jpeg, output, options->quality);
}

static bool keep_coefficients(struct reader *base, struct areas wanted, int lead,
                              struct buffer *memory, struct gpufilter_error *error)
{
    struct jpeg_reader *reader = (struct jpeg_reader *)base;
    struct picture *picture = &base->picture;
    struct kept_coefficients *kept = &reader->kept;
    *kept = (struct kept_coefficients){.memory = memory, .wanted = wanted};
    if (!jpeg_choose_coding(picture, 0, &kept->coding, error))
        return false;
    /* libjpeg decodes so many rows at once. Interpolation needs them once above and once below. */
    int step = reader->codec.max_v_samp_factor * DCTSIZE;
    int rows = reader->scans_source ? picture->height : MIN(lead + 2 * step, picture->height);
    kept->window = blocks_of(reader, (struct interval){0, ROUND_UP(rows, step)});
    if (!reader->scans_source) /* else they are counted already */
        picture->reader_bytes += blocks_bytes(&kept->window);
    return true;
}

static bool take_coefficients(struct reader *base, struct interval rows, struct buffer *blocks,
                              struct gpufilter_error *error)
{
    const struct jpeg_reader *reader = (struct jpeg_reader *)base;
    struct blocks strip = blocks_of(reader, rows);
    if (!blocks_place(&strip, blocks, error))
        return false;
    blocks_copy(&strip, &reader->kept.window, rows);
    return true;
}

static size_t strip_bytes(const struct reader *reader, int rows)
{
    struct blocks strip = blocks_of((const struct jpeg_reader *)reader, (struct interval){0, rows});
    return blocks_bytes(&strip);
}

/* What both of the GPU's decoders ask. */
static bool is_plain(const struct jpeg_reader *reader)
{
    const struct picture *picture = &reader->base.picture;
    struct jpeg_frame frame;
    return picture->format == FORMAT_JPEG && !picture->is_ranged && !reader->mended_source &&
           !reader->codec.arith_code && !reader->input.has_doubtful_bytes &&
           !reader->input.lacks_end && !reader->input.has_trailer && reader->late.count == 0 &&
           jpeg_frame_init(&frame, picture->width, picture->height, &picture->jpeg);
}

bool jpeg_reader_can_pack(const struct reader *base)
{
    const struct jpeg_reader *reader = (const struct jpeg_reader *)base;
    if (!is_plain(reader) || reader->scans_source)
        return false;
    const struct jpeg_decompress_struct *codec = &reader->codec;
    for (int c = 0; c < codec->comps_in_scan; c++)
        if (codec->cur_comp_info[c] != &codec->comp_info[c])
            return false;
    return codec->Ss == 0 && codec->Se == DCTSIZE2 - 1 && codec->Ah == 0 && codec->Al == 0;
}

bool jpeg_reader_can_pack_scans(const struct reader *base)
{
    const struct jpeg_reader *reader = (const struct jpeg_reader *)base;
    return is_plain(reader) && reader->scans_source && !reader->input.scans_end.open_scan;
}

bool jpeg_reader_pack_scans(struct reader *base, struct scans_decoding *decoding,
                            struct buffer *memory)
{
    struct jpeg_reader *reader = (struct jpeg_reader *)base;
    if (!pack_scans(&reader->codec, &base->picture.jpeg, &reader->scans, decoding, memory))
        return false;
    end_picture(reader);
    return true;
}

bool jpeg_reader_pack(struct reader *base, struct jpeg_decoding *decoding, struct packed_scan *scan,
                      struct buffer *memory)
{
    struct jpeg_reader *reader = (struct jpeg_reader *)base;
    const struct picture *picture = &base->picture;
    struct source *source = jpeg_input_release(&reader->input);
    struct gpufilter_error error;
    struct bytes all;
    if (!jpeg_frame_init(&decoding->frame, picture->width, picture->height, &picture->jpeg) ||
        !source_peek(source, 1, &all, &error))
        return false;
    struct bytes rest = all;
    if (!pack_scan(&reader->codec, &rest, decoding, scan, memory))
        return false;
    source_consume(source, all.size - rest.size);
    end_picture(reader);
    return true;
}

static void free_reader(struct reader *base)
{
    struct jpeg_reader *reader = (struct jpeg_reader *)base;
    jpeg_destroy_decompress(&reader->codec);
    collector_free(&reader->collector);
    metadata_free(&reader->late);
    source_free(reader->tables_source);
    source_free(reader->scans_source);
    free(reader->scans.copy.data);
    source_free(reader->mended_source);
    free(reader->mended.data);
    buffer_free(&reader->scratch);
    free(reader);
}

static struct reader *open_picture(struct file_reader *file, struct gpufilter_error *error)
{
    static const struct reader_methods methods = {read_rows, finish, free_reader};
    struct jpeg_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    reader->base.methods = &methods;
    reader->file = (struct jpeg_file *)file;
    reader->codec.err = guard_init(&reader->guard, jpeg_input_warning_is_harmless);
    if (survey_header(reader, error) && guard_run(&reader->guard, read_header, reader, error))
        return &reader->base;
    reader_free(&reader->base);
    return NULL;
}

static bool recognise(struct bytes start)
{
    return bytes_begin_with(start, LITERAL_BYTES("\xff\xd8"));
}

static const struct coefficient_methods coefficients = {can_keep_coefficients, take_coefficients,
                                                        keep_coefficients, strip_bytes};

const struct format_reading jpeg_reading = {
    recognise,
    sizeof(struct jpeg_file),
    open_picture,
    jpeg_seek_picture,
    .cost = 1.0,
    .gpu_decoders = {&jpeg_gpu_decoder, &jpeg_scans_gpu_decoder},
    .coefficients = &coefficients};
