/* The PNG codec's passes as kernels. */
#include "kernels/device.cuh"

C_LINKAGE_BEGIN
#include "codec/png/gpu/passes.h"
C_LINKAGE_END

#include "kernels/png/passes.h"

namespace
{

/* On a multiprocessor. Left to aim higher, the compiler spills. The search for matches mostly waits
 * for memory, and so gains from every warp that fits. */
constexpr int least_blocks(int pass)
{
    return pass == PNG_MATCH ? 4 : 2;
}

template <int PASS>
__global__ void __launch_bounds__(WAVEFRONT_THREADS, least_blocks(PASS))
    png_kernel(const __grid_constant__ png_launch job)
{
    run_pass(png_pass(PASS), &job, blockIdx.x);
}

template <int... PASSES>
const void *kernel_for(png_pass pass, std::integer_sequence<int, PASSES...>)
{
    const void *const kernels[] = {(const void *)png_kernel<PASSES>...};
    return kernels[pass];
}

} // namespace

bool gpu_run_png_pass(queue *queue, png_pass pass, const png_launch *job, int blocks,
                      gpufilter_error *error)
{
    const void *kernel = kernel_for(pass, std::make_integer_sequence<int, PNG_PASSES>());
    return launch_check(
        launch(kernel, blocks, png_pass_threads(pass), cuda_queue_of(queue)->launch, *job), error);
}
