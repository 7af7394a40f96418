/* What a compressed picture says of itself, which libheif does not tell before it has decoded it.
 */
#ifndef CODEC_HEIF_STREAM_HEADER_H
#define CODEC_HEIF_STREAM_HEADER_H

#include "codec/bytes.h"

struct stream_header {
    uint32_t width, height; /* as coded; 0 if they cannot be read */
    bool is_monochrome;
    uint8_t primaries, transfer; /* of H.273; unspecified unless they can be read */
    bool is_rgb;                 /* known only from an nclx */
    bool is_narrow;              /* of monochrome; libheif sees to that of colour */
};

/* From the contents of an hvcC. */
struct stream_header hevc_header(struct bytes configuration);

/* From the contents of an av1C, and the item's data. */
struct stream_header av1_header(struct bytes configuration, struct bytes data);

#endif
