/* The segments that a JPEG file is made of, and the metadata in them. */
#ifndef CODEC_JPEG_SEGMENTS_H
#define CODEC_JPEG_SEGMENTS_H

#include "codec/codec.h"
#include "codec/metadata/kinds.h"

/* A marker is 0xff and one of these. */
enum {
    MARKER_TEM = 0x01,
    MARKER_SOF0 = 0xc0,
    MARKER_SOF1 = 0xc1,
    MARKER_SOF2 = 0xc2,
    MARKER_DHT = 0xc4,
    MARKER_RST0 = 0xd0,
    MARKER_RST7 = 0xd7,
    MARKER_SOI = 0xd8,
    MARKER_EOI = 0xd9,
    MARKER_SOS = 0xda,
    MARKER_DQT = 0xdb,
    MARKER_DNL = 0xdc,
    MARKER_DRI = 0xdd,
    MARKER_APP0 = 0xe0,
    MARKER_APP1 = 0xe1,
    MARKER_APP2 = 0xe2,
    MARKER_APP13 = 0xed,
    MARKER_APP14 = 0xee,
    MARKER_APP15 = 0xef,
    MARKER_COM = 0xfe,
};

static inline bool marker_holds_metadata(int marker)
{
    return (marker >= MARKER_APP0 && marker <= MARKER_APP15) || marker == MARKER_COM;
}

/* Where the first marker is that cannot be part of compressed data, or else the last byte, which
 * may be half of one. `bytes` are not empty. */
size_t marker_offset(struct bytes bytes);

/* A segment's 2-byte length counts itself. */
enum { MAX_SEGMENT_BYTES = UINT16_MAX - 2 };

/* Each part of a profile begins with this, its number from 1, and the count of parts. */
#define ICC_PREFIX "ICC_PROFILE\0"
enum { MAX_ICC_PARTS = 255 };

enum { JFIF_ASPECT, JFIF_PER_INCH, JFIF_PER_CENTIMETRE };

/* Consumes the segment behind a marker. `content` is valid until the source is next used. */
bool segment_read(struct source *source, struct bytes *content, struct gpufilter_error *error);

/* After that has failed: whether the input ended inside the segment, whose rest is then consumed.
 */
bool segment_pass_if_cut(struct source *source);

/* The size, with its marker, of the segment at the start of an encoder's output; 0 if it is cut. */
size_t segment_size(struct bytes file);

/* Collects the metadata of a file's segments. Starts zeroed. */
struct collector {
    size_t bytes_seen;
    int xmp_packets;
    struct byte_list icc, photoshop;
    struct icc_part {
        bool seen;
        uint32_t start, size; /* in `icc` */
    } icc_parts[MAX_ICC_PARTS + 1];
    int icc_part_count; /* as the parts declare it */
    enum attachment attachment;
    int indexed_pictures;
};

bool collector_add(struct collector *collector, int marker, struct bytes content,
                   struct metadata *metadata, struct gpufilter_error *error);

/* Adds what was spread over several segments. */
bool collector_finish(struct collector *collector, struct metadata *metadata,
                      const struct warnings *warnings, struct gpufilter_error *error);
void collector_free(struct collector *collector);

/* Writes comments that were found after the input's pixels, and warns of anything else. */
bool write_late_segments(struct sink sink, const struct metadata *late,
                         const struct warnings *warnings, struct gpufilter_error *error);

#endif
