/* libtiff, loaded on first use, and one of its handles with what it has complained of. */
#ifndef CODEC_TIFF_HANDLE_H
#define CODEC_TIFF_HANDLE_H

#include "codec/loader.h"
#include "codec/store.h"

#include <tiffio.h>

/* clang-format off */
#define LIBTIFF_FUNCTIONS(F) \
    F(TIFFCleanup) F(TIFFClientOpenExt) F(TIFFComputeStrip) F(TIFFComputeTile) F(TIFFFindCODEC) \
    F(TIFFGetField) F(TIFFGetFieldDefaulted) F(TIFFGetStrileByteCount) F(TIFFGetStrileOffset) \
    F(TIFFIsByteSwapped) F(TIFFIsCODECConfigured) F(TIFFIsTiled) F(TIFFNumberOfStrips) \
    F(TIFFNumberOfTiles) F(TIFFOpenOptionsAlloc) F(TIFFOpenOptionsFree) \
    F(TIFFOpenOptionsSetErrorHandlerExtR) F(TIFFOpenOptionsSetWarningHandlerExtR) \
    F(TIFFReadEncodedStrip) F(TIFFReadEncodedTile) F(TIFFReadScanline) F(TIFFReverseBits) \
    F(TIFFScanlineSize64) F(TIFFSetField) F(TIFFSetSubDirectory) F(TIFFSwabArrayOfShort) \
    F(TIFFWriteEncodedStrip) F(TIFFYCbCrToRGBInit) F(TIFFYCbCrtoRGB)
/* clang-format on */

/* Usable once a handle has been opened. */
extern struct libtiff {
    FUNCTION_POINTERS(LIBTIFF_FUNCTIONS)
} libtiff;

/* What libtiff has said of the rows of a fax, which is not counted as a complaint. */
struct fax_faults {
    int bad_rows;
    long last_bad_row;
    bool has_uncompressed_row; /* or damage that looks like one */
    bool has_restarted;        /* so the rows from last_bad_row on are not the picture's */
};

/* Starts zeroed, must not move, and needs closing even after a failure. */
struct tiff_handle {
    TIFF *tiff;
    const struct store *input;
    struct byte_list *output; /* once it is NULL, what is written is discarded */
    uint64_t position;
    bool has_complaint, has_system_failure; /* the second is of memory or reading */
    struct gpufilter_error complaint;
    struct fax_faults fax;
    bool is_clipped; /* a byte count ran past the end of the file, and now stops there */
};

bool tiff_handle_open_page(struct tiff_handle *handle, const struct store *input,
                           uint64_t directory, struct gpufilter_error *error);

uint32_t tiff_handle_strile_count(const struct tiff_handle *handle);

/* Whatever libtiff writes is appended to `output`. */
bool tiff_handle_open_output(struct tiff_handle *handle, struct byte_list *output,
                             struct gpufilter_error *error);

/* Decodes a whole strip or tile. The result is for tiff_handle_check(). */
bool tiff_handle_decode(struct tiff_handle *handle, uint32_t strile, uint8_t *data, size_t size);

/* After a call that decodes or encodes, before which errno was cleared: fails if that has, or if
 * libtiff has told of damage. */
bool tiff_handle_check(struct tiff_handle *handle, bool has_succeeded,
                       struct gpufilter_error *error);

void tiff_handle_close(struct tiff_handle *handle);

#endif
