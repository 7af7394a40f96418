/* The TIFF directories in which EXIF and the index of a multi-picture JPEG are written, for
 * looking at and patching where they lie in memory. */
#ifndef CODEC_METADATA_TIFF_H
#define CODEC_METADATA_TIFF_H

#include "codec/bytes.h"

enum { TIFF_HEADER_BYTES = 8, TIFF_ENTRY_BYTES = 12, TIFF_INLINE_BYTES = 4 };
enum { TIFF_ASCII = 2, TIFF_SHORT = 3, TIFF_LONG = 4, TIFF_RATIONAL = 5, TIFF_DIRECTORY = 13 };
enum {
    TIFF_TAG_ORIENTATION = 0x0112,
    TIFF_TAG_X_RESOLUTION = 0x011a,
    TIFF_TAG_Y_RESOLUTION = 0x011b,
    TIFF_TAG_RESOLUTION_UNIT = 0x0128,
    /* These point to directories. */
    TIFF_TAG_EXIF = 0x8769,
    TIFF_TAG_GPS = 0x8825,
    TIFF_TAG_INTEROPERABILITY = 0xa005,
};
enum { TIFF_NO_UNIT = 1, TIFF_INCH = 2 /* the default */, TIFF_CENTIMETRE = 3 };

struct tiff {
    struct bytes bytes;
    bool big_endian;
    uint32_t first_directory;
};

struct tiff_entry {
    const uint8_t *raw; /* its TIFF_ENTRY_BYTES in the directory */
    int tag, type;
    struct bytes value;
};

/* False if `bytes` have no TIFF header. */
bool tiff_open(struct tiff *tiff, struct bytes bytes);

/* A number of 1 to 4 bytes, in the file's byte order. */
uint32_t tiff_number(const struct tiff *tiff, const uint8_t *data, int size);
void tiff_set_number(const struct tiff *tiff, uint8_t *data, int size, uint32_t value);

/* Of the directory at an offset, counting only entries that lie inside the file. */
int tiff_entry_count(const struct tiff *tiff, uint32_t directory);

/* False if the entry's type is unknown, or its value lies outside the file. */
bool tiff_entry(const struct tiff *tiff, uint32_t directory, int index, struct tiff_entry *entry);

/* Looks in the first directory. */
bool tiff_find(const struct tiff *tiff, int tag, struct tiff_entry *entry);

#endif
