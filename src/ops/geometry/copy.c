#include "ops/geometry/copy.h"

static bool run(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    (void)queue, (void)error;
    view_copy(&task->destination, &task->source);
    return true;
}

static double cost(const struct node *node)
{
    (void)node;
    return 0.1 * NANOSECONDS;
}

const struct operation copy_operation = {
    .name = "copy",
    .is_auxiliary = true,
    .on_cpu = {[VARIANT_SCALAR] = &(const struct implementation){.cost = cost, .run = run}},
};

const struct node copying_node = {.operation = &copy_operation};
