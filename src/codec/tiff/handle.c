#include "codec/tiff/handle.h"

#include "base/common.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct libtiff libtiff;

static struct shared_library library = {TIFF_SONAME, FUNCTION_NAMES(LIBTIFF_FUNCTIONS), &libtiff,
                                        .is_loaded = false};

#define SAYS(message, ...) says_any(message, (const char *const[]){__VA_ARGS__, NULL})

static bool says_any(const char *message, const char *const *phrases)
{
    while (*phrases && !strcasestr(message, *phrases))
        phrases++;
    return *phrases != NULL;
}

/* libtiff only warns of most damage to compressed data. These tell of none. */
static bool is_harmless(const char *message, bool is_error)
{
    /* Where the tag for subsampling and the JPEG data differ, the second holds. */
    return SAYS(message, "Limiting to") /* of a byte count that overshoots */ ||
           (!is_error &&
            SAYS(message, "Old-style LZW codes", "old-style JPEG compression", "Subsampling"));
}

static bool tells_of_missing_feature(const char *message)
{
    return SAYS(message, "not supported", "unsupported", "not implemented", "not configured",
                "can't handle", "handle different values", "Unknown marker type",
                "unexpected number of bits");
}

/* One row may bring several messages. Where Group 3 ends early, libtiff 4.7.1 takes it for data
 * without EOLs, and fills the remaining rows by decoding it again as that. */
static bool note_fax_fault(struct fax_faults *fax, const char *message)
{
    static const char place[] = " at line ";
    const char *row_text = strstr(message, place);
    if (row_text && fax->has_restarted)
        return true;
    if (!row_text || !SAYS(message, "Bad code word", "Premature EO", "Line length mismatch",
                           "Uncompressed data", "without EOL"))
        return false;
    long row = strtol(row_text + strlen(place), NULL, 10);
    fax->bad_rows += fax->bad_rows == 0 || row != fax->last_bad_row;
    fax->last_bad_row = row;
    fax->has_uncompressed_row |= SAYS(message, "Uncompressed data");
    fax->has_restarted = SAYS(message, "without EOL");
    return true;
}

static void note_system_failure(struct tiff_handle *handle, const struct gpufilter_error *failure)
{
    handle->has_complaint = handle->has_system_failure = true;
    handle->complaint = *failure;
}

static void note_shortage(struct tiff_handle *handle)
{
    handle->has_complaint = handle->has_system_failure = true;
    (void)FAIL_NO_MEMORY(&handle->complaint);
}

/* Keeps the first complaint. A want of memory takes both a text and errno to tell it: libtiff says
 * the same of absurd sizes, and malloc() may set errno where it succeeds. */
static void note(struct tiff_handle *handle, bool is_error, const char *message, int number)
{
    if (number == ENOMEM && SAYS(message, "memory", "no space", "alloc")) {
        note_shortage(handle);
        return;
    }
    if (handle->has_complaint || (!is_error && !handle->tiff) || is_harmless(message, is_error) ||
        note_fax_fault(&handle->fax, message))
        return;
    handle->has_complaint = true;
    (void)FAIL(&handle->complaint, GPUFILTER_FAILED, "%s TIFF: %s",
               tells_of_missing_feature(message) ? "libtiff cannot read this kind of" : "corrupt",
               message);
}

__attribute__((format(printf, 3, 0))) static int receive(void *handle, bool is_error,
                                                         const char *format, va_list arguments)
{
    int number = errno;
    char message[160];
    vsnprintf(message, sizeof message, format, arguments);
    message[strcspn(message, "\n")] = '\0';
    note(handle, is_error, message + strspn(message, ": "), number); /* the file has no name */
    return true;
}

__attribute__((format(printf, 4, 0))) static int
receive_error(TIFF *tiff, void *handle, const char *module, const char *format, va_list arguments)
{
    (void)tiff, (void)module;
    return receive(handle, true, format, arguments);
}

__attribute__((format(printf, 4, 0))) static int
receive_warning(TIFF *tiff, void *handle, const char *module, const char *format, va_list arguments)
{
    (void)tiff, (void)module;
    return receive(handle, false, format, arguments);
}

static toff_t file_size(thandle_t context)
{
    const struct tiff_handle *handle = context;
    return handle->input ? handle->input->size : handle->position;
}

static tmsize_t read_bytes(thandle_t context, void *data, tmsize_t wanted)
{
    struct tiff_handle *handle = context;
    uint64_t end = file_size(handle);
    size_t size = MIN((uint64_t)wanted, end - MIN(handle->position, end));
    struct gpufilter_error error;
    if (size > 0 && !store_read(handle->input, handle->position, data, size, &error)) {
        note_system_failure(handle, &error);
        return -1;
    }
    handle->position += size;
    return (tmsize_t)size;
}

static tmsize_t write_bytes(thandle_t context, void *data, tmsize_t size)
{
    struct tiff_handle *handle = context;
    struct gpufilter_error error;
    if (handle->output && !byte_list_append(handle->output, (struct bytes){data, size}, &error)) {
        note_system_failure(handle, &error);
        return -1;
    }
    handle->position += size;
    return size;
}

static toff_t seek(thandle_t context, toff_t offset, int origin)
{
    struct tiff_handle *handle = context;
    offset += origin == SEEK_END ? file_size(handle) : origin == SEEK_CUR ? handle->position : 0;
    return handle->position = offset;
}

static int close_file(thandle_t context)
{
    (void)context;
    return 0;
}

/* NULL after a complaint. */
static TIFF *open_file(struct tiff_handle *handle, const char *mode)
{
    struct gpufilter_error error;
    bool is_loaded = shared_library_load(&library, &error);
    TIFFOpenOptions *options = is_loaded ? libtiff.TIFFOpenOptionsAlloc() : NULL;
    if (is_loaded && !options)
        (void)FAIL_NO_MEMORY(&error);
    if (!options) {
        note_system_failure(handle, &error);
        return NULL;
    }
    libtiff.TIFFOpenOptionsSetErrorHandlerExtR(options, receive_error, handle);
    libtiff.TIFFOpenOptionsSetWarningHandlerExtR(options, receive_warning, handle);
    errno = 0;
    TIFF *tiff = libtiff.TIFFClientOpenExt("", mode, handle, read_bytes, write_bytes, seek,
                                           close_file, file_size, NULL, NULL, options);
    libtiff.TIFFOpenOptionsFree(options);
    return tiff;
}

/* libtiff would fail a strile whose byte count runs past the end of the file, even if its data does
 * not. It has no call that sets the counts, but gives out its own list of them. */
static void clip_byte_counts(struct tiff_handle *handle)
{
    TIFF *tiff = handle->tiff;
    uint64_t *counts = NULL, end = handle->input->size;
    if (!libtiff.TIFFGetField(tiff, TIFFTAG_STRIPBYTECOUNTS, &counts) || !counts)
        return;
    for (uint32_t i = 0, count = tiff_handle_strile_count(handle); i < count; i++) {
        uint64_t offset = libtiff.TIFFGetStrileOffset(tiff, i);
        if (offset > 0 && offset < end && counts[i] > end - offset) {
            counts[i] = end - offset;
            handle->is_clipped = true;
        }
    }
}

uint32_t tiff_handle_strile_count(const struct tiff_handle *handle)
{
    TIFF *tiff = handle->tiff;
    return libtiff.TIFFIsTiled(tiff) ? libtiff.TIFFNumberOfTiles(tiff)
                                     : libtiff.TIFFNumberOfStrips(tiff);
}

bool tiff_handle_open_page(struct tiff_handle *handle, const struct store *input,
                           uint64_t directory, struct gpufilter_error *error)
{
    handle->input = input;
    TIFF *tiff = open_file(handle, "rhm"); /* no directory yet, and no mapping */
    bool is_open = tiff && libtiff.TIFFSetSubDirectory(tiff, directory);
    handle->tiff = tiff;
    if (is_open) {
        /* It has passed over any bad tag, as other programs will. */
        handle->has_complaint = handle->has_system_failure;
        clip_byte_counts(handle);
    }
    return tiff_handle_check(handle, is_open, error);
}

bool tiff_handle_open_output(struct tiff_handle *handle, struct byte_list *output,
                             struct gpufilter_error *error)
{
    handle->tiff = open_file(handle, "w");
    handle->output = output;
    return tiff_handle_check(handle, handle->tiff != NULL, error);
}

bool tiff_handle_decode(struct tiff_handle *handle, uint32_t strile, uint8_t *data, size_t size)
{
    errno = 0;
    return (libtiff.TIFFIsTiled(handle->tiff) ? libtiff.TIFFReadEncodedTile
                                              : libtiff.TIFFReadEncodedStrip)(
               handle->tiff, strile, data, (tmsize_t)size) == (tmsize_t)size;
}

bool tiff_handle_check(struct tiff_handle *handle, bool has_succeeded,
                       struct gpufilter_error *error)
{
    enum { STATE_BYTES = 1 << 20 }; /* about what a codec takes */
    if (!has_succeeded && !handle->has_complaint && shared_library_lacked_memory(STATE_BYTES))
        note_shortage(handle);
    else if (!has_succeeded)
        note(handle, true, "libtiff cannot decode it", 0);
    if (handle->has_complaint)
        *error = handle->complaint;
    return !handle->has_complaint;
}

void tiff_handle_close(struct tiff_handle *handle)
{
    handle->output = NULL;
    if (handle->tiff)
        libtiff.TIFFCleanup(handle->tiff);
    handle->tiff = NULL;
}
