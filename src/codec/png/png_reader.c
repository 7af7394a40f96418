/* Walks a PNG file's chunks, and hands them to a decoder or to the metadata. */
#include "codec/backend.h"
#include "codec/png/ancillary.h"
#include "codec/png/gpu/coders.h"

#include <stdlib.h>
#include <string.h>

struct png_reader {
    struct reader base;
    struct chunk chunk;
    struct pixel_format format;
    struct ancillary_reader ancillary;
    struct decoder *decoder;
    bool looked_ahead; /* so that the metadata after the pixels is already known */
    bool animated;
};

static const char *loss_to_damage(const struct png_reader *reader)
{
    static const char *const losses[2][2] = {
        {NULL, "damaged EXIF (eXIf) is dropped, with any orientation"},
        {"damaged transparency (tRNS) is dropped",
         "damaged transparency (tRNS) and EXIF (eXIf) are dropped"},
    };
    const struct ancillary_reader *ancillary = &reader->ancillary;
    bool has_alpha = reader->format.transparency_size > 0 ||
                     (reader->format.header.colour_type & COLOUR_TYPE_ALPHA);
    bool has_exif = ancillary->kinds_seen & 1U << METADATA_EXIF;
    return losses[ancillary->lost_transparency && !has_alpha][ancillary->lost_exif && !has_exif];
}

static void update_loss(struct png_reader *reader)
{
    static const char *const losses[2][2] = {
        {NULL, "only the default image of an animated PNG is kept"},
        {"16-bit samples are rounded to 8 bits",
         "only the default image of an animated PNG is kept, and its 16-bit samples are rounded to "
         "8 bits"},
    };
    const char *loss = losses[reader->format.header.bit_depth == 16][reader->animated];
    const char *damage = loss_to_damage(reader);
    if (loss && damage)
        warnings_add(&reader->ancillary.warnings, "%s", damage);
    reader->base.picture.loss = loss ? loss : damage;
}

static bool read_palette(struct png_reader *reader, struct gpufilter_error *error)
{
    struct pixel_format *format = &reader->format;
    struct chunk *chunk = &reader->chunk;
    if (!(format->header.colour_type & COLOUR_TYPE_PALETTE))
        return chunk_end(chunk, NULL, error); /* only a suggestion */
    if (format->palette_size > 0)
        return FAIL_CORRUPT(error, "it has two palettes");
    if (chunk->unread == 0 || chunk->unread > sizeof format->palette || chunk->unread % 3 != 0)
        return FAIL_CORRUPT(error, "its palette has an invalid length");
    format->palette_size = chunk->unread;
    return chunk_read(chunk, format->palette, chunk->unread, error) &&
           chunk_end(chunk, NULL, error);
}

static bool read_transparency(struct png_reader *reader, struct gpufilter_error *error)
{
    struct pixel_format *format = &reader->format;
    struct chunk *chunk = &reader->chunk;
    if (format->transparency_size > 0 || (format->header.colour_type & COLOUR_TYPE_ALPHA))
        return chunk_end(chunk, NULL, error);
    size_t size = MIN(chunk->unread, sizeof format->transparency);
    bool intact;
    if (!chunk_read(chunk, format->transparency, size, error) || !chunk_end(chunk, &intact, error))
        return false;
    /* A palette has an alpha for any number of entries; a colour key has 2 bytes a channel. */
    int colour_type = format->header.colour_type;
    if (intact && ((colour_type & COLOUR_TYPE_PALETTE) ||
                   size == 2 * (size_t)layout_channels(colour_type_layout(colour_type))))
        format->transparency_size = size;
    else
        reader->ancillary.lost_transparency = true;
    return true;
}

/* Reads a chunk that the decoder does not need, or when looking ahead hops over it if it can. */
static bool read_other(struct png_reader *reader, struct chunk *chunk,
                       struct gpufilter_error *error)
{
    if (chunk_is_critical(chunk) && !chunk_is(chunk, "IDAT") && !chunk_is(chunk, "PLTE"))
        return FAIL_CORRUPT(error, "it has an unknown or misplaced critical chunk, %s",
                            chunk->name);
    /* An animation that is more than its default image has frames after that. */
    reader->animated |= chunk_is(chunk, "fdAT");
    reader->ancillary.lost_transparency |= chunk_is(chunk, "tRNS"); /* behind the pixels */
    bool looking_ahead = chunk != &reader->chunk;
    if (looking_ahead && !ancillary_is_carried(&reader->ancillary, chunk)) {
        source_skip(chunk->source, (size_t)chunk->unread + CHUNK_CRC_SIZE);
        return true;
    }
    if (reader->looked_ahead)
        return ancillary_pass_over(&reader->ancillary, chunk, error);
    return ancillary_read(&reader->ancillary, chunk, error);
}

/* Stops at the first IDAT. */
static bool read_leading_chunks(struct png_reader *reader, struct gpufilter_error *error)
{
    struct chunk *chunk = &reader->chunk;
    while (chunk_begin(chunk, error)) {
        if (chunk_is(chunk, "IDAT"))
            return !(reader->format.header.colour_type & COLOUR_TYPE_PALETTE) ||
                   reader->format.palette_size > 0 || FAIL_CORRUPT(error, "its palette is missing");
        if (chunk_is(chunk, "IEND"))
            return FAIL_CORRUPT(error, "it has no image data");
        bool ok = chunk_is(chunk, "PLTE")   ? read_palette(reader, error)
                  : chunk_is(chunk, "tRNS") ? read_transparency(reader, error)
                                            : read_other(reader, chunk, error);
        if (!ok)
            return false;
    }
    return false;
}

/* From the current chunk to IEND, or to where the file is cut. */
static bool read_trailing_chunks(struct png_reader *reader, struct chunk *chunk,
                                 struct gpufilter_error *error)
{
    bool ok = !chunk->cut;
    while (ok && !chunk_is(chunk, "IEND"))
        ok = read_other(reader, chunk, error) && chunk_begin(chunk, error);
    return (ok && chunk_end(chunk, NULL, error)) || chunk->cut;
}

/* ImageMagick puts the orientation after the pixels, which is too late for filtering, and JPEG has
 * no place for late metadata. So the end of a file is read first, where that is possible. */
static bool look_ahead(struct png_reader *reader, struct gpufilter_error *error)
{
    struct chunk chunk = reader->chunk;
    if (!source_look_ahead(reader->chunk.source, &chunk.source, error))
        return false;
    if (!chunk.source)
        return true;
    reader->looked_ahead = read_trailing_chunks(reader, &chunk, error);
    source_free(chunk.source);
    return reader->looked_ahead;
}

/* sBIT states no range: it tells how many bits the samples had before they were scaled to full. */
static bool prepare_range(struct png_reader *reader, struct sample_range range,
                          struct gpufilter_error *error)
{
    struct pixel_format *format = &reader->format;
    unsigned highest = (1U << format->header.bit_depth) - 1;
    if (highest > UINT8_MAX) {
        format->deep_map = &reader->base.map;
        return sample_map_init(format->deep_map, range, (struct stored_range){.highest = highest},
                               highest, error);
    }
    if (!(format->header.colour_type & COLOUR_TYPE_PALETTE))
        reader->base.widening = UINT8_MAX / highest;
    return true;
}

static bool start(struct png_reader *reader, const struct read_options *options,
                  struct gpufilter_error *error)
{
    struct pixel_format *format = &reader->format;
    if (!header_read(&format->header, &reader->chunk, options, error) ||
        !read_leading_chunks(reader, error))
        return false;
    reader->ancillary.after_pixels = true;
    if (!look_ahead(reader, error) || !prepare_range(reader, options->range, error))
        return false;
    reader->decoder = plain_decoder_takes(format)
                          ? plain_decoder_new(format, &reader->chunk, error)
                          : libpng_decoder_new(format, &reader->chunk, error);
    if (!reader->decoder)
        return false;
    struct picture *picture = &reader->base.picture;
    picture->format = FORMAT_PNG;
    picture->width = format->header.width;
    picture->height = format->header.height;
    picture->layout = reader->decoder->layout;
    picture->reader_bytes = reader->decoder->held_bytes;
    update_loss(reader);
    return true;
}

static void keep_indices(struct reader *base)
{
    struct png_reader *reader = (struct png_reader *)base;
    const struct pixel_format *format = &reader->format;
    struct picture *picture = &base->picture;
    struct palette *palette = &picture->palette;
    if (!(format->header.colour_type & COLOUR_TYPE_PALETTE))
        return;
    palette->index_bits = format->header.bit_depth;
    palette->count = MIN((int)format->palette_size / 3, 1 << palette->index_bits);
    palette->alpha_count = MIN((int)format->transparency_size, palette->count);
    memcpy(palette->colours, format->palette, sizeof palette->colours);
    memcpy(palette->alphas, format->transparency, sizeof palette->alphas);
    picture->reader_bytes /= layout_channels(picture->layout);
    picture->layout = GPUFILTER_GRAY;
    picture->is_indexed = reader->decoder->gives_indices = true;
}

static bool read_rows(struct reader *base, const struct image *rows, struct gpufilter_error *error)
{
    struct decoder *decoder = ((struct png_reader *)base)->decoder;
    return decoder->read(decoder, rows, error);
}

static bool finish(struct reader *base, struct gpufilter_error *error)
{
    struct png_reader *reader = (struct png_reader *)base;
    int known_orientation = base->picture.metadata.orientation;
    if (!read_trailing_chunks(reader, &reader->chunk, error))
        return false;
    update_loss(reader);
    if (reader->chunk.cut || reader->decoder->lacks_end)
        warnings_add(&reader->ancillary.warnings, MISSING_END_WARNING);
    if (base->picture.metadata.orientation > MAX(known_orientation, 1))
        warnings_add(&reader->ancillary.warnings,
                     "the orientation follows the pixels, too late to be heeded in a pipe; "
                     "give the file by name");
    return true;
}

const struct pixel_format *png_reader_format(const struct reader *reader)
{
    return &((const struct png_reader *)reader)->format;
}

struct chunk *png_reader_chunk(struct reader *reader)
{
    return &((struct png_reader *)reader)->chunk;
}

static void free_reader(struct reader *base)
{
    struct png_reader *reader = (struct png_reader *)base;
    if (reader->decoder)
        reader->decoder->free(reader->decoder);
    free(reader);
}

static struct reader *open_picture(struct file_reader *file, struct gpufilter_error *error)
{
    static const struct reader_methods methods = {read_rows, finish, free_reader};
    struct png_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    reader->base.methods = &methods;
    reader->chunk.source = file->source;
    reader->ancillary =
        ancillary_reader_for(&reader->base.picture.metadata, file->options.warnings);
    if (start(reader, &file->options, error))
        return &reader->base;
    reader_free(&reader->base);
    return NULL;
}

/* Passes over unknown data, and notes a picture in it, which would else be lost without a word. */
static bool pass_trailer(struct file_reader *file, struct bytes rest, struct gpufilter_error *error)
{
    file->drops_private_data = true;
    /* A JPEG's first byte has passed for padding. */
    bool has_picture = bytes_begin_with(rest, LITERAL_BYTES("\xd8\xff"));
    while (!has_picture && rest.size >= FILE_SIGNATURE_SIZE) {
        has_picture = bytes_contain(rest, LITERAL_BYTES(FILE_SIGNATURE));
        source_consume(file->source, rest.size - (FILE_SIGNATURE_SIZE - 1));
        if (!has_picture && !source_peek(file->source, FILE_SIGNATURE_SIZE, &rest, error))
            return false;
    }
    if (has_picture)
        file->loss = "the further pictures in the file, which are no PNG frames, are dropped";
    return true;
}

static bool seek_picture(struct file_reader *file, bool *found, struct gpufilter_error *error)
{
    struct bytes rest;
    if (!source_pass_padding(file->source, error) ||
        !source_peek(file->source, FILE_SIGNATURE_SIZE, &rest, error))
        return false;
    struct bytes start = {rest.data, MIN(rest.size, FILE_SIGNATURE_SIZE)};
    *found = start.size > 0 && bytes_begin_with(LITERAL_BYTES(FILE_SIGNATURE), start);
    return *found || rest.size == 0 || pass_trailer(file, rest, error);
}

static bool recognise(struct bytes start)
{
    return bytes_begin_with(start, LITERAL_BYTES("\x89PN"));
}

const struct format_reading png_reading = {recognise,
                                           sizeof(struct file_reader),
                                           open_picture,
                                           seek_picture,
                                           .cost = 1.9,
                                           .gpu_decoders = {&png_gpu_decoder},
                                           .keep_indices = keep_indices};
