#include "codec/jpeg/trailer.h"

#include "codec/jpeg/attachments.h"
#include "codec/jpeg/outline.h"

#include <string.h>

#define IMAGE_START "\xff\xd8\xff"

struct trailer {
    struct jpeg_file *file;
    enum attachment attachment;
    int images; /* passed so far */
    /* An image behind such data may be part of it, as in Samsung's trailers, so it is no frame. */
    bool in_unknown_data;
    bool drops_frames;
};

static void consume(struct trailer *trailer, struct bytes searched, size_t size)
{
    enum attachment found = bytes_attachment(searched);
    trailer->attachment = MAX(trailer->attachment, found);
    source_consume(trailer->file->base.source, size);
}

/* A PNG at its very start is a picture in its own right, unless the JPEG has announced one. */
static void enter_unknown_data(struct trailer *trailer, struct bytes data)
{
    trailer->drops_frames |=
        !trailer->in_unknown_data && !trailer->file->announced && png_reading.recognise(data);
    trailer->in_unknown_data = trailer->file->base.drops_private_data = true;
}

/* Stops at the start of an image or at the end of the input. */
static bool find_image(struct trailer *trailer, bool *found, struct gpufilter_error *error)
{
    struct file_reader *file = &trailer->file->base;
    for (size_t kept = 0;;) {
        struct bytes bytes;
        if (!source_peek(file->source, kept + 1, &bytes, error))
            return false;
        bool at_end = bytes.size == kept;
        /* The input may end inside the start of a frame. */
        const uint8_t *start = at_end ? memmem(bytes.data, kept, IMAGE_START, 2)
                                      : memmem(bytes.data, bytes.size, IMAGE_START, 3);
        *found = start != NULL;
        if (start)
            bytes.size = start - bytes.data;
        kept = start || at_end ? 0 : MIN(bytes.size, MAX_SIGN_BYTES);
        size_t padding = padding_size(bytes);
        if (padding < bytes.size - kept)
            enter_unknown_data(trailer, bytes_after(bytes, padding));
        consume(trailer, bytes, bytes.size - kept);
        if (start || at_end)
            return true;
    }
}

/* Tells an image that belongs to the last picture from a picture in its own right. */
static bool judge(const struct trailer *trailer, struct outline *next, bool *attached,
                  struct gpufilter_error *error)
{
    const struct jpeg_file *last = trailer->file;
    bool indexed = trailer->images < last->indexed_pictures;
    if (indexed || next->has_picture_index || next->has_exif || next->height == 0) {
        *attached = indexed && !next->has_picture_index;
        return true;
    }
    bool smaller = next->width < last->width && next->height < last->height;
    bool announces_image =
        last->indexed_pictures == 0 && trailer->images == 0 &&
        (last->announced == ATTACHMENT_GAIN_MAP || last->announced == ATTACHMENT_DEPTH_MAP);
    *attached = announces_image || (smaller && (last->has_exif || trailer->in_unknown_data));
    if (*attached || last->base.pictures > 1 || 2 * next->width > last->width ||
        2 * next->height > last->height)
        return true;
    /* With no sign of a camera, only a small image that ends a file of two is a preview. */
    struct bytes with_rest;
    if (!outline_rest(next, last->base.source, error) ||
        !source_peek(last->base.source, next->bytes.size + 2, &with_rest, error))
        return false;
    next->bytes.data = with_rest.data;
    *attached =
        !bytes_begin_with(bytes_after(with_rest, next->bytes.size), LITERAL_BYTES("\xff\xd8"));
    return true;
}

static bool find_frame(struct trailer *trailer, bool *found, struct gpufilter_error *error)
{
    struct file_reader *file = &trailer->file->base;
    for (; find_image(trailer, found, error); trailer->images++) {
        if (!*found)
            return true;
        struct outline next = {0};
        bool attached;
        if (!outline_header(&next, file->source, error) || !judge(trailer, &next, &attached, error))
            return false;
        if (!attached && !trailer->in_unknown_data && file->sole_output == FORMAT_NONE)
            return true;
        /* Several previews that no index lists may well be the frames of a stream. */
        bool is_doubtful = file->sole_output == FORMAT_NONE && !trailer->in_unknown_data &&
                           trailer->images > trailer->file->indexed_pictures;
        trailer->drops_frames |= (!attached || is_doubtful) && next.width > 0;
        if (trailer->images < trailer->file->indexed_pictures)
            trailer->in_unknown_data = false;
        if (!outline_rest(&next, file->source, error))
            return false;
        consume(trailer, next.bytes, next.bytes.size);
    }
    return false;
}

bool jpeg_seek_picture(struct file_reader *base, bool *found, struct gpufilter_error *error)
{
    struct trailer trailer = {.file = (struct jpeg_file *)base};
    if (!find_frame(&trailer, found, error))
        return false;
    /* What the picture announced is its own loss already. */
    enum attachment news = trailer.file->announced ? ATTACHMENT_NONE : trailer.attachment;
    base->loss = attachment_loss(!news && trailer.drops_frames ? ATTACHMENT_PICTURE : news);
    return true;
}
