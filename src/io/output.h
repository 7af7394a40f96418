/* An output that appears whole or not at all. Devices, FIFOs and descriptors are written directly,
 * and nothing is buffered. */
#ifndef IO_OUTPUT_H
#define IO_OUTPUT_H

#include "base/diagnostics.h"

#include <stddef.h>
#include <sys/stat.h>

struct output;

/* Refuses a terminal. */
struct output *output_open(const char *path, struct gpufilter_error *error);

/* Whether `file` is the regular file that is there now, by whichever of its names. */
bool output_is_file(const struct output *output, const struct stat *file);

/* Whether bytes take effect as they are written, rather than at output_commit(). */
bool output_is_direct(const struct output *output);

/* Whether a write may wait for another process to read. */
bool output_may_block(const struct output *output);

bool output_write(struct output *output, const void *data, size_t size,
                  struct gpufilter_error *error);

enum commit_result { COMMIT_DONE, COMMIT_FAILED, COMMIT_NAME_TAKEN };

/* Puts the file in its place, or with `no_clobber` gives way to one that has appeared there. */
enum commit_result output_commit(struct output *output, bool no_clobber,
                                 struct gpufilter_error *error);

/* Discards an output that was not committed. */
void output_free(struct output *output);

#endif
