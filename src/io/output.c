#include "io/output.h"

#include "base/common.h"
#include "codec/store.h"
#include "io/attributes.h"
#include "io/backup.h"
#include "io/identity.h"
#include "io/pipe.h"
#include "io/temporary.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A file that must be synced goes to the disk in steps of this size, while the rest is computed. */
enum { WRITEBACK_BYTES = 512 << 10 };

struct output {
    const char *path; /* NULL for one in memory */
    struct byte_list bytes;
    int descriptor;
    bool direct, is_new;
    bool exists; /* and is described by `old` */
    struct stat old;
    struct attributes attributes;
    char unnamed_path[32]; /* under /proc, if the file was made without a name */
    struct temporary temporary;
    off_t written, written_back;
    bool withholds; /* a direct output's bytes, until its start is known */
    struct store withheld;
    bool is_marked;
    struct digest digest; /* only then */
    struct location location;
};

static bool fail_to(const char *action, struct gpufilter_error *error)
{
    return FAIL_SYSTEM(error, errno, "cannot %s: ", action);
}

/* Shares the descriptor's offset, as `>>` needs. One that closes on exec was not inherited: it is
 * some file of our own. */
static int share_descriptor(int descriptor)
{
    if (fcntl(descriptor, F_GETFD) == 0)
        return fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    errno = EBADF;
    return -1;
}

static bool open_directly(struct output *output, const char *path, struct gpufilter_error *error)
{
    int shared = output->location.descriptor;
    output->direct = output->exists = true;
    output->descriptor =
        shared >= 0 ? share_descriptor(shared) : open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    if (output->descriptor < 0 || fstat(output->descriptor, &output->old) < 0)
        return fail_to("write", error);
    if (isatty(output->descriptor))
        return FAIL(error, GPUFILTER_FAILED,
                    "will not write an image to a terminal; redirect it, or name a file");
    enlarge_pipe(output->descriptor);
    return true;
}

/* A file without a name leaves nothing behind even after SIGKILL, but needs a file system that has
 * them, and /proc to name it later. */
static bool create_unnamed(struct output *output, mode_t mode)
{
    int descriptor = openat(output->location.folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (descriptor < 0)
        return false;
    snprintf(output->unnamed_path, sizeof output->unnamed_path, "/proc/self/fd/%d", descriptor);
    static atomic_bool has_proc;
    if (!has_proc)
        has_proc = access(output->unnamed_path, F_OK) == 0;
    if (!has_proc) {
        output->unnamed_path[0] = '\0';
        close(descriptor);
        return false;
    }
    output->descriptor = descriptor;
    return true;
}

/* Of the regular file that is there. */
static bool inherit_attributes(struct output *output, struct gpufilter_error *error)
{
    return attributes_copy(&output->attributes, output->descriptor, output->path, &output->old) ||
           fail_to("keep its permissions", error);
}

static bool check_writable(const char *path, struct gpufilter_error *error)
{
    if (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0)
        return true;
    return errno == EACCES ? FAIL_SYSTEM_AS(error, EACCES, "cannot replace a read-only file")
                           : fail_to("write", error);
}

static bool open_beside(struct output *output, const char *path, struct gpufilter_error *error)
{
    if (output->exists && !check_writable(path, error))
        return false;
    mode_t mode = output->exists ? 0600 : 0666;
    if (!create_unnamed(output, mode))
        output->descriptor = temporary_create(&output->temporary, output->location.folder, mode);
    if (output->descriptor < 0)
        return fail_to("create a file in its folder", error);
    return !output->exists || inherit_attributes(output, error);
}

static bool open_descriptor(struct output *output, const char *path, struct gpufilter_error *error)
{
    if (output->location.descriptor >= 0)
        return open_directly(output, path, error);
    if (output->is_new)
        return open_beside(output, path, error);
    /* By the path as given, so that the system's rules for following links apply. */
    output->exists = stat(path, &output->old) == 0;
    if (!output->exists && (errno != ENOENT || output->location.name[0] == '\0'))
        return fail_to("write", error);
    if (output->exists && !S_ISREG(output->old.st_mode))
        return open_directly(output, path, error);
    return open_beside(output, path, error);
}

struct output *output_open_bytes(struct gpufilter_error *error)
{
    struct output *output = calloc(1, sizeof *output);
    if (output)
        output->descriptor = output->location.folder = -1;
    else
        (void)FAIL_NO_MEMORY(error);
    return output;
}

struct byte_list *output_bytes(struct output *output)
{
    return &output->bytes;
}

int64_t output_size(const struct output *output)
{
    return output->path ? output->written : (int64_t)output->bytes.size;
}

struct output *output_open(const char *path, bool is_new, struct gpufilter_error *error)
{
    struct output *output = output_open_bytes(error);
    if (!output)
        return NULL;
    output->path = path;
    output->is_new = is_new;
    if (location_find(&output->location, path, !is_new, error) &&
        open_descriptor(output, path, error))
        return output;
    output_free(output);
    return NULL;
}

bool output_is_file(const struct output *output, const struct stat *file)
{
    return output->exists && S_ISREG(file->st_mode) && file->st_dev == output->old.st_dev &&
           file->st_ino == output->old.st_ino;
}

bool output_is_direct(const struct output *output)
{
    return output->direct;
}

bool output_may_block(const struct output *output)
{
    return output->direct && !output->withholds &&
           (S_ISFIFO(output->old.st_mode) || S_ISSOCK(output->old.st_mode));
}

void output_plan_mark(struct output *output)
{
    output->is_marked = !output->direct;
}

bool output_write(struct output *output, const void *data, size_t size,
                  struct gpufilter_error *error)
{
    if (!output->path)
        return byte_list_append(&output->bytes, (struct bytes){data, size}, error);
    if (output->withholds)
        return store_append(&output->withheld, (struct bytes){data, size}, error);
    for (size_t done = 0; done < size;) {
        ssize_t count = write(output->descriptor, (const char *)data + done, size - done);
        if (count >= 0)
            done += count;
        else if (errno == EAGAIN) /* another process made the pipe non-blocking */
            poll(&(struct pollfd){.fd = output->descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return fail_to("write", error);
    }
    output->written += size;
    if (output->is_marked)
        digest_add(&output->digest, (struct bytes){data, size});
    /* Whole steps only, since a page that is on its way may hold up the next write to it. */
    off_t ready = (output->written - output->written_back) / WRITEBACK_BYTES * WRITEBACK_BYTES;
    if (output->exists && !output->direct && ready > 0) {
        sync_file_range(output->descriptor, output->written_back, ready, SYNC_FILE_RANGE_WRITE);
        output->written_back += ready;
    }
    return true;
}

void output_defer_start(struct output *output)
{
    output->withholds = output->direct;
}

bool output_write_start(struct output *output, struct bytes start, struct gpufilter_error *error)
{
    if (!output->path) {
        memcpy(output->bytes.data, start.data, start.size);
        return true;
    }
    memcpy(output->digest.start, start.data, MIN(start.size, sizeof output->digest.start));
    if (!output->direct)
        return pwrite(output->descriptor, start.data, start.size, 0) == (ssize_t)start.size ||
               fail_to("write", error);
    output->withholds = false;
    bool ok = output_write(output, start.data, start.size, error);
    uint8_t piece[64 << 10];
    for (uint64_t at = start.size; ok && at < output->withheld.size; at += sizeof piece) {
        size_t size = MIN(sizeof piece, output->withheld.size - at);
        ok = store_read(&output->withheld, at, piece, size, error) &&
             output_write(output, piece, size, error);
    }
    return ok;
}

/* Network file systems report failed writes at close(), but an unnamed file must stay open. */
static bool close_a_copy(int descriptor)
{
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    return copy >= 0 && close(copy) == 0;
}

static bool take_free_name(struct output *output)
{
    const struct location *at = &output->location;
    if (output->temporary.named)
        return temporary_rename(&output->temporary, at->name, false) == 0;
    return linkat(AT_FDCWD, output->unnamed_path, at->folder, at->name, AT_SYMLINK_FOLLOW) == 0;
}

bool output_check_unwritten(struct ledger *ledger, const char *path, struct gpufilter_error *error)
{
    const char *written = ledger_find(ledger, path);
    return !written ||
           FAIL(error, GPUFILTER_FAILED,
                "not written; rename an input, since the file system takes this name for that of "
                "another output, %s",
                written);
}

static bool check_no_alias(const struct output *output, const struct commit *commit,
                           struct gpufilter_error *error)
{
    if (!output_check_unwritten(commit->ledger, output->path, error))
        return false;
    /* FUSE and CIFS may give each spelling an inode number of its own. */
    return !output->is_new || commit->no_clobber ||
           !location_is_spelt_otherwise(&output->location) ||
           FAIL(error, GPUFILTER_FAILED,
                "not written; rename an input, since the file system takes this name for that of "
                "a file that has just been written");
}

/* What has taken the name since it was last looked up is respected like an older file. */
static bool meet_newcomer(struct output *output, struct gpufilter_error *error)
{
    const struct location *at = &output->location;
    output->exists = fstatat(at->folder, at->name, &output->old, AT_SYMLINK_NOFOLLOW) == 0;
    if (!output->exists)
        return true;
    if (!S_ISREG(output->old.st_mode))
        return FAIL(error, GPUFILTER_FAILED,
                    "not written, since something other than a file took the name during the run");
    return check_writable(output->path, error) && inherit_attributes(output, error);
}

/* Each of the next three moves the file from its temporary name to one that is taken. */

static bool replace_any(struct output *output, struct gpufilter_error *error)
{
    return temporary_rename(&output->temporary, output->location.name, true) == 0 ||
           fail_to("replace it", error);
}

static bool replace_input(struct output *output, const struct stat *input,
                          struct gpufilter_error *error)
{
    const struct location *at = &output->location;
    struct stat now;
    if (fstatat(at->folder, at->name, &now, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? FAIL_INPUT_CHANGED(error, "removed")
                               : fail_to("replace it", error);
    if (!file_is_untouched(input, &now))
        return FAIL_INPUT_CHANGED(error, "changed");
    return temporary_supplant(&output->temporary, at->name, input) == 0 ||
           (errno == ESTALE ? FAIL_INPUT_CHANGED(error, "changed") : fail_to("replace it", error));
}

static bool replace_with_backup(struct output *output, const struct warnings *warnings,
                                struct gpufilter_error *error)
{
    struct backup backup;
    if (!backup_make(&backup, &output->location))
        return fail_to("keep the picture that it would replace", error);
    if (!replace_any(output, error)) {
        backup_undo(&backup, &output->location);
        return false;
    }
    warnings_add(warnings,
                 "the two names look like a pattern's, so the picture that was here is kept as %s",
                 backup.name);
    return true;
}

static bool replace_file(struct output *output, const struct commit *commit,
                         struct gpufilter_error *error)
{
    if (!output->exists && !meet_newcomer(output, error))
        return false;
    if (output->exists && !attributes_finish(&output->attributes, output->descriptor))
        return fail_to("keep its permissions", error);
    if (fsync(output->descriptor) < 0 && errno != EINVAL)
        return fail_to("write", error);
    if (!output->temporary.named &&
        temporary_link(&output->temporary, output->location.folder, output->unnamed_path) < 0)
        return fail_to("replace it", error);
    bool is_replaced =
        commit->input ? replace_input(output, commit->input, error)
        : commit->backs_up && output->exists && backup_is_needed(output->path, &output->digest)
            ? replace_with_backup(output, &commit->warnings, error)
            : replace_any(output, error);
    if (is_replaced)
        attributes_warn(&output->attributes, &commit->warnings);
    return is_replaced;
}

/* A replaced input keeps its earlier recipes, so that a series of batches can resume too. */
static bool write_mark(const struct output *output, const struct commit *commit,
                       struct gpufilter_error *error)
{
    struct mark mark = mark_for(&output->digest), old;
    if (commit->input && mark_find(&old, output->path)) {
        mark.recipe_count = old.recipe_count;
        memcpy(mark.recipes, old.recipes, sizeof mark.recipes);
    }
    if (commit->input)
        mark_add_recipe(&mark, commit->recipe);
    if (mark_write(&mark, output->descriptor))
        return true;
    if (commit->needs_mark)
        return fail_to("record that it is done, so it is not replaced", error);
    if (commit->input && errno != ENOTSUP)
        warnings_add(&commit->warnings, "cannot record that it is done: %s", strerror(errno));
    return true;
}

/* All that comes between the last write and the name. */
static bool finish_file(const struct output *output, const struct commit *commit,
                        struct gpufilter_error *error)
{
    if (!close_a_copy(output->descriptor))
        return fail_to("write", error);
    if (output->direct)
        return true;
    if (output->is_marked && !write_mark(output, commit, error))
        return false;
    if (commit->date && futimens(output->descriptor,
                                 (struct timespec[]){{.tv_nsec = UTIME_OMIT}, *commit->date}) < 0)
        warnings_add(&commit->warnings, "cannot set its date: %s", strerror(errno));
    struct stat file;
    if (fstat(output->descriptor, &file) < 0)
        return fail_to("write", error);
    ledger_add(commit->ledger, &file, output->path);
    return true;
}

enum commit_result output_commit(struct output *output, const struct commit *commit,
                                 struct gpufilter_error *error)
{
    if (!finish_file(output, commit, error))
        return COMMIT_FAILED;
    if (output->direct || (!output->exists && take_free_name(output)))
        return COMMIT_DONE;
    if (!output->exists && errno != EEXIST) {
        fail_to("create it", error);
        return COMMIT_FAILED;
    }
    if (!check_no_alias(output, commit, error))
        return COMMIT_FAILED;
    if (commit->no_clobber)
        return COMMIT_NAME_TAKEN;
    return replace_file(output, commit, error) ? COMMIT_DONE : COMMIT_FAILED;
}

void output_free(struct output *output)
{
    if (!output)
        return;
    if (output->descriptor >= 0)
        close(output->descriptor);
    temporary_remove(&output->temporary);
    store_free(&output->withheld);
    free(output->bytes.data);
    if (output->location.folder >= 0)
        close(output->location.folder);
    free(output);
}
