/* The passes over a JPEG of several scans as kernels. */
#include "kernels/device.cuh"

C_LINKAGE_BEGIN
#include "codec/jpeg/gpu/scan_passes.h"
C_LINKAGE_END

#include "kernels/scans/passes.h"

namespace
{

constexpr int threads_of(int pass)
{
    return pass == SCANS_WALK ? int(WALK_LANES) : int(PASS_THREADS);
}

/* On a multiprocessor. Left to aim higher, the compiler spills. Walks stay long, and should
 * leave registers for other streams' kernels. */
constexpr int least_blocks(int pass)
{
    return pass == SCANS_WALK ? 16 : 4;
}

template <int PASS>
__global__ void __launch_bounds__(threads_of(PASS), least_blocks(PASS))
    scans_kernel(const __grid_constant__ jpeg_launch job)
{
    run_scans_pass(scans_pass(PASS), &job, blockIdx.x);
}

template <int... PASSES>
const void *kernel_for(scans_pass pass, std::integer_sequence<int, PASSES...>)
{
    const void *const kernels[] = {(const void *)scans_kernel<PASSES>...};
    return kernels[pass];
}

} // namespace

bool gpu_run_scans_pass(queue *queue, scans_pass pass, const jpeg_launch *job, int blocks,
                        gpufilter_error *error)
{
    const void *kernel = kernel_for(pass, std::make_integer_sequence<int, SCANS_PASSES>());
    return launch_check(
        launch(kernel, blocks, threads_of(pass), cuda_queue_of(queue)->launch, *job), error);
}
