/* Takes a group of whole pictures through a GPU: decoding, the chain and encoding, in a few
 * launches for all of them. Where the CPU does a half, pixels cross the bus in place of a scan. */
#ifndef BATCH_GPU_GROUP_H
#define BATCH_GPU_GROUP_H

#include "codec/jpeg/gpu/prepare.h"
#include "graph/runner.h"

struct gpu_picture {
    const struct chain *chain;
    struct jpeg_task task;
    struct packed_scan scan;

    /* Before, a packed scan or the rows of gpu_picture_rows(); after, a scan or such rows. */
    struct buffer memory;
    size_t scan_size;
    const struct view *destination; /* if set, on the GPU: takes the result in place of `memory` */
    bool is_done;                   /* if not, the CPU must do it all, and give the verdict */
    variant_set ran;
};

static inline bool gpu_picture_decodes(const struct gpu_picture *picture)
{
    return picture->task.decoding.frame.plane_count > 0;
}

static inline bool gpu_picture_encodes(const struct gpu_picture *picture)
{
    return picture->task.encoding.frame.plane_count > 0;
}

/* A picture's pixels at `memory`, as they lie on both sides of the bus. */
struct image gpu_picture_rows(struct shape shape, void *memory);

/* What it takes of the GPU's memory in a group, beside the chain's scratch. */
size_t gpu_picture_bytes(const struct gpu_picture *picture);

struct gpu_group {
    struct queue *queue; /* entered */
    const struct variant *forced;
    size_t usual_bytes; /* of later groups, so that the queue's memory seldom has to grow */
    int count;
    struct gpu_picture *pictures[MAX_GROUP_PICTURES];
    bool has_spent_inputs; /* so that after a failure it cannot be tried again */
};

/* Returns when it is done, and sleeps meanwhile. A picture that is irregular is no failure. */
bool gpu_group_run(struct gpu_group *group, struct gpufilter_error *error);

#endif
