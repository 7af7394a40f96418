/* libjpeg gives one warning for two things. Bytes left before a marker may be padding, which costs
 * no pixel, or the real end of a scan whose damaged middle made the decoder finish early. */
#ifndef CODEC_JPEG_STRAY_H
#define CODEC_JPEG_STRAY_H

#include "codec/bytes.h"
#include "codec/jpeg/guard.h"

/* As much as is ever examined; a row of blocks in a large photo has about 15 KB. */
enum { STRAY_HISTORY_BYTES = 1 << 15 };

/* `history` ends at the marker, and libjpeg reports `count` bytes as stray. */
bool stray_bytes_show_damage(const struct jpeg_decompress_struct *codec, struct bytes history,
                             size_t count);

#endif
