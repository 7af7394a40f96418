/* An image file directory, with those of EXIF below it, on its way into a TIFF or an EXIF block. It
 * is written in the host's byte order. */
#ifndef CODEC_METADATA_DRAFT_H
#define CODEC_METADATA_DRAFT_H

#include "codec/metadata/ifd.h"
#include "codec/stream.h"

/* Starts zeroed. A want of memory is remembered, and fails the writing. */
struct draft {
    struct byte_list fields, values;
    bool lacks_memory;
    bool is_incomplete; /* something to be copied was damaged, or there was too much */
};

void draft_free(struct draft *draft);

/* Counts the fields of all its directories. */
int draft_count(const struct draft *draft);

/* These add to the main directory, unless it has the tag already. A text gains its terminator. */
void draft_add(struct draft *draft, int tag, enum ifd_type type, size_t count, const void *values);
void draft_add_number(struct draft *draft, int tag, uint32_t number);
void draft_add_fraction(struct draft *draft, int tag, double number);
void draft_add_text(struct draft *draft, int tag, struct bytes text);
bool draft_has(const struct draft *draft, int tag);
bool draft_copy(struct draft *draft, const struct ifd *ifd, const struct ifd_entry *entry,
                struct gpufilter_error *error);

/* Copies the EXIF, GPS and interoperability directories that `ifd` leads to. */
bool draft_copy_below(struct draft *draft, const struct ifd *ifd, struct gpufilter_error *error);

/* Copies those from a whole TIFF or EXIF block, and the first directory's tags that are wanted. */
bool draft_copy_block(struct draft *draft, struct bytes block, bool (*wants)(int tag),
                      struct gpufilter_error *error);

/* Ends the draft, and writes the values that no entry could hold, so that they take no more memory.
 * The sink is at `offset`, which is even, and is moved on. */
bool draft_write_values(struct draft *draft, struct sink sink, uint64_t *offset,
                        struct gpufilter_error *error);

/* After that: the directories, the main one first. Unless `is_last`, it links to their end. */
uint64_t draft_directories_size(const struct draft *draft, bool is_bigtiff);
bool draft_write_directories(const struct draft *draft, bool is_bigtiff, bool is_last,
                             struct sink sink, uint64_t *offset, struct gpufilter_error *error);

/* The first bytes of a file. A classic TIFF's last 8 are padding. */
enum { DRAFT_HEADER_BYTES = 16 };
void draft_make_header(uint8_t header[DRAFT_HEADER_BYTES], bool is_bigtiff,
                       uint64_t first_directory);

/* All of that, as a block of its own. `block` is empty at first. */
bool draft_write_block(struct draft *draft, struct byte_list *block, struct gpufilter_error *error);

#endif
