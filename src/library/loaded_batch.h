/* One of a loader's batches: its memory, the jobs that fill it, and what the caller is given. */
#ifndef LIBRARY_LOADED_BATCH_H
#define LIBRARY_LOADED_BATCH_H

#include "library/handles.h"

/* What a loader's batches share. */
struct batch_plan {
    struct gpufilter_loading how;
    uint64_t epoch;
    struct pool *pool;
    bool on_gpu;        /* that is */
    int64_t usual_size; /* of a file */
    struct shape shape; /* of the items; 0 wide until a first batch has been measured */
};

struct batch {
    /* First, so that this is found from it. Its pixels are NULL if it only measures. */
    struct gpufilter_batch given;
    struct pool *pool;
    /* Until it is handed over. */
    const struct batch_plan *plan;
    struct job *jobs;
    struct item *items; /* which own those */
    int count;
    _Atomic int unfinished;
    bool lacks_memory;  /* for a remark */
    struct batch *next; /* the loader's */
};

/* Of the items that a filter makes. */
enum gpufilter_layout batch_layout(const struct gpufilter_filter *filter);

/* One item, without pixels. */
struct gpufilter_array batch_lay_out(const struct batch_plan *plan, struct shape shape);

/* For the files of those indices. Until the plan has a shape, its jobs only read headers. It needs
 * gpufilter_batch_free(), once none of them is running. */
struct batch *batch_new(const struct batch_plan *plan, const size_t *files, int count,
                        struct gpufilter_error *error);

/* For an observer of those jobs. The second says whether that was the batch's last. */
void batch_note_warning(void *context, const struct job *job, enum job_side side,
                        const char *message);
bool batch_note_result(const struct job *job, const struct job_result *result);

/* These come after the last. The first gives the commonest, or one that is 0 wide; the
 * second makes `given` whole. */
struct shape batch_measured_shape(const struct batch *batch);
bool batch_finish(struct batch *batch, struct gpufilter_error *error);

#endif
