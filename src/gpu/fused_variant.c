#include "gpu/context.h"
#include "kernels/fused.h"

static bool fused_run(struct gpu_context *context, const struct task *task,
                      struct gpufilter_error *error)
{
    return cuda_check(launch_fused(context->queue, task), "start a kernel", error);
}

const struct gpu_variant fused_variant = {0, fused_takes, fused_run, fused_kernel_at};
