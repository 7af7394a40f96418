/* An image file directory, with those of EXIF below it, on its way into a TIFF or an EXIF block. It
 * is written in the host's byte order. */
#ifndef CODEC_METADATA_IFD_DRAFT_H
#define CODEC_METADATA_IFD_DRAFT_H

#include "codec/metadata/ifd.h"
#include "codec/stream.h"

/* Starts zeroed. A want of memory is remembered, and fails the writing. */
struct ifd_draft {
    struct byte_list fields, values;
    bool lacks_memory;
    bool is_incomplete; /* something to be copied was damaged, or there was too much */
};

void ifd_draft_free(struct ifd_draft *draft);

/* Counts the fields of all its directories. */
int ifd_draft_count(const struct ifd_draft *draft);

/* These add to the main directory, unless it has the tag already. A text gains its terminator. */
void ifd_draft_add(struct ifd_draft *draft, int tag, enum ifd_type type, size_t count,
                   const void *values);
void ifd_draft_add_number(struct ifd_draft *draft, int tag, uint32_t number);
void ifd_draft_add_fraction(struct ifd_draft *draft, int tag, double number);
void ifd_draft_add_text(struct ifd_draft *draft, int tag, struct bytes text);
bool ifd_draft_has(const struct ifd_draft *draft, int tag);
bool ifd_draft_copy(struct ifd_draft *draft, const struct ifd *ifd, const struct ifd_entry *entry,
                    struct gpufilter_error *error);

/* Copies the EXIF, GPS and interoperability directories that `ifd` leads to. */
bool ifd_draft_copy_below(struct ifd_draft *draft, const struct ifd *ifd,
                          struct gpufilter_error *error);

/* `pointer` is the tag that leads to the directory, or 0 for the first. */
typedef bool tag_choice(int pointer, int tag);
tag_choice any_tag;

/* Copies the tags that are wanted from those and the first directory of a TIFF or EXIF block. */
bool ifd_draft_copy_block(struct ifd_draft *draft, struct bytes block, tag_choice *wants,
                          struct gpufilter_error *error);

/* Ends the draft, and writes the values that no entry could hold, so that they take no more memory.
 * The sink is at `offset`, which is even, and is moved on. */
bool ifd_draft_write_values(struct ifd_draft *draft, struct sink sink, uint64_t *offset,
                            struct gpufilter_error *error);

/* After that: the directories, the main one first. Unless `is_last`, it links to their end. */
uint64_t ifd_draft_directories_size(const struct ifd_draft *draft, bool is_bigtiff);
bool ifd_draft_write_directories(const struct ifd_draft *draft, bool is_bigtiff, bool is_last,
                                 struct sink sink, uint64_t *offset, struct gpufilter_error *error);

/* The first bytes of a file. A classic TIFF's last 8 are padding. */
enum { IFD_HEADER_BYTES = 16 };
void ifd_draft_make_header(uint8_t header[IFD_HEADER_BYTES], bool is_bigtiff,
                           uint64_t first_directory);

/* All of that, as a block of its own. `block` is empty at first. */
bool ifd_draft_write_block(struct ifd_draft *draft, struct byte_list *block,
                           struct gpufilter_error *error);

#endif
