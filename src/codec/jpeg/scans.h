/* A look at all of a JPEG's scans without decoding them, which takes a hundredth of the time. */
#ifndef CODEC_JPEG_SCANS_H
#define CODEC_JPEG_SCANS_H

#include "codec/codec.h"
#include "codec/jpeg/guard.h"

struct scans_end {
    int open_scan;      /* the last one's number if no EOI follows it, and else 0 */
    bool meets_trailer; /* which stands in the place of EOI */
};

/* From the first scan's data on. Starts zeroed; free() the copy's data. */
struct scans {
    struct bytes bytes;
    struct byte_list copy; /* holds them, unless the source has ended and so keeps them in place */
    int count;
};

/* Reads from the first scan's data, where jpeg_read_header() stops, to the end of the image or to
 * where a trailer first looks like a marker, and keeps those bytes in `scans`. Fails if the scans
 * leave part of the picture out, or if there are absurdly many. Tables that are defined only
 * between scans go to `coding`. */
bool survey_scans(struct source *source, const struct jpeg_decompress_struct *header,
                  struct jpeg_coding *coding, struct scans *scans, struct scans_end *end,
                  struct gpufilter_error *error);

/* The memory in which libjpeg gathers the scans of a file that has several. */
size_t coefficient_bytes(const struct jpeg_decompress_struct *header);

#endif
