/* The compressed pictures of which a HEIF's primary one is made: itself or its tiles, and alpha. */
#ifndef CODEC_HEIF_STREAMS_H
#define CODEC_HEIF_STREAMS_H

#include "codec/heif/stream_header.h"

/* The greatest width and height of any, and the first one's colours. It is monochrome if all but
 * the alpha are. */
struct stream_header heif_survey_streams(struct bytes file);

#endif
