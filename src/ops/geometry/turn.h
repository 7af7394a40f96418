/* Turning and mirroring a picture. The orientation of the node's input is all its plan. */
#ifndef OPS_GEOMETRY_TURN_H
#define OPS_GEOMETRY_TURN_H

#include "ops/operation.h"

extern const struct operation turn_operation;
DECLARE_SIMD(turn);

/* Adds nothing for a picture that is upright. */
bool plan_turn(struct node_list *list, struct gpufilter_error *error);

/* Turns the picture upright and then as the step says, in one node or none. */
bool plan_turn_step(struct node_list *list, const struct filter *filter, const struct step *step,
                    struct gpufilter_error *error);

/* A source as the destination sees it: the result's pixel (x, y) is at origin + x * x_step +
 * y * y_step. */
struct turned_source {
    const uint8_t *origin;
    ptrdiff_t x_step, y_step;
};

static inline struct turned_source turned_source_of(const struct task *task)
{
    const struct image *source = &task->source.image;
    struct orientation turn = task->node->input.orientation;
    ptrdiff_t along = image_pixel_bytes(source), down = source->stride;
    const uint8_t *origin = source->pixels + (turn.mirror_x ? (source->width - 1) * along : 0) +
                            (turn.mirror_y ? (source->height - 1) * down : 0);
    along = turn.mirror_x ? -along : along;
    down = turn.mirror_y ? -down : down;
    struct turned_source turned = {origin, turn.transposed ? down : along,
                                   turn.transposed ? along : down};
    return turned;
}

/* Fills `area` of the destination, a pixel at a time. */
void turn_area(const struct image *destination, struct turned_source source, struct rectangle area);

#endif
