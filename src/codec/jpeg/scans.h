/* A look at all of a JPEG's scans without decoding them, which takes a hundredth of the time. */
#ifndef CODEC_JPEG_SCANS_H
#define CODEC_JPEG_SCANS_H

#include "codec/codec.h"
#include "codec/jpeg/guard.h"

struct scan_findings {
    bool has_metadata; /* between or behind the scans */
    bool lacks_end;    /* so that only decoding can tell whether the last scan is whole */
};

/* Reads from the first scan's data, where jpeg_read_header() stops, to the end of the image, and
 * appends those bytes to `copy` unless it is NULL. Fails if the scans leave part of the picture
 * out, or if there are absurdly many. Tables that are defined only between scans go to `coding`. */
bool survey_scans(struct source *source, const struct jpeg_decompress_struct *header,
                  struct jpeg_coding *coding, struct byte_list *copy,
                  struct scan_findings *findings, struct gpufilter_error *error);

/* The memory in which libjpeg gathers the scans of a file that has several. */
size_t coefficient_bytes(const struct jpeg_decompress_struct *header);

#endif
