#include "io/tar.h"

#include "base/common.h"
#include "codec/loader.h"
#include "io/gunzip.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
#define ARCHIVE_FUNCTIONS(F) \
    F(archive_entry_copy_hardlink) F(archive_entry_copy_pathname) F(archive_entry_copy_symlink) \
    F(archive_entry_filetype) F(archive_entry_free) F(archive_entry_hardlink) F(archive_entry_new) \
    F(archive_entry_pathname) F(archive_entry_set_size) F(archive_entry_size) \
    F(archive_entry_symlink) F(archive_errno) F(archive_error_string) F(archive_filter_bytes) \
    F(archive_read_data) F(archive_read_free) F(archive_read_header_position) F(archive_read_new) \
    F(archive_read_next_header2) F(archive_read_open) F(archive_read_set_options) \
    F(archive_read_support_format_tar) F(archive_write_add_filter_gzip) F(archive_write_close) \
    F(archive_write_data) F(archive_write_free) F(archive_write_header) F(archive_write_new) \
    F(archive_write_open) F(archive_write_set_bytes_in_last_block) \
    F(archive_write_set_bytes_per_block) F(archive_write_set_format_gnutar) \
    F(archive_write_set_options)
/* clang-format on */

static struct {
    FUNCTION_POINTERS(ARCHIVE_FUNCTIONS)
} libarchive;

static struct shared_library library = {ARCHIVE_SONAME, FUNCTION_NAMES(ARCHIVE_FUNCTIONS),
                                        &libarchive, .is_loaded = false};

/* One of libarchive's, and the failure of ours that it has met, if any. */
struct handle {
    struct archive *archive;
    bool has_failed;
    struct gpufilter_error failure;
};

static bool explain(const struct handle *handle, const char *what, struct gpufilter_error *error)
{
    if (handle->has_failed) {
        *error = handle->failure;
        return false;
    }
    if (!handle->archive || libarchive.archive_errno(handle->archive) == ENOMEM)
        return FAIL_NO_MEMORY(error);
    const char *text = libarchive.archive_error_string(handle->archive);
    return FAIL(error, GPUFILTER_FAILED, "%s (%s)", what,
                text ? text : "libarchive gives no cause");
}

static void find_names(struct tar_member *member)
{
    struct archive_entry *header = member->header;
    const char *hard = libarchive.archive_entry_hardlink(header);
    member->name = libarchive.archive_entry_pathname(header);
    member->name = member->name ? member->name : "";
    member->target = hard ? hard : libarchive.archive_entry_symlink(header);
    member->kind = hard                                                    ? MEMBER_HARD_LINK
                   : member->target                                        ? MEMBER_SYMBOLIC_LINK
                   : libarchive.archive_entry_filetype(header) == AE_IFREG ? MEMBER_FILE
                                                                           : MEMBER_OTHER;
}

void tar_member_rename(struct tar_member *member, const char *name, const char *target)
{
    libarchive.archive_entry_copy_pathname(member->header, name);
    if (member->kind == MEMBER_HARD_LINK)
        libarchive.archive_entry_copy_hardlink(member->header, target);
    else if (member->kind == MEMBER_SYMBOLIC_LINK)
        libarchive.archive_entry_copy_symlink(member->header, target);
    find_names(member);
}

void tar_member_free(struct tar_member *member)
{
    if (member->header)
        libarchive.archive_entry_free(member->header);
    free(member->data.data);
}

struct tar_reader {
    struct handle handle;
    struct gunzip input;
    bool has_ended;
};

static bool explain_damage(const struct tar_reader *reader, struct gpufilter_error *error)
{
    return reader->has_ended && !reader->handle.has_failed
               ? FAIL_TRUNCATED(error)
               : explain(&reader->handle, "the archive is damaged", error);
}

static la_ssize_t give_bytes(struct archive *archive, void *context, const void **data)
{
    (void)archive;
    struct tar_reader *reader = context;
    struct bytes bytes = {0};
    reader->handle.has_failed |= !gunzip_next(&reader->input, &bytes, &reader->handle.failure);
    *data = bytes.data;
    reader->has_ended = bytes.size == 0;
    return reader->handle.has_failed ? -1 : (la_ssize_t)bytes.size;
}

static bool open_reader(struct tar_reader *reader, struct gpufilter_error *error)
{
    struct archive *archive = reader->handle.archive = libarchive.archive_read_new();
    return (archive && libarchive.archive_read_support_format_tar(archive) == ARCHIVE_OK &&
            libarchive.archive_read_set_options(archive, "read_concatenated_archives") ==
                ARCHIVE_OK &&
            libarchive.archive_read_open(archive, reader, NULL, give_bytes, NULL) == ARCHIVE_OK) ||
           explain(&reader->handle, "not a tar archive, plain or gzipped", error);
}

struct tar_reader *tar_reader_open(struct source *source, struct gpufilter_error *error)
{
    struct tar_reader *reader = calloc(1, sizeof *reader);
    if ((reader || FAIL_NO_MEMORY(error)) && shared_library_load(&library, error) &&
        gunzip_init(&reader->input, source, error) && open_reader(reader, error))
        return reader;
    tar_reader_free(reader);
    return NULL;
}

bool tar_reader_is_gzipped(const struct tar_reader *reader)
{
    return reader->input.inflated;
}

int64_t tar_reader_position(const struct tar_reader *reader)
{
    return reader->input.position;
}

static bool read_data(struct tar_reader *reader, struct tar_member *member,
                      struct gpufilter_error *error)
{
    int64_t size = libarchive.archive_entry_size(member->header);
    if (size < 0 || size > MAX_MEMBER_BYTES)
        return FAIL(error, GPUFILTER_FAILED,
                    "a member has %" PRId64 " bytes, and the limit is %d MiB: %s", size,
                    MAX_MEMBER_BYTES >> 20, member->name);
    member->data = (struct byte_list){malloc(size + 1), size, size};
    if (!member->data.data)
        return FAIL_NO_MEMORY(error);
    la_ssize_t got = 1;
    int64_t done = 0;
    for (; got > 0; done += MAX(got, 0))
        got = libarchive.archive_read_data(reader->handle.archive, member->data.data + done,
                                           size + 1 - done);
    if (got == 0 && done < size) /* a hole ends a sparse file */
        memset(member->data.data + done, 0, size - done);
    return got == 0 || explain_damage(reader, error);
}

/* In the "C" locale libarchive warns of a name beyond ASCII, and keeps its bytes. In any other it
 * would join letters with their accents. */
static int read_header(struct archive *archive, struct archive_entry *header)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), former = uselocale(plain);
    int status = libarchive.archive_read_next_header2(archive, header);
    uselocale(former);
    if (plain)
        freelocale(plain);
    return status == ARCHIVE_WARN && libarchive.archive_errno(archive) == EILSEQ ? ARCHIVE_OK
                                                                                 : status;
}

bool tar_read(struct tar_reader *reader, struct tar_member *member, struct gpufilter_error *error)
{
    struct archive *archive = reader->handle.archive;
    member->header = libarchive.archive_entry_new();
    if (!member->header)
        return FAIL_NO_MEMORY(error);
    int status = read_header(archive, member->header);
    if (status == ARCHIVE_EOF) {
        libarchive.archive_entry_free(member->header);
        member->header = NULL;
        /* libarchive does not mind if the zeros that end an archive are missing. */
        bool has_end = libarchive.archive_filter_bytes(archive, 0) >
                       libarchive.archive_read_header_position(archive);
        return (has_end && !reader->handle.has_failed) || explain_damage(reader, error);
    }
    if (status != ARCHIVE_OK)
        return explain_damage(reader, error);
    find_names(member);
    return read_data(reader, member, error);
}

void tar_reader_free(struct tar_reader *reader)
{
    if (!reader)
        return;
    if (reader->handle.archive)
        libarchive.archive_read_free(reader->handle.archive);
    gunzip_free(&reader->input);
    free(reader);
}

struct tar_writer {
    struct handle handle;
    struct sink sink;
};

static la_ssize_t take_bytes(struct archive *archive, void *context, const void *data, size_t size)
{
    (void)archive;
    struct tar_writer *writer = context;
    struct handle *handle = &writer->handle;
    handle->has_failed =
        handle->has_failed || !sink_write(writer->sink, data, size, &handle->failure);
    return handle->has_failed ? -1 : (la_ssize_t)size;
}

/* GNU's format holds a name of any length as the bytes that it is. Images hardly deflate, so
 * gzip gets its quickest level. */
static bool open_writer(struct tar_writer *writer, bool gzips)
{
    enum { WRITE_BYTES = 256 << 10 };
    struct archive *archive = writer->handle.archive = libarchive.archive_write_new();
    return archive && libarchive.archive_write_set_format_gnutar(archive) == ARCHIVE_OK &&
           (!gzips || (libarchive.archive_write_add_filter_gzip(archive) == ARCHIVE_OK &&
                       libarchive.archive_write_set_options(
                           archive, "gzip:!timestamp,gzip:compression-level=1") == ARCHIVE_OK)) &&
           libarchive.archive_write_set_bytes_per_block(archive, WRITE_BYTES) == ARCHIVE_OK &&
           libarchive.archive_write_set_bytes_in_last_block(archive, 1) == ARCHIVE_OK &&
           libarchive.archive_write_open(archive, writer, NULL, take_bytes, NULL) == ARCHIVE_OK;
}

struct tar_writer *tar_writer_open(struct sink sink, bool gzips, struct gpufilter_error *error)
{
    struct tar_writer *writer = calloc(1, sizeof *writer);
    if (writer)
        writer->sink = sink;
    if ((writer || FAIL_NO_MEMORY(error)) && shared_library_load(&library, error) &&
        (open_writer(writer, gzips) || explain(&writer->handle, "cannot begin the archive", error)))
        return writer;
    tar_writer_free(writer);
    return NULL;
}

bool tar_write(struct tar_writer *writer, struct tar_member *member, struct gpufilter_error *error)
{
    struct archive *archive = writer->handle.archive;
    la_ssize_t size = member->kind == MEMBER_FILE ? (la_ssize_t)member->data.size : 0;
    libarchive.archive_entry_set_size(member->header, size);
    return (libarchive.archive_write_header(archive, member->header) == ARCHIVE_OK &&
            (size == 0 ||
             libarchive.archive_write_data(archive, member->data.data, size) == size)) ||
           explain(&writer->handle, "cannot write a member", error);
}

bool tar_writer_finish(struct tar_writer *writer, struct gpufilter_error *error)
{
    return (libarchive.archive_write_close(writer->handle.archive) == ARCHIVE_OK &&
            !writer->handle.has_failed) ||
           explain(&writer->handle, "cannot end the archive", error);
}

void tar_writer_free(struct tar_writer *writer)
{
    if (!writer)
        return;
    writer->handle.has_failed = true;
    if (writer->handle.archive)
        libarchive.archive_write_free(writer->handle.archive);
    free(writer);
}
