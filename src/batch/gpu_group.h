/* Takes a group of whole pictures through a GPU: decoding, the chain and encoding, in a few
 * launches for all of them. Where the CPU does a half, pixels cross the bus. */
#ifndef BATCH_GPU_GROUP_H
#define BATCH_GPU_GROUP_H

#include "codec/gpu.h"
#include "graph/runner.h"

/* Bytes of at least this size are worth a transfer of their own. */
enum { LARGE_TRANSFER_BYTES = 128 << 10 };

/* Either is NULL where the GPU is given, or gives, pixels. */
struct gpu_coders {
    const struct gpu_decoder *decoder;
    const struct gpu_encoder *encoder;
};

/* Starts zeroed, and may serve again after gpu_picture_clear(). */
struct gpu_picture {
    const struct chain *chain;
    struct gpu_coders coders;
    struct buffer decoding, encoding; /* the coders' structs */
    bool keeps_coefficients;          /* this and the next are from the write options */
    struct areas changed;

    /* Before, what the decoder packed or the rows of gpu_picture_rows(); after, what was encoded or
     * such rows. */
    struct buffer memory;
    size_t encoded_size;
    void *sent_to, *left_at;                 /* if set, where those are instead, on the GPU */
    const struct view *source, *destination; /* if set, on the GPU, in the place of `memory` */
    bool is_done; /* if not, the CPU must do it all, and give the verdict */
    variant_set ran;
};

/* These give a picture its coders. False if it is the CPU's after all. To keep coefficients, it
 * needs a decoder that offers them. */
bool gpu_picture_pack(struct gpu_picture *picture, const struct gpu_decoder *decoder,
                      struct reader *reader);
bool gpu_picture_prepare(struct gpu_picture *picture, const struct gpu_encoder *encoder,
                         const struct picture *output, const struct write_options *options);

/* A picture's pixels at `memory`, as they lie on both sides of the bus. */
struct image gpu_picture_rows(struct shape shape, void *memory);

/* Of what goes to the GPU, and of what comes back. */
size_t gpu_picture_input_size(const struct gpu_picture *picture);
size_t gpu_picture_result_size(const struct gpu_picture *picture);

/* What it takes of the GPU's memory in a group, beside the chain's scratch. */
size_t gpu_picture_bytes(struct gpu_picture *picture);

void gpu_picture_clear(struct gpu_picture *picture);
void gpu_picture_free(struct gpu_picture *picture);

struct gpu_group {
    struct queue *queue; /* entered */
    const struct variant *forced;
    size_t usual_bytes;        /* of later groups, so that the queue's memory seldom has to grow */
    bool leaves_large_results; /* in the queue's memory, until its next group */
    int count;
    struct gpu_picture *pictures[MAX_GROUP_PICTURES]; /* which have the same coders */
    bool has_spent_inputs; /* so that after a failure it cannot be tried again */
};

/* Returns when it is done, and sleeps meanwhile. A picture that is irregular is no failure. */
bool gpu_group_run(struct gpu_group *group, struct gpufilter_error *error);

#endif
