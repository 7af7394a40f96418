/* Where prepared jobs wait for the GPU, each with those that have the same coders, and how many of
 * them make a group. */
#ifndef BATCH_LANES_H
#define BATCH_LANES_H

#include "batch/gpu_job.h"

/* Enough that copies, and passes that leave most of a GPU idle, overlap with other groups' work. */
enum { GPU_STREAMS = 6 };

/* One for each pair of coders that is waiting. A job of a further pair is declined. */
enum { GPU_LANES = 16 };

/* Eight photographs of 3 MP. With the chains' scratch, all streams then take under 3 GB, unless
 * their coders are wide. */
enum { USUAL_GROUP_BYTES = 256 << 20 };

struct gpu_job_list {
    struct gpu_job *first, *last;
    int count;
    size_t device_bytes;
};

void gpu_jobs_add(struct gpu_job_list *list, struct gpu_job *job);
struct gpu_job *gpu_jobs_take(struct gpu_job_list *list); /* the first, which it must have */
void gpu_jobs_append(struct gpu_job_list *list, struct gpu_job_list *more); /* empties `more` */

struct lanes {
    struct gpu_job_list lists[GPU_LANES];
    /* Their owner keeps these. */
    size_t group_bytes;  /* of the GPU's memory; it shrinks when that runs short */
    int most_width;      /* of a group, in those */
    size_t suited_jobs;  /* of this run */
    double suited_bytes; /* of their inputs */
};

/* Whether it has a wide coder, so that its group takes long. */
bool gpu_job_is_slow(const struct gpu_job *job);

/* Of the job's group. */
int lanes_width(const struct lanes *lanes, const struct gpu_job *job);

/* Where the job would wait, or NULL. */
struct gpu_job_list *lanes_find(struct lanes *lanes, const struct gpu_job *job);

/* How many groups wait, with fractions: in one lane that is not empty, and in all. */
double lane_groups(const struct lanes *lanes, const struct gpu_job_list *lane);
double lanes_groups(const struct lanes *lanes);

/* NULL if all that count are empty. */
struct gpu_job_list *lanes_fullest(struct lanes *lanes, bool counts_slow);

/* Moves the lane's next group to `jobs`, which is empty, and lists its pictures in `group`. */
void lane_take_group(const struct lanes *lanes, struct gpu_job_list *lane,
                     struct gpu_job_list *jobs, struct gpu_group *group);

#endif
