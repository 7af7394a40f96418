/* The table of formats, for the calls of codec.h that go through it. */
#ifndef CODEC_FORMATS_H
#define CODEC_FORMATS_H

#include "codec/backend.h"

enum feature {
    FRAMES = 1 << 0,
    METADATA = 1 << 1,    /* an orientation and a colour profile, at least */
    CODE_POINTS = 1 << 2, /* of H.273, which alone can state HDR */
    ALPHA = 1 << 3,
    CMYK = 1 << 4,
    BITS = 1 << 5, /* one a pixel */
    PALETTE = 1 << 6,
    GEOTIFF = 1 << 7,
    ONLY_COLOUR = 1 << 8,  /* it stores grey as RGB */
    ONLY_UPRIGHT = 1 << 9, /* in spite of METADATA */
};

struct format_entry {
    const char *extensions[4]; /* the usual one first, and then any full name */
    const struct format_reading *reading;
    const struct format_writing *writing; /* NULL if it is only read */
    unsigned holds;
    enum format successor; /* that is then written in its place */
};

extern const struct format_entry formats[];

static inline bool holds(enum format format, enum feature feature)
{
    return formats[format].holds & feature;
}

/* FORMAT_NONE if none has it. */
enum format format_with_signature(struct bytes start);

#endif
