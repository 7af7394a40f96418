/* Reads the image file directories of a TIFF or BigTIFF, wherever they lie in a store. */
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
    IFD_UNDEFINED = 7,
    IFD_SIGNED_RATIONAL = 10,
    IFD_POINTER = 13,
    IFD_LONG8 = 16,
    IFD_POINTER8 = 18,
    IFD_UTF8 = 129, /* EXIF's alone */
};

#define FAIL_TRUNCATED_TIFF(error) FAIL(error, GPUFILTER_FAILED, "the TIFF is truncated")

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* Bytes in one value, or 0 for an unknown type. */
int ifd_type_size(int type);

struct ifd_file {
    const struct store *store;
    bool big_endian, is_bigtiff;
    uint64_t first_directory;
};

/* The store begins with one of TIFF's signatures. */
bool ifd_file_open(struct ifd_file *file, const struct store *store, struct gpufilter_error *error);

struct ifd_entry {
    int tag, type;
    uint64_t count;
    uint64_t offset, size; /* of the values, which may lie past the end of the file */
    uint64_t number;       /* the first, if they are unsigned integers within the entry; else 0 */
};

/* Starts zeroed. */
struct ifd {
    const struct ifd_file *file;
    const struct ifd_entry *entries;
    int count;
    bool is_damaged; /* tells of a failure that it was the file's fault */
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

#endif
