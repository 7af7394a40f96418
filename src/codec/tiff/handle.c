#include "codec/tiff/handle.h"

#include "base/common.h"

#include <errno.h>
#include <string.h>

struct libtiff libtiff;

static struct shared_library library = {TIFF_SONAME, FUNCTION_NAMES(LIBTIFF_FUNCTIONS), &libtiff,
                                        .is_loaded = false};

/* libtiff only warns of most damage to compressed data. These warnings tell of none. */
static bool is_harmless(const char *message)
{
    static const char *const phrases[] = {
        "Old-style LZW codes",
        "old-style JPEG compression",
        "JPEG strip size exceeds expected dimensions",
        "encoded with progressive mode",
        "Subsampling", /* where the tag and the JPEG data differ, the second holds */
    };
    for (int i = 0; i < COUNT_OF(phrases); i++)
        if (strstr(message, phrases[i]))
            return true;
    return false;
}

static void note_system_failure(struct tiff_handle *handle, const struct gpufilter_error *failure)
{
    handle->has_complaint = handle->has_system_failure = true;
    handle->complaint = *failure;
}

/* Keeps the first complaint. Its texts do not tell reliably of a want of memory, but errno does. */
static void note(struct tiff_handle *handle, bool is_error, const char *message, int number)
{
    if (number == ENOMEM) {
        handle->has_complaint = handle->has_system_failure = true;
        (void)FAIL_NO_MEMORY(&handle->complaint);
    } else if (!handle->has_complaint && (is_error || (handle->tiff && !is_harmless(message)))) {
        handle->has_complaint = true;
        (void)FAIL(&handle->complaint, GPUFILTER_FAILED, "corrupt TIFF: %s", message);
    }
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

bool tiff_handle_open_page(struct tiff_handle *handle, const struct store *input,
                           uint64_t directory, struct gpufilter_error *error)
{
    handle->input = input;
    TIFF *tiff = open_file(handle, "rhm"); /* no directory yet, and no mapping */
    bool is_open = tiff && libtiff.TIFFSetSubDirectory(tiff, directory);
    handle->tiff = tiff;
    if (is_open) /* it has passed over any bad tag, as other programs will */
        handle->has_complaint = handle->has_system_failure;
    return tiff_handle_check(handle, is_open, error);
}

bool tiff_handle_open_output(struct tiff_handle *handle, struct byte_list *output,
                             struct gpufilter_error *error)
{
    handle->tiff = open_file(handle, "w");
    handle->output = output;
    return tiff_handle_check(handle, handle->tiff != NULL, error);
}

bool tiff_handle_check(struct tiff_handle *handle, bool has_succeeded,
                       struct gpufilter_error *error)
{
    if (!has_succeeded)
        note(handle, true, "libtiff cannot decode it", errno);
    if (handle->has_complaint)
        *error = handle->complaint;
    errno = 0;
    return !handle->has_complaint;
}

void tiff_handle_close(struct tiff_handle *handle)
{
    handle->output = NULL;
    if (handle->tiff)
        libtiff.TIFFCleanup(handle->tiff);
    handle->tiff = NULL;
}
