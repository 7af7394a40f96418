/* Jobs from one tar archive to another. Each image in it is a job of its own, from bytes to bytes.
 */
#ifndef BATCH_ARCHIVES_H
#define BATCH_ARCHIVES_H

#include "batch/job.h"

/* What becomes of a member. */
struct member_plan {
    enum {
        COPY_MEMBER,
        COPY_PICTURE,
        DROP_SIDECAR,
        FILTER_MEMBER
    } action;           /* the middle two warn */
    char *name;         /* for the last; free() it */
    enum format format; /* likewise, as for a job */
};

/* Any thread may call it. `data` is empty for a link. It fails only for want of memory. */
struct member_planner {
    bool (*plan)(const void *context, const char *name, struct bytes data,
                 struct member_plan *plan);
    const void *context;
};

/* Runs every job, whatever becomes of the others. The observer also hears of each member that has a
 * warning or fails, as of a job whose input is named ARCHIVE:MEMBER. */
bool archives_run(struct engine *engine, int threads, const struct observer *observer,
                  struct member_planner planner, const struct job *jobs, size_t count,
                  struct gpufilter_error *error);

#endif
