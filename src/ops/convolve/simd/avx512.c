#include "base/simd/avx512.h"

#include "ops/convolve/convolve.h"
#include "ops/convolve/simd/kernels.h"

static double cost(const struct node *node)
{
    double per_tap = 0.015 * NANOSECONDS;
    return simd_cost(node->plan, per_tap);
}

static bool run(struct queue *queue, const struct task *given, struct gpufilter_error *error)
{
    struct convolve_task task = convolve_task_of(given);
    return simd_run(&kernels, &queue->scratch, &task, error);
}

const struct implementation convolve_avx512 = {.cost = cost, .run = run};
