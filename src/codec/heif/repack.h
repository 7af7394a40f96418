/* Moves an AVIF's coded picture to a new file, so that its metadata can change and no pixel does.
 */
#ifndef CODEC_HEIF_REPACK_H
#define CODEC_HEIF_REPACK_H

#include "codec/bytes.h"

/* Fills the empty `packed` with a file of the primary picture, its tiles and alpha, what says how
 * to show those, and `exif` and `xmp`, which may be empty. Nothing else passes. It stays empty
 * where the picture cannot be moved alone. */
bool avif_repack(struct byte_list *packed, struct bytes file, struct bytes exif, struct bytes xmp,
                 struct gpufilter_error *error);

#endif
