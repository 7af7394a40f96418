#include "codec/jpeg/segments.h"

#include "codec/jpeg/attachments.h"

#include <stdlib.h>
#include <string.h>

/* There should be one, and a gain map may add another. A flood of them is not worth parsing. */
enum { MAX_XMP_PACKETS = 4 };

static bool ends_scan(int marker)
{
    return marker > MARKER_TEM && marker != 0xff && (marker < MARKER_RST0 || marker > MARKER_RST7);
}

size_t marker_offset(struct bytes bytes)
{
    const uint8_t *at = bytes.data, *last = bytes.data + bytes.size - 1;
    while ((at = memchr(at, 0xff, last - at)) && !ends_scan(at[1]))
        at++;
    return (at ? at : last) - bytes.data;
}

bool segment_read(struct source *source, struct bytes *content, struct gpufilter_error *error)
{
    if (!source_require(source, 2, content, error))
        return false;
    size_t length = MAX(big_endian_get(content->data, 2), 2); /* libjpeg forgives 0 and 1 too */
    if (!source_require(source, length, content, error))
        return false;
    source_consume(source, length);
    *content = bytes_after(*content, 2);
    return true;
}

bool segment_pass_if_cut(struct source *source)
{
    struct bytes rest;
    if (!source_has_ended(source) || !source_peek(source, 0, &rest, &(struct gpufilter_error){0}))
        return false;
    source_consume(source, rest.size);
    return true;
}

size_t segment_size(struct bytes file)
{
    size_t size = file.size < 4 ? 0 : 2 + big_endian_get(file.data + 2, 2);
    return size <= file.size ? size : 0;
}

static bool add_icc_part(struct collector *collector, struct bytes content,
                         struct gpufilter_error *error)
{
    if (content.size < 2)
        return true;
    struct icc_part *part = &collector->icc_parts[content.data[0]];
    if (part->seen) /* a second profile */
        return true;
    *part = (struct icc_part){true, collector->icc.size, content.size - 2};
    collector->icc_part_count = MAX(collector->icc_part_count, content.data[1]);
    return byte_list_append(&collector->icc, bytes_after(content, 2), error);
}

static void note(struct collector *collector, enum attachment attachment)
{
    collector->attachment = MAX(collector->attachment, attachment);
}

bool collector_add(struct collector *collector, int marker, struct bytes content,
                   struct metadata *metadata, struct gpufilter_error *error)
{
    collector->bytes_seen += 4 + content.size;
    if (collector->bytes_seen > MAX_METADATA_BYTES)
        return FAIL_TOO_MUCH_METADATA(error);
    if (marker == MARKER_COM)
        return metadata_add(metadata, METADATA_TEXT, "Comment", content.data, content.size, error);
    /* Some cameras put another byte for the last zero of EXIF's prefix. */
    if (marker == MARKER_APP1 && bytes_take_prefix(&content, LITERAL_BYTES("Exif\0"))) {
        content = bytes_after(content, 1);
        return metadata_add(metadata, METADATA_EXIF, NULL, content.data, content.size, error);
    }
    if (marker == MARKER_APP1 && bytes_take_prefix(&content, LITERAL_BYTES(XMP_PREFIX))) {
        if (++collector->xmp_packets > MAX_XMP_PACKETS)
            return true;
        note(collector, xmp_attachment(content));
        return metadata_add(metadata, METADATA_XMP, NULL, content.data, content.size, error);
    }
    if (marker == MARKER_APP2 && bytes_take_prefix(&content, LITERAL_BYTES(ICC_PREFIX)))
        return add_icc_part(collector, content, error);
    if (marker == MARKER_APP13 && bytes_take_prefix(&content, LITERAL_BYTES(PHOTOSHOP_PREFIX)))
        return byte_list_append(&collector->photoshop, content, error);
    if (marker == MARKER_APP2 && bytes_take_prefix(&content, LITERAL_BYTES("MPF\0"))) {
        struct picture_index index = picture_index_read(content);
        collector->indexed_pictures = MAX(collector->indexed_pictures, index.further_pictures);
        note(collector, index.attachment);
    } else if (marker == MARKER_APP2 &&
               bytes_begin_with(content, LITERAL_BYTES("urn:iso:std:iso:ts:21496:-1"))) {
        note(collector, ATTACHMENT_GAIN_MAP);
    } else {
        metadata->drops_private_data |= content.size > 0;
    }
    return true;
}

/* Parts may come in any order, and some writers number them from 0. */
static bool add_icc(const struct collector *collector, struct metadata *metadata,
                    const struct warnings *warnings, struct gpufilter_error *error)
{
    struct byte_list profile = {0};
    int count = 0;
    bool ok = true;
    for (int i = !collector->icc_parts[0].seen;
         ok && i <= MAX_ICC_PARTS && collector->icc_parts[i].seen; i++, count++) {
        const struct icc_part *part = &collector->icc_parts[i];
        ok = byte_list_append(&profile,
                              (struct bytes){collector->icc.data + part->start, part->size}, error);
    }
    if (ok && (count < collector->icc_part_count || profile.size < collector->icc.size))
        warnings_add(warnings, "the colour profile is dropped, since part of it is missing");
    else
        ok = ok && metadata_add(metadata, METADATA_ICC, NULL, profile.data, profile.size, error);
    free(profile.data);
    return ok;
}

bool collector_finish(struct collector *collector, struct metadata *metadata,
                      const struct warnings *warnings, struct gpufilter_error *error)
{
    bool ok = (collector->icc.size == 0 || add_icc(collector, metadata, warnings, error)) &&
              metadata_add(metadata, METADATA_IPTC, NULL, collector->photoshop.data,
                           collector->photoshop.size, error) &&
              metadata_add(metadata, METADATA_PATHS, NULL, collector->photoshop.data,
                           collector->photoshop.size, error);
    collector_free(collector);
    return ok;
}

void collector_free(struct collector *collector)
{
    free(collector->icc.data);
    free(collector->photoshop.data);
    collector->icc = collector->photoshop = (struct byte_list){0};
}
