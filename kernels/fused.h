/* The launcher of `fused`, which needs no scratch memory. */
#ifndef KERNELS_FUSED_H
#define KERNELS_FUSED_H

#include "kernels/launch.h"

C_LINKAGE_BEGIN

bool fused_takes(const struct plan *plan);
cudaError_t launch_fused(struct queue queue, const struct task *task);
kernel_lister fused_kernel_at;

C_LINKAGE_END

#endif
