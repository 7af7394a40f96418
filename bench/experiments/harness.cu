#include "bench/experiments/harness.cuh"
#include "bench/gpu_timer.h"

C_LINKAGE_BEGIN
#include "bench/bench.h"
C_LINKAGE_END

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

namespace
{

constexpr size_t WIDE_ROW = SIDE * sizeof(ushort4);

DEVICE int sample_at(const uint8_t *samples, int bytes, int index)
{
    return bytes == 1 ? samples[index] : reinterpret_cast<const uint16_t *>(samples)[index];
}

/* The plain reference: a thread computes one sample directly, and compares the variant's. */
__global__ void check_kernel(const __grid_constant__ Job job, Work work, int shift, bool *differs)
{
    int2 at = thread_position();
    int reach_x = work.along_x ? job.radius : 0, reach_y = work.along_y ? job.radius : 0;
    int sum = 1 << (shift - 1);
    for (int y = -reach_y; y <= reach_y; y++)
        for (int x = -reach_x; x <= reach_x; x++)
            sum += (work.along_x ? job.taps[job.radius + x] : 1) *
                   (work.along_y ? job.taps[job.radius + y] : 1) *
                   sample_at(job.source, work.source_bytes,
                             ((at.y + y) * PADDED_SIDE + x) * work.channels + at.x);
    if (sum >> shift !=
        sample_at(job.destination, work.result_bytes, at.y * SIDE * work.channels + at.x))
        *differs = true;
}

/* A resource for a new square array of RGBA texels. */
cudaResourceDesc new_array(int side, int sample_bytes, unsigned flags)
{
    int bits = 8 * sample_bytes;
    cudaChannelFormatDesc format = {bits, bits, bits, bits, cudaChannelFormatKindUnsigned};
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeArray;
    require_cuda(cudaMallocArray(&resource.res.array.array, &format, side, side, flags));
    return resource;
}

void run(const Variant &variant, const Job &job)
{
    dim3 grid = grid_over(SIDE / variant.pixels.x, SIDE / variant.pixels.y, variant.block);
    require_cuda(launch((const void *)variant.kernel, grid, variant.block, launch_queue{}, job));
}

template <typename Body>
double microseconds_of(Body body)
{
    return time_on_gpu([](const void *argument) { (*static_cast<const Body *>(argument))(); },
                       &body);
}

int occupancy_percent(const Variant &variant)
{
    int blocks, device, most_threads;
    require_cuda(
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, variant.kernel, THREADS, 0));
    require_cuda(cudaGetDevice(&device));
    require_cuda(
        cudaDeviceGetAttribute(&most_threads, cudaDevAttrMaxThreadsPerMultiProcessor, device));
    return 100 * blocks * THREADS / most_threads;
}

} // namespace

/* One buffer of random bytes serves as the source of every kind of work. */
Harness::Harness()
{
    size_t source_size = sizeof(ushort4) * PADDED_SIDE * PADDED_SIDE;
    require_cuda(cudaMalloc(&source, source_size));
    require_cuda(cudaMalloc(&destination, WIDE_ROW * SIDE));
    require_cuda(cudaMalloc(&differs, sizeof *differs));
    image random = random_image(2 * PADDED_SIDE, PADDED_SIDE, GPUFILTER_RGBA);
    require_cuda(cudaMemcpy(source, random.pixels, source_size, cudaMemcpyHostToDevice));
    free(random.pixels);

    for (int bytes = 1; bytes <= COUNT_OF(textures); bytes++) {
        Texture &texture = textures[bytes - 1];
        cudaResourceDesc resource = new_array(PADDED_SIDE, bytes, cudaArrayDefault);
        texture.array = resource.res.array.array;
        size_t row = PADDED_SIDE * sizeof(uchar4) * bytes;
        require_cuda(cudaMemcpy2DToArray(texture.array, 0, 0, source, row, row, PADDED_SIDE,
                                         cudaMemcpyDeviceToDevice));
        cudaTextureDesc sampling = {};
        sampling.addressMode[0] = sampling.addressMode[1] = cudaAddressModeClamp;
        require_cuda(cudaCreateTextureObject(&texture.object, &resource, &sampling, nullptr));
    }
    cudaResourceDesc resource = new_array(SIDE, ROW_PASS.result_bytes, cudaArraySurfaceLoadStore);
    between_array = resource.res.array.array;
    require_cuda(cudaCreateSurfaceObject(&between, &resource));
}

Harness::~Harness()
{
    require_cuda(cudaDestroySurfaceObject(between));
    require_cuda(cudaFreeArray(between_array));
    for (const Texture &texture : textures) {
        require_cuda(cudaDestroyTextureObject(texture.object));
        require_cuda(cudaFreeArray(texture.array));
    }
    require_cuda(cudaFree(differs));
    require_cuda(cudaFree(destination));
    require_cuda(cudaFree(source));
}

Job Harness::job_for(const Work &work, int radius, int zero_taps) const
{
    Job job = {};
    job.source = source + (PADDING * PADDED_SIDE + PADDING) * work.channels * work.source_bytes;
    job.texture = textures[work.source_bytes - 1].object;
    job.destination = destination;
    job.between = between;
    job.radius = radius + zero_taps;

    /* A ramp, so that the check notices a mirrored or misplaced tap. The last takes the rest. */
    int count = 2 * radius + 1, rest = 1 << work.tap_bits;
    int step = rest / (count * (count + 1) / 2);
    for (int i = 0; i < count; i++)
        rest -= job.taps[zero_taps + i] = i + 1 < count ? (i + 1) * step : rest;
    return job;
}

bool Harness::is_right(const Variant &variant, const Job &job)
{
    const Work &work = variant.work;
    bool writes_surface = !work.along_y, is_wrong;
    require_cuda(cudaMemset(differs, 0, sizeof *differs));
    require_cuda(cudaMemset(destination, 0, WIDE_ROW * SIDE));
    if (writes_surface)
        require_cuda(cudaMemcpy2DToArray(between_array, 0, 0, destination, WIDE_ROW, WIDE_ROW, SIDE,
                                         cudaMemcpyDeviceToDevice));
    run(variant, job);
    if (writes_surface)
        require_cuda(cudaMemcpy2DFromArray(destination, WIDE_ROW, between_array, 0, 0, WIDE_ROW,
                                           SIDE, cudaMemcpyDeviceToDevice));
    dim3 block(WARP, THREADS / WARP);
    check_kernel<<<grid_over(SIDE * work.channels, SIDE, block), block>>>(
        job_for(work, variant.radius, 0), work, work.shift(), differs);
    require_cuda(cudaGetLastError());
    require_cuda(cudaMemcpy(&is_wrong, differs, sizeof is_wrong, cudaMemcpyDeviceToHost));
    return !is_wrong;
}

void Harness::ask(const char *title)
{
    printf("\n### %d. %s\n\n", ++question, title);
    puts("| question | variant | registers | local bytes | shared bytes | occupancy | us "
         "| of a copy |\n|---|---|--:|--:|--:|--:|--:|--:|");
}

void Harness::measure(const Variant &variant, const char *format, ...)
{
    printf("| %d | ", question);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);

    cudaFuncAttributes uses;
    require_cuda(cudaFuncGetAttributes(&uses, variant.kernel));
    printf(" | %d | %zu | %zu | %d%% | ", uses.numRegs, uses.localSizeBytes, uses.sharedSizeBytes,
           occupancy_percent(variant));

    Job job = job_for(variant.work, variant.radius, variant.zero_taps);
    if (!is_right(variant, job)) {
        puts("WRONG | |");
        all_right = false;
        return;
    }
    double us = microseconds_of([&] { run(variant, job); });
    double copy_us = microseconds_of([&] {
        require_cuda(cudaMemcpyAsync(destination, source, SIDE * SIDE * variant.work.channels,
                                     cudaMemcpyDeviceToDevice));
    });
    printf("%.0f | %.0f%% |\n", us, 100 * copy_us / us);
}

int bench_experiments(int argc, char **argv)
{
    if (argc > 1) {
        fprintf(stderr, "gpufilter-bench: %s takes no arguments\n", argv[0]);
        return GPUFILTER_INVALID;
    }
    cudaDeviceProp device;
    require_cuda(cudaGetDeviceProperties(&device, 0));
    printf("%s, %d x %d. The copy is of the 8-bit image; a row or column pass moves 1.5 times as "
           "many bytes.\n",
           device.name, SIDE, SIDE);
    Harness harness;
    ask_about_unrolling(harness);
    ask_about_results(harness);
    ask_about_shared_memory(harness);
    ask_about_shuffles(harness);
    ask_about_local_memory(harness);
    return harness.all_right ? EXIT_SUCCESS : GPUFILTER_FAILED;
}
