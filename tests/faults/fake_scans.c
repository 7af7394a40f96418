/* The kernels for JPEG of several scans, for the fake GPU. */
#include "kernels/scans/passes.h"
#include "tests/faults/gpu_faults.h"

/* From the last thread block to the first, which shows any that relies on another. */
bool gpu_run_scans_pass(struct queue *queue, enum scans_pass pass, const struct jpeg_launch *launch,
                        int blocks, struct gpufilter_error *error)
{
    if (!queue->device->methods->finish(queue, error))
        return false;
    gpu_fault_stall();
    while (blocks-- > 0)
        run_scans_pass(pass, launch, blocks);
    return true;
}
