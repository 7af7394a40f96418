/* Reads a GIF's first frame through giflib. Where that leaves the canvas bare, it is transparent.
 */
#include "codec/backend.h"
#include "codec/loader.h"

#include <errno.h>
#include <gif_lib.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
#define GIF_FUNCTIONS(F) \
    F(DGifCloseFile) F(DGifExtensionToGCB) F(DGifGetCodeNext) F(DGifGetExtension) \
    F(DGifGetExtensionNext) F(DGifGetImageHeader) F(DGifGetLine) F(DGifGetRecordType) F(DGifOpen) \
    F(GifErrorString)
/* clang-format on */

static struct {
    FUNCTION_POINTERS(GIF_FUNCTIONS)
} giflib;

static struct shared_library library = {GIF_SONAME, FUNCTION_NAMES(GIF_FUNCTIONS), &giflib,
                                        .is_loaded = false};

struct gif_reader {
    struct reader base;
    struct source *source;
    struct warnings warnings;
    GifFileType *gif;
    struct gpufilter_error source_error; /* its status is set once there is one */
    int transparent_index;
    uint8_t colours[MAX_PALETTE_ENTRIES][4];
    struct rectangle frame;
    struct buffer indices; /* of a row, or of the whole frame if it is interlaced */
    int next_row;
};

#define FAIL_TRUNCATED_GIF(error) FAIL(error, GPUFILTER_FAILED, "the GIF is truncated")

static int give_bytes(GifFileType *gif, GifByteType *data, int size)
{
    struct gif_reader *reader = gif->UserData;
    return source_read(reader->source, data, size, &reader->source_error) ? size : 0;
}

static bool explain(const struct gif_reader *reader, int code, struct gpufilter_error *error)
{
    if (reader->source_error.status != GPUFILTER_OK) {
        *error = reader->source_error;
        return source_has_ended(reader->source) && FAIL_TRUNCATED_GIF(error);
    }
    const char *text = giflib.GifErrorString(code);
    return code == D_GIF_ERR_NOT_ENOUGH_MEM ? FAIL_NO_MEMORY(error)
                                            : FAIL(error, GPUFILTER_FAILED, "corrupt GIF: %s",
                                                   text ? text : "giflib cannot decode it");
}

static bool check(const struct gif_reader *reader, int result, struct gpufilter_error *error)
{
    return result == GIF_OK || explain(reader, reader->gif->Error, error);
}

static struct bytes block_bytes(const GifByteType *block)
{
    return (struct bytes){block ? block + 1 : NULL, block ? block[0] : 0};
}

/* Appends the blocks after `block` to `data`, unless that is NULL. */
static bool read_blocks(struct gif_reader *reader, GifByteType *block, struct byte_list *data,
                        bool with_sizes, struct gpufilter_error *error)
{
    while (block) {
        if (data && data->size > MAX_METADATA_BYTES)
            return FAIL_TOO_MUCH_METADATA(error);
        if (!check(reader, giflib.DGifGetExtensionNext(reader->gif, &block), error))
            return false;
        if (data && block &&
            !byte_list_append(
                data, with_sizes ? (struct bytes){block, block[0] + 1} : block_bytes(block), error))
            return false;
    }
    return true;
}

/* XMP is not cut into blocks: its own bytes pass for their sizes, and a ramp of bytes behind
 * it leads any reader to the end. */
static bool read_metadata(struct gif_reader *reader, GifByteType *block, enum metadata_kind kind,
                          struct gpufilter_error *error)
{
    struct byte_list data = {0};
    bool is_comment = kind == METADATA_TEXT, is_xmp = kind == METADATA_XMP;
    bool ok = (!is_comment || !block || byte_list_append(&data, block_bytes(block), error)) &&
              read_blocks(reader, block, &data, is_xmp, error);
    const uint8_t *ramp =
        is_xmp && data.size > 0 ? memmem(data.data, data.size, "\1\xff", 2) : NULL;
    ok = ok && metadata_add(&reader->base.picture.metadata, kind, is_comment ? "Comment" : NULL,
                            data.data, ramp ? (size_t)(ramp - data.data) : data.size, error);
    free(data.data);
    return ok;
}

/* A profile or a transparent colour counts only before the first frame. */
static bool read_extension(struct gif_reader *reader, struct gpufilter_error *error)
{
    int code;
    GifByteType *block;
    if (!check(reader, giflib.DGifGetExtension(reader->gif, &code, &block), error))
        return false;
    struct bytes first = block_bytes(block);
    bool is_early = reader->frame.width == 0;
    GraphicsControlBlock control;
    if (is_early && code == GRAPHICS_EXT_FUNC_CODE &&
        giflib.DGifExtensionToGCB(first.size, first.data, &control) == GIF_OK)
        reader->transparent_index = control.TransparentColor;
    if (code == COMMENT_EXT_FUNC_CODE)
        return read_metadata(reader, block, METADATA_TEXT, error);
    bool is_application = code == APPLICATION_EXT_FUNC_CODE;
    if (is_application && is_early && bytes_equal(first, LITERAL_BYTES("ICCRGBG1012")))
        return read_metadata(reader, block, METADATA_ICC, error);
    if (is_application && bytes_equal(first, LITERAL_BYTES("XMP DataXMP")))
        return read_metadata(reader, block, METADATA_XMP, error);
    return read_blocks(reader, block, NULL, false, error);
}

enum next { NEXT_FRAME, NEXT_TRAILER, NEXT_NOTHING };

/* Reads up to the next frame's pixels, if there is one. */
static bool find_frame(struct gif_reader *reader, enum next *next, struct gpufilter_error *error)
{
    for (GifRecordType type;;) {
        struct bytes rest;
        if (!source_peek(reader->source, 1, &rest, error))
            return false;
        *next = NEXT_NOTHING;
        if (rest.size == 0)
            return true;
        if (rest.data[0] == 0) { /* some writers end a run of blocks twice */
            source_consume(reader->source, 1);
            continue;
        }
        if (!check(reader, giflib.DGifGetRecordType(reader->gif, &type), error))
            return false;
        *next = type == IMAGE_DESC_RECORD_TYPE ? NEXT_FRAME : NEXT_TRAILER;
        if (type != EXTENSION_RECORD_TYPE)
            return *next == NEXT_TRAILER ||
                   check(reader, giflib.DGifGetImageHeader(reader->gif), error);
        if (!read_extension(reader, error))
            return false;
    }
}

/* An index beyond the palette is black, as in browsers. */
static bool read_palette(struct gif_reader *reader, struct gpufilter_error *error)
{
    const GifFileType *gif = reader->gif;
    const ColorMapObject *map = gif->Image.ColorMap ? gif->Image.ColorMap : gif->SColorMap;
    if (!map)
        return FAIL(error, GPUFILTER_FAILED, "corrupt GIF: its palette is missing");
    for (int i = 0; i < MAX_PALETTE_ENTRIES; i++) {
        if (i < map->ColorCount)
            memcpy(reader->colours[i], &map->Colors[i], 3);
        reader->colours[i][3] = i == reader->transparent_index ? 0 : UINT8_MAX;
    }
    return true;
}

static size_t held_indices(const struct gif_reader *reader)
{
    return (size_t)reader->frame.width * (reader->gif->Image.Interlace ? reader->frame.height : 1);
}

/* The canvas grows to hold the frame, as in browsers. */
static bool start(struct gif_reader *reader, struct file_reader *file,
                  struct gpufilter_error *error)
{
    struct picture *picture = &reader->base.picture;
    reader->source = file->source;
    reader->warnings = file->options.warnings;
    reader->transparent_index = NO_TRANSPARENT_COLOR;
    int code = 0;
    enum next next;
    if (!shared_library_load(&library, error))
        return false;
    errno = 0; /* DGifOpen() takes a want of memory for its palette for damage */
    reader->gif = giflib.DGifOpen(reader, give_bytes, &code);
    if (!reader->gif)
        return shared_library_lacked_memory(sizeof reader->colours) ? FAIL_NO_MEMORY(error)
                                                                    : explain(reader, code, error);
    if (!find_frame(reader, &next, error))
        return false;
    const GifImageDesc *image = &reader->gif->Image;
    if (next == NEXT_NOTHING)
        return FAIL_TRUNCATED_GIF(error);
    if (next == NEXT_TRAILER || image->Width == 0 || image->Height == 0)
        return FAIL(error, GPUFILTER_FAILED, "corrupt GIF: it has no picture");
    reader->frame = (struct rectangle){image->Left, image->Top, image->Width, image->Height};
    picture->format = FORMAT_GIF;
    picture->width = MAX(reader->gif->SWidth, image->Left + image->Width);
    picture->height = MAX(reader->gif->SHeight, image->Top + image->Height);
    bool is_opaque = reader->transparent_index == NO_TRANSPARENT_COLOR &&
                     image->Width == picture->width && image->Height == picture->height;
    picture->layout = is_opaque ? GPUFILTER_RGB : GPUFILTER_RGBA;
    picture->reader_bytes = held_indices(reader);
    return check_picture_size(picture->width, picture->height, &file->options, error) &&
           read_palette(reader, error);
}

static bool read_line(struct gif_reader *reader, uint8_t *indices, struct gpufilter_error *error)
{
    return check(reader, giflib.DGifGetLine(reader->gif, indices, reader->frame.width), error);
}

static bool read_passes(struct gif_reader *reader, struct gpufilter_error *error)
{
    static const int firsts[] = {0, 4, 2, 1}, steps[] = {8, 8, 4, 2};
    for (int pass = 0; pass < COUNT_OF(steps); pass++)
        for (int y = firsts[pass]; y < reader->frame.height; y += steps[pass])
            if (!read_line(reader,
                           (uint8_t *)reader->indices.data + (size_t)y * reader->frame.width,
                           error))
                return false;
    return true;
}

static bool read_rows(struct reader *base, const struct image *rows, struct gpufilter_error *error)
{
    struct gif_reader *reader = (struct gif_reader *)base;
    struct rectangle frame = reader->frame;
    bool is_interlaced = reader->gif->Image.Interlace;
    if (reader->next_row == 0 && (!buffer_reserve(&reader->indices, held_indices(reader), error) ||
                                  (is_interlaced && !read_passes(reader, error))))
        return false;
    int step = image_pixel_bytes(rows);
    for (int y = 0; y < rows->height; y++) {
        int line = reader->next_row++ - frame.y;
        uint8_t *to = image_row(rows, y), *indices = reader->indices.data;
        if (step == 4)
            memset(to, 0, image_row_bytes(rows));
        if (line < 0 || line >= frame.height)
            continue;
        if (is_interlaced)
            indices += (size_t)line * frame.width;
        else if (!read_line(reader, indices, error))
            return false;
        to += frame.x * step;
        for (int x = 0; x < frame.width; x++, to += step) {
            memcpy(to, reader->colours[indices[x]], 3);
            to[step - 1] = reader->colours[indices[x]][step - 1];
        }
    }
    return true;
}

/* Later frames are passed over without being decoded. */
static bool finish(struct reader *base, struct gpufilter_error *error)
{
    struct gif_reader *reader = (struct gif_reader *)base;
    enum next next;
    while (find_frame(reader, &next, error)) {
        if (next == NEXT_NOTHING)
            warnings_add(&reader->warnings, MISSING_END_WARNING);
        if (next != NEXT_FRAME)
            return true;
        base->picture.loss = "only the first frame of an animated GIF is kept";
        GifByteType *block;
        do {
            if (!check(reader, giflib.DGifGetCodeNext(reader->gif, &block), error))
                return false;
        } while (block);
    }
    return false;
}

static void free_reader(struct reader *base)
{
    struct gif_reader *reader = (struct gif_reader *)base;
    if (reader->gif)
        giflib.DGifCloseFile(reader->gif, &(int){0});
    buffer_free(&reader->indices);
    free(reader);
}

static struct reader *open_picture(struct file_reader *file, struct gpufilter_error *error)
{
    static const struct reader_methods methods = {read_rows, finish, free_reader};
    struct gif_reader *reader = reader_new(sizeof *reader, &methods, error);
    if (reader && start(reader, file, error))
        return &reader->base;
    reader_free((struct reader *)reader);
    return NULL;
}

static bool seek_picture(struct file_reader *file, bool *found, struct gpufilter_error *error)
{
    struct bytes rest;
    if (!source_peek(file->source, 4, &rest, error))
        return false;
    *found = gif_recognise(rest);
    return *found || drop_trailing_data(file, error);
}

const struct format_reading gif_reading = {gif_recognise, sizeof(struct file_reader), open_picture,
                                           seek_picture, .cost = 3};
