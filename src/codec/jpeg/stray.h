/* libjpeg gives one warning for two things. Bytes left before a marker may be padding, which costs
 * no pixel, or the real end of a scan whose damaged middle made the decoder finish early. Some
 * are plainly the one or the other, and the rest deserve a warning. */
#ifndef CODEC_JPEG_STRAY_H
#define CODEC_JPEG_STRAY_H

#include "codec/bytes.h"
#include "codec/jpeg/guard.h"

/* As much as is ever examined; a row of blocks in a large photo has about 15 KB. */
enum { STRAY_HISTORY_BYTES = 1 << 15 };

/* libjpeg does not count the bytes in its 64-bit buffer. Two more allow for stuffed zeros. */
enum { READ_AHEAD_BYTES = 10 };

/* libjpeg reports `count` bytes as stray, and the marker follows a run of `zeros`. */
bool stray_bytes_are_padding(const struct jpeg_decompress_struct *codec, size_t zeros,
                             size_t count);

/* `history` ends at the marker. */
bool stray_bytes_show_damage(const struct jpeg_decompress_struct *codec, struct bytes history,
                             size_t count);

/* For a last scan that no EOI follows. `decoded` ends where libjpeg had every pixel, and `stray`
 * goes on to the next marker. Not if the scan was cut, and text or zeros made up its end; nor if it
 * has ended early, and they are the rest of it. */
bool stray_bytes_may_be_trailer(struct bytes decoded, struct bytes stray);

#endif
