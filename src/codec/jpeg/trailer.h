/* What follows the end of a JPEG: its attachments, and perhaps the next frame of a stream. */
#ifndef CODEC_JPEG_TRAILER_H
#define CODEC_JPEG_TRAILER_H

#include "codec/backend.h"
#include "codec/metadata/kinds.h"

struct jpeg_file {
    struct file_reader base;
    const struct jpeg_embedding *embedding; /* NULL for a file of its own */
    /* Of the picture that was read last. */
    int width, height;
    bool has_exif;
    enum attachment announced;
    int indexed_pictures; /* that its MPF segment lists behind it */
};

bool jpeg_seek_picture(struct file_reader *base, bool *found, struct gpufilter_error *error);

#endif
