#include "codec/tiff/fax.h"

#include <string.h>

/* The rows that a strile may lack behind the one in which its data ends. */
enum { MAX_MISSING_ROWS = 2 };

/* A fax machine asks for a page again well before one row in so many is bad. */
enum { ROWS_PER_BAD_ROW = 4 };

/* libtiff does not say where it has stopped, but leaves the later rows as they were. */
enum { UNWRITTEN = 0xa7 };

bool tiff_page_is_fax(const struct tiff_page *page)
{
    return page->compression == COMPRESSION_CCITTRLE ||
           page->compression == COMPRESSION_CCITTRLEW ||
           page->compression == COMPRESSION_CCITTFAX3 || page->compression == COMPRESSION_CCITTFAX4;
}

static int count_unwritten_rows(const uint8_t *data, size_t row_bytes, int rows)
{
    size_t size = row_bytes * rows, end = size;
    while (end > 0 && data[end - 1] == UNWRITTEN)
        end--;
    return (int)((size - end) / row_bytes);
}

static bool allows_uncompressed_rows(TIFF *tiff, const struct tiff_page *page)
{
    uint32_t options = 0;
    if (page->compression == COMPRESSION_CCITTFAX3)
        libtiff.TIFFGetField(tiff, TIFFTAG_GROUP3OPTIONS, &options);
    else if (page->compression == COMPRESSION_CCITTFAX4)
        libtiff.TIFFGetField(tiff, TIFFTAG_GROUP4OPTIONS, &options);
    return options & GROUP3OPT_UNCOMPRESSED; /* Group 4's has the same value */
}

bool fax_decode(struct tiff_handle *handle, const struct tiff_page *page, uint32_t strile,
                uint8_t *data, int rows, int64_t *made_up, struct gpufilter_error *error)
{
    /* This also rules out subsampled rows, of which a strile holds fewer. */
    if (page->bits != 1)
        return FAIL(error, GPUFILTER_FAILED, "corrupt TIFF: a fax has samples of %d bits",
                    page->bits);
    size_t row_bytes = tiff_page_row_bytes(page), size = row_bytes * rows;
    memset(data, UNWRITTEN, size);
    handle->fax = (struct fax_faults){0};
    bool is_decoded = tiff_handle_decode(handle, strile, data, size);
    if (!tiff_handle_check(handle, is_decoded || handle->fax.bad_rows > 0, error))
        return false;
    if (handle->fax.bad_rows == 0)
        return true;
    if (handle->fax.has_uncompressed_row && allows_uncompressed_rows(handle->tiff, page))
        return FAIL(error, GPUFILTER_FAILED, "a fax with uncompressed rows cannot be read");
    if (handle->fax.has_restarted && handle->fax.last_bad_row < rows) {
        size_t end = handle->fax.last_bad_row * row_bytes;
        memset(data + end, UNWRITTEN, size - end);
        memset(data + end, 0, row_bytes);
    }
    int missing = count_unwritten_rows(data, row_bytes, rows);
    if (missing > MAX_MISSING_ROWS)
        return FAIL(error, GPUFILTER_FAILED, "truncated or corrupt TIFF: the fax lacks %d rows",
                    missing);
    memset(data + size - missing * row_bytes, 0, missing * row_bytes);
    *made_up += handle->fax.bad_rows + missing;
    int64_t stored_rows = (int64_t)page->height * DIVIDE_UP(page->width, page->strile_width);
    return *made_up <= MAX(stored_rows / ROWS_PER_BAD_ROW, MAX_MISSING_ROWS) ||
           FAIL(error, GPUFILTER_FAILED, "corrupt TIFF: too many rows of the fax are damaged");
}
