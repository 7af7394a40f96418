/* The table of formats, for the calls of codec.h that go through it. */
#ifndef CODEC_FORMATS_H
#define CODEC_FORMATS_H

#include "codec/backend.h"

enum feature {
    FRAMES = 1 << 0,
    METADATA = 1 << 1, /* an orientation and a colour profile, at least */
    PNG_COLOUR = 1 << 2,
    ALPHA = 1 << 3,
    CMYK = 1 << 4,
    BITS = 1 << 5, /* one a pixel */
    PALETTE = 1 << 6,
    GEOTIFF = 1 << 7,
};

struct format_entry {
    const char *extensions[4]; /* the usual one first, and then any that is the full name */
    const struct format_reading *reading;
    const struct format_writing *writing;
    unsigned holds;
};

extern const struct format_entry formats[];

static inline bool holds(enum format format, enum feature feature)
{
    return formats[format].holds & feature;
}

/* FORMAT_NONE if none has it. */
enum format format_with_signature(struct bytes start);

#endif
