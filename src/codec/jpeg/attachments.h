/* Finding out what a JPEG holds beside its picture, since no output will. */
#ifndef CODEC_JPEG_ATTACHMENTS_H
#define CODEC_JPEG_ATTACHMENTS_H

#include "codec/codec.h"
#include "codec/metadata/kinds.h"

/* What an MPF segment says of the pictures behind the main one. */
struct picture_index {
    int further_pictures;
    enum attachment attachment;
};

struct picture_index picture_index_read(struct bytes content);

/* What bytes from behind the end of an image show a sign of. No sign is longer than this. */
enum { MAX_SIGN_BYTES = 64 };
enum attachment bytes_attachment(struct bytes bytes);

/* For a picture's `loss`; NULL for ATTACHMENT_NONE. */
const char *attachment_loss(enum attachment attachment);

#endif
