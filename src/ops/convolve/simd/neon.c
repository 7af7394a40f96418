#include "base/simd/neon.h"

#include "ops/convolve/convolve.h"
#include "ops/convolve/simd/kernels.h"

static double cost(const struct node *node)
{
    double per_tap = 0.06 * NANOSECONDS;
    return simd_cost(node->plan, per_tap);
}

static bool run(struct queue *queue, const struct task *given, struct gpufilter_error *error)
{
    struct convolve_task task = convolve_task_of(given);
    return simd_run(&kernels, &queue->scratch, &task, error);
}

const struct implementation convolve_neon = {.cost = cost, .run = run};
