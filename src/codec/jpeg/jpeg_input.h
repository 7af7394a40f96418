/* Lets libjpeg read a source's buffer in place. */
#ifndef CODEC_JPEG_INPUT_H
#define CODEC_JPEG_INPUT_H

#include "codec/jpeg/scans.h"

struct jpeg_input {
    struct jpeg_source_mgr manager;
    struct source *source;
    struct bytes shown;         /* by the last peek, and not yet consumed */
    size_t zeros_before;        /* how many of the bytes right before those were 0 */
    bool lacks_end;             /* the source has run out, and libjpeg was given an EOI instead */
    bool has_doubtful_bytes;    /* stray ones, which may or may not come of damage */
    bool has_trailer;           /* other data follows the last scan, in the place of EOI */
    struct scans_end scans_end; /* where there are several */
};

/* Returns the value for a decompressor's `src`. */
struct jpeg_source_mgr *jpeg_input_init(struct jpeg_input *input, struct source *source);

/* Consumes what libjpeg has read, and returns the source for others to read on from there. */
struct source *jpeg_input_release(struct jpeg_input *input);

/* Gives back the marker that libjpeg has just read. */
void jpeg_input_unread_marker(struct jpeg_input *input);

/* Behind the last row of a JPEG of one scan: sets `has_trailer` if that is so. libjpeg must then
 * read no more, and a release leaves the source just before the trailer. */
bool jpeg_input_find_trailer(j_decompress_ptr codec, struct gpufilter_error *error);

/* Whether the warning that a decompressor with such an input is giving may pass. */
bool jpeg_input_warning_is_harmless(j_common_ptr codec);

#endif
