/* An output that appears whole or not at all. Devices, FIFOs and descriptors are written directly,
 * and nothing is buffered unless the start is deferred. */
#ifndef IO_OUTPUT_H
#define IO_OUTPUT_H

#include "codec/bytes.h"
#include "io/ledger.h"

#include <stddef.h>
#include <sys/stat.h>

struct output;

/* Refuses a terminal. `path` must last as long as the ledger that it is committed to.
 *
 * `is_new` says that nothing had the name when the run began. It is then not looked up again before
 * the commit: in a folder, each look-up of a missing name holds up the threads that add one. */
struct output *output_open(const char *path, bool is_new, struct gpufilter_error *error);

/* A file in memory, which needs no commit, and those bytes. */
struct output *output_open_bytes(struct gpufilter_error *error);
struct byte_list *output_bytes(struct output *output);

/* What has been written. */
int64_t output_size(const struct output *output);

/* Whether `file` is the regular file that is there now, by whichever of its names. */
bool output_is_file(const struct output *output, const struct stat *file);

/* Whether bytes take effect as they are written, rather than at output_commit(). */
bool output_is_direct(const struct output *output);

/* Whether a write may wait for another process to read. */
bool output_may_block(const struct output *output);

/* Before any write: a file is to get a mark, where its file system allows. */
void output_plan_mark(struct output *output);

bool output_write(struct output *output, const void *data, size_t size,
                  struct gpufilter_error *error);

/* For a file whose first bytes are known last. Call the first before any write; a direct output
 * then gets nothing until the second, which puts `start` in the place of those bytes. */
void output_defer_start(struct output *output);
bool output_write_start(struct output *output, struct bytes start, struct gpufilter_error *error);

/* Fails if `path` is another name for a file that the run has written, as where case is ignored. */
bool output_check_unwritten(struct ledger *ledger, const char *path, struct gpufilter_error *error);

struct commit {
    struct ledger *ledger;
    bool no_clobber; /* give way to a file that is there */
    /* These are for an output with a mark. */
    bool backs_up;            /* keep a file that is there, if backup_is_needed() */
    const struct stat *input; /* NULL unless that is what is there; it must not have changed */
    uint64_t recipe;          /* that replaces it */
    bool needs_mark;          /* fail rather than replace it without a record */

    const struct timespec *date; /* of modification, or NULL; not for a direct output */
    struct warnings warnings;
};

enum commit_result { COMMIT_DONE, COMMIT_FAILED, COMMIT_NAME_TAKEN };

/* Puts the file in its place, unless another of the run's outputs is there. */
enum commit_result output_commit(struct output *output, const struct commit *commit,
                                 struct gpufilter_error *error);

/* Discards an output that was not committed. */
void output_free(struct output *output);

#endif
