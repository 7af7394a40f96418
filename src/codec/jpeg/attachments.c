#include "codec/jpeg/attachments.h"

#include "codec/metadata/tiff.h"

enum attachment picture_index_attachment(struct bytes index)
{
    /* From CIPA DC-007: 16 bytes a picture, the main one first. Bits 16 to 23 give its class. */
    enum { TAG_ENTRIES = 0xb002, ENTRY_BYTES = 16, CLASS_PREVIEW = 1, CLASS_GAIN_MAP = 5 };
    struct tiff tiff;
    struct tiff_entry list;
    enum attachment attachment = ATTACHMENT_NONE;
    if (!tiff_open(&tiff, index) || !tiff_find(&tiff, TAG_ENTRIES, &list))
        return attachment;
    for (size_t at = ENTRY_BYTES; at + ENTRY_BYTES <= list.value.size; at += ENTRY_BYTES) {
        int class = tiff_number(&tiff, list.value.data + at, 4) >> 16 & 0xff;
        if (class == CLASS_GAIN_MAP)
            return ATTACHMENT_GAIN_MAP;
        if (class != CLASS_PREVIEW)
            attachment = ATTACHMENT_PICTURE;
    }
    return attachment;
}

/* Longer than anything that is looked for. */
enum { SEARCH_OVERLAP = 64 };

static enum attachment search_trailer(struct bytes bytes, const struct picture *frame)
{
    const struct {
        struct bytes sign;
        enum attachment attachment;
    } signs[] = {
        {LITERAL_BYTES("ftypmp4"), ATTACHMENT_VIDEO},
        {LITERAL_BYTES("ftypiso"), ATTACHMENT_VIDEO},
        {LITERAL_BYTES("ftypqt "), ATTACHMENT_VIDEO},
        {LITERAL_BYTES("ftyp3gp"), ATTACHMENT_VIDEO},
        {LITERAL_BYTES("ftypavc"), ATTACHMENT_VIDEO},
        {LITERAL_BYTES("MotionPhoto_Data"), ATTACHMENT_VIDEO},
        {LITERAL_BYTES("ns.adobe.com/hdr-gain-map"), ATTACHMENT_GAIN_MAP},
        {LITERAL_BYTES("ns.apple.com/HDRGainMap"), ATTACHMENT_GAIN_MAP},
        {LITERAL_BYTES("ns.apple.com/depthData"), ATTACHMENT_DEPTH_MAP},
        {LITERAL_BYTES("DualShot_DepthMap"), ATTACHMENT_DEPTH_MAP},
        {LITERAL_BYTES("SoundShot_"), ATTACHMENT_SOUND},
    };
    for (int i = 0; i < COUNT_OF(signs); i++)
        if (bytes_contain(bytes, signs[i].sign))
            return signs[i].attachment;
    if (!frame)
        return ATTACHMENT_NONE;
    /* A frame header: its length, 8 bits, height, width, and the count of components. */
    int components = layout_channels(frame->layout);
    uint8_t header[] = {0, 8 + 3 * components, 8, 0, 0, 0, 0, components};
    big_endian_set(header + 3, 2, frame->height);
    big_endian_set(header + 5, 2, frame->width);
    return bytes_contain(bytes, (struct bytes){header, sizeof header}) ? ATTACHMENT_PICTURE
                                                                       : ATTACHMENT_NONE;
}

bool trailer_attachment(struct source *source, const struct picture *frame,
                        enum attachment *attachment, struct gpufilter_error *error)
{
    *attachment = ATTACHMENT_NONE;
    for (;;) {
        struct bytes bytes;
        if (!source_peek(source, SOURCE_MAX_PEEK, &bytes, error))
            return false;
        enum attachment found = search_trailer(bytes, frame);
        *attachment = MAX(*attachment, found);
        if (bytes.size < SOURCE_MAX_PEEK)
            return true;
        source_consume(source, bytes.size - SEARCH_OVERLAP);
    }
}

const char *attachment_loss(enum attachment attachment)
{
    static const char *const losses[] = {
        [ATTACHMENT_PICTURE] =
            "the further pictures in the file (frames, a gain map or a depth map) are dropped",
        [ATTACHMENT_SOUND] = "the attached sound is dropped",
        [ATTACHMENT_DEPTH_MAP] = "the attached depth map is dropped",
        [ATTACHMENT_GAIN_MAP] = "the attached HDR gain map is dropped",
        [ATTACHMENT_VIDEO] = "the attached video is dropped",
    };
    return losses[attachment];
}
