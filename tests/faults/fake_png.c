/* The PNG codec's kernels, for the fake GPU. */
#include "kernels/png/passes.h"

/* From the last thread block to the first, which shows any that relies on another. Resolving in
 * that order is right too, but takes quadratic time without threads that run at once. */
bool gpu_run_png_pass(struct queue *queue, enum png_pass pass, const struct png_launch *launch,
                      int blocks, struct gpufilter_error *error)
{
    if (!queue->device->methods->finish(queue, error))
        return false;
    for (int i = 0; i < blocks; i++)
        run_pass(pass, launch, pass == PNG_RESOLVE ? i : blocks - 1 - i);
    return true;
}
