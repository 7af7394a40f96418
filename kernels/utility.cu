/* Small kernels that belong to no variant. */
#include "kernels/device.cuh"

namespace
{

constexpr int THREADS = 256;

struct GrayJob {
    image destination, source;
};

__global__ void gray_kernel(const __grid_constant__ GrayJob job)
{
    const image &source = job.source;
    int x = blockIdx.y * THREADS + threadIdx.x, y = blockIdx.x;
    if (x < source.width)
        reduce_to_gray(source.layout, image_row(&source, y) + x * layout_channels(source.layout),
                       image_row(&job.destination, y) +
                           x * layout_channels(job.destination.layout));
}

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
    return (const void *)gray_kernel;
}

cudaError_t launch_reduce_to_gray(queue queue, const image *destination, const image *source)
{
    /* Rows run along the grid's x, since its y ends at 65,535. */
    return launch((const void *)gray_kernel,
                  dim3(source->height, DIVIDE_UP(source->width, THREADS)), THREADS, queue,
                  GrayJob{*destination, *source});
}

cudaError_t launch_store_taps(queue queue, int16_t *destination, const taps *taps, int first,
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
