#include "codec/jpeg/attachments.h"

#include "codec/metadata/ifd.h"

struct picture_index picture_index_read(struct bytes content)
{
    /* From CIPA DC-007: 16 bytes a picture, the main one first. Bits 16 to 23 give its class. */
    enum { TAG_ENTRIES = 0xb002, ENTRY_BYTES = 16, CLASS_PREVIEW = 1, CLASS_GAIN_MAP = 5 };
    struct ifd_file tiff;
    struct ifd_entry list;
    struct picture_index index = {0};
    if (!ifd_block_open(&tiff, content) || !ifd_block_find(&tiff, TAG_ENTRIES, &list))
        return index;
    struct bytes entries = ifd_block_values(&tiff, &list);
    for (size_t at = ENTRY_BYTES; at + ENTRY_BYTES <= entries.size; at += ENTRY_BYTES) {
        int class = ifd_get(&tiff, entries.data + at, 4) >> 16 & 0xff;
        index.further_pictures++;
        if (class == CLASS_GAIN_MAP)
            index.attachment = ATTACHMENT_GAIN_MAP;
        else if (class != CLASS_PREVIEW)
            index.attachment = MAX(index.attachment, ATTACHMENT_PICTURE);
    }
    return index;
}

enum attachment bytes_attachment(struct bytes bytes)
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
    return ATTACHMENT_NONE;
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
