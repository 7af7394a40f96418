#include "kernels/convolve/convolve.h"
#include "kernels/device.cuh"

namespace
{

/* Within the 4 KB that CUDA 12.0 allows a kernel's parameters. */
constexpr int TAPS_PER_LAUNCH = 1536;

struct TapParcel {
    int16_t *destination;
    int count;
    int16_t taps[TAPS_PER_LAUNCH];
};

__global__ void store_taps_kernel(const __grid_constant__ TapParcel parcel)
{
    int i = thread_position().x;
    if (i < parcel.count)
        parcel.destination[i] = parcel.taps[i];
}

} // namespace

const void *probe_kernel(void)
{
    return (const void *)store_taps_kernel;
}

cudaError_t launch_store_taps(launch_queue queue, int16_t *destination, const taps *taps, int first,
                              int count)
{
    cudaError_t status = cudaSuccess;
    for (int done = 0; done < count && status == cudaSuccess; done += TAPS_PER_LAUNCH) {
        TapParcel parcel = {destination + done, MIN(count - done, TAPS_PER_LAUNCH), {}};
        for (int i = 0; i < parcel.count; i++)
            parcel.taps[i] = taps_at(taps, first + done + i);
        status = launch((const void *)store_taps_kernel, DIVIDE_UP(parcel.count, WARP), WARP, queue,
                        parcel);
    }
    return status;
}
