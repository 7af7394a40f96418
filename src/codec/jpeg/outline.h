/* A look at the JPEG at which a source stands, consuming none of it. */
#ifndef CODEC_JPEG_OUTLINE_H
#define CODEC_JPEG_OUTLINE_H

#include "codec/stream.h"

/* Starts zeroed. Damage only leaves it incomplete; judging that is libjpeg's job. */
struct outline {
    struct bytes bytes; /* as far as it has got; valid until the source is next used */
    int width, height;  /* 0 without a frame header */
    size_t height_at;   /* the offset of that field */
    int later_height;   /* from a DNL marker, else 0 */
    bool has_exif, has_picture_index;
    bool has_foreign_segment; /* under a marker that JFIF or Adobe has made its own */
    bool ended;
};

/* Up to the first scan's data. */
bool outline_header(struct outline *outline, struct source *source, struct gpufilter_error *error);

/* On from there to the end of the image, all of which the source then holds in memory. */
bool outline_rest(struct outline *outline, struct source *source, struct gpufilter_error *error);

#endif
