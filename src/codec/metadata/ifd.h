/* The parser of image file directories: those of a TIFF or BigTIFF, wherever they lie in a store,
 * and those of a block in memory, such as EXIF or the index of a multi-picture JPEG. */
#ifndef CODEC_METADATA_IFD_H
#define CODEC_METADATA_IFD_H

#include "base/buffer.h"
#include "codec/store.h"

enum ifd_type {
    IFD_BYTE = 1,
    IFD_ASCII = 2,
    IFD_SHORT = 3,
    IFD_LONG = 4,
    IFD_RATIONAL = 5,
    IFD_SIGNED_BYTE = 6,
    IFD_UNDEFINED = 7,
    IFD_SIGNED_SHORT = 8,
    IFD_SIGNED_LONG = 9,
    IFD_SIGNED_RATIONAL = 10,
    IFD_POINTER = 13,
    IFD_LONG8 = 16,
    IFD_SIGNED_LONG8 = 17,
    IFD_POINTER8 = 18,
    IFD_UTF8 = 129, /* EXIF's alone */
};

enum {
    TIFF_TAG_ORIENTATION = 0x0112,
    TIFF_TAG_X_RESOLUTION = 0x011a,
    TIFF_TAG_Y_RESOLUTION = 0x011b,
    TIFF_TAG_RESOLUTION_UNIT = 0x0128,
    TIFF_TAG_ARTIST = 0x013b,
    TIFF_TAG_COPYRIGHT = 0x8298,
    /* These point to directories. */
    TIFF_TAG_EXIF = 0x8769,
    TIFF_TAG_GPS = 0x8825,
    TIFF_TAG_INTEROPERABILITY = 0xa005,
};
enum { TIFF_NO_UNIT = 1, TIFF_INCH = 2 /* the default */, TIFF_CENTIMETRE = 3 };

/* In a classic TIFF. */
enum { TIFF_HEADER_BYTES = 8, TIFF_ENTRY_BYTES = 12, TIFF_INLINE_BYTES = 4 };

#define FAIL_TRUNCATED_TIFF(error) FAIL(error, GPUFILTER_FAILED, "the TIFF is truncated")

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* Bytes in one value, or 0 for an unknown type. */
int ifd_type_size(int type);

struct ifd_file {
    struct store store; /* a copy, which is not to be freed */
    bool big_endian, is_bigtiff;
    uint64_t first_directory;
};

/* The store begins with one of TIFF's signatures. */
bool ifd_file_open(struct ifd_file *file, const struct store *store, struct gpufilter_error *error);

/* A number of 1 to 8 bytes, in the file's byte order. */
uint64_t ifd_get(const struct ifd_file *file, const uint8_t *data, int size);
void ifd_set(const struct ifd_file *file, uint8_t *data, int size, uint64_t number);

struct ifd_entry {
    int tag, type;
    uint64_t count;
    uint64_t offset, size; /* of the values, which may lie past the end of the file */
    uint64_t number;       /* the first, if they are integers within the entry; never below 0 */
};

static inline bool ifd_holds_values(const struct ifd_file *file, const struct ifd_entry *entry)
{
    return store_holds(&file->store, entry->offset, entry->size);
}

/* The first of an entry's integers or fractions, or 0 if it has none or that is negative. It
 * fails only if a file cannot be read. */
bool ifd_read_value(const struct ifd_file *file, const struct ifd_entry *entry, double *value,
                    struct gpufilter_error *error);

/* Starts zeroed. */
struct ifd {
    const struct ifd_file *file;
    const struct ifd_entry *entries;
    int count;
    bool is_damaged; /* tells of a failure that it was the file's fault */
    bool lacks_link; /* the file ends inside it or before it; zeros complete `next` */
    uint64_t next;
    uint64_t end; /* of the directory and of those values that are in the file */
    struct buffer memory;
};

/* Replaces what `ifd` held. */
bool ifd_read(struct ifd *ifd, const struct ifd_file *file, uint64_t offset,
              struct gpufilter_error *error);
void ifd_free(struct ifd *ifd);

/* NULL, or 0, if there is no such tag. */
const struct ifd_entry *ifd_find(const struct ifd *ifd, int tag);
uint64_t ifd_number(const struct ifd *ifd, int tag);

/* Gives an entry's bytes as they are stored, or its numbers in the host's order, and a zero behind
 * them. Either fails past the limit on metadata. */
bool ifd_load_bytes(const struct ifd *ifd, const struct ifd_entry *entry, struct buffer *values,
                    struct gpufilter_error *error);
bool ifd_load_values(const struct ifd *ifd, const struct ifd_entry *entry, struct buffer *values,
                     struct gpufilter_error *error);

/* A block is a classic TIFF in memory. Its entries are parsed one at a time and where they lie, so
 * that nothing is allocated, and damage costs only the entries that it touches. */

/* False if `bytes` have no such header. */
bool ifd_block_open(struct ifd_file *block, struct bytes bytes);

/* Of the directory at an offset, counting only entries that lie inside the block. */
int ifd_block_count(const struct ifd_file *block, uint64_t directory);

static inline uint64_t ifd_block_entry_offset(uint64_t directory, int index)
{
    return directory + 2 + (uint64_t)index * TIFF_ENTRY_BYTES;
}

/* False if the entry's type is unknown, or its values lie outside the block. */
bool ifd_block_entry(const struct ifd_file *block, uint64_t directory, int index,
                     struct ifd_entry *entry);

/* Looks in the first directory. */
bool ifd_block_find(const struct ifd_file *block, int tag, struct ifd_entry *entry);

/* Makes the directory to which that tag points the first. */
bool ifd_block_descend(struct ifd_file *block, int tag);

/* Of an entry that has been found. */
static inline struct bytes ifd_block_values(const struct ifd_file *block,
                                            const struct ifd_entry *entry)
{
    return (struct bytes){block->store.memory + entry->offset, entry->size};
}

#endif
