#include "ops/threshold/threshold.h"

#include "ops/window.h"

static bool run(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    (void)queue, (void)error;
    struct threshold_plan plan = *threshold_plan_of(task->node);
    const struct image *source = &task->source.image;
    int channels = layout_channels(source->layout), length = image_row_bytes(source);
    for (int y = 0; y < source->height; y++) {
        const uint8_t *in = image_row(source, y);
        uint8_t *out = image_row(&task->destination.image, y);
        for (int i = 0; i < length; i++)
            out[i] = in[i] > plan.level ? 255 : 0;
        for (int i = channels - 1; plan.copies_alpha && i < length; i += channels)
            out[i] = in[i];
    }
    return true;
}

static double cost(const struct node *node)
{
    (void)node;
    return 800 * PICOSECONDS;
}

static bool are_alike(const struct node *a, const struct node *b)
{
    const struct threshold_plan *one = a->plan, *other = b->plan;
    return one->level == other->level && one->copies_alpha == other->copies_alpha;
}

const struct operation threshold_operation = {
    .name = "threshold",
    .is_shift_invariant = true,
    .are_alike = are_alike,
    .on_cpu = {[VARIANT_SCALAR] = &(const struct implementation){.cost = cost, .run = run},
               SIMD_ENTRIES(threshold)},
};

bool plan_threshold(struct node_list *list, const struct filter *filter, const struct step *step,
                    struct gpufilter_error *error)
{
    struct threshold_plan *plan =
        node_list_add(list, &threshold_operation, list->shape, sizeof *plan, error);
    if (!plan)
        return false;
    plan->level = (uint8_t)step->level; /* a whole number is above both, or neither */
    plan->copies_alpha = window_for(filter, list->shape, 1, 1).copies_alpha;
    return true;
}
