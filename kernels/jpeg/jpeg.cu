/* The JPEG codec's passes as kernels. */
#include "kernels/device.cuh"

C_LINKAGE_BEGIN
#include "codec/jpeg/gpu/passes.h"
C_LINKAGE_END

#include "kernels/jpeg/passes.h"

namespace
{

/* On a multiprocessor. Left to aim higher, the compiler spills. */
constexpr int LEAST_BLOCKS = 4;

template <int PASS>
__global__ void __launch_bounds__(PASS_THREADS, LEAST_BLOCKS)
    jpeg_kernel(const __grid_constant__ jpeg_launch job)
{
    run_pass(jpeg_pass(PASS), &job, blockIdx.x);
}

template <int... PASSES>
const void *kernel_for(jpeg_pass pass, std::integer_sequence<int, PASSES...>)
{
    const void *const kernels[] = {(const void *)jpeg_kernel<PASSES>...};
    return kernels[pass];
}

} // namespace

bool gpu_run_jpeg_pass(queue *queue, jpeg_pass pass, const jpeg_launch *job, int blocks,
                       gpufilter_error *error)
{
    const void *kernel = kernel_for(pass, std::make_integer_sequence<int, JPEG_PASSES>());
    return launch_check(launch(kernel, blocks, PASS_THREADS, cuda_queue_of(queue)->launch, *job),
                        error);
}
