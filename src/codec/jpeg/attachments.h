/* Finding out what a JPEG holds beside its picture, since no output will. */
#ifndef CODEC_JPEG_ATTACHMENTS_H
#define CODEC_JPEG_ATTACHMENTS_H

#include "codec/codec.h"
#include "codec/metadata/kinds.h"

/* From the content of an MPF segment, which lists the pictures in the file. */
enum attachment picture_index_attachment(struct bytes index);

/* Reads what follows the end of the image. With `frame`, another JPEG of its size counts as a
 * picture; a smaller one is always a preview. */
bool trailer_attachment(struct source *source, const struct picture *frame,
                        enum attachment *attachment, struct gpufilter_error *error);

/* For a picture's `loss`; NULL for ATTACHMENT_NONE. */
const char *attachment_loss(enum attachment attachment);

#endif
