#include "gpu_timer.h"

#include "bench.h"
#include "device/cuda/queue.h"

void require_cuda(cudaError_t status)
{
    struct gpufilter_error error;
    require(cuda_check(status, "run the benchmark", &error), &error);
}

static double time_runs(void (*work)(const void *), const void *argument, int runs)
{
    cudaEvent_t start, end;
    require_cuda(cudaEventCreate(&start));
    require_cuda(cudaEventCreate(&end));
    /* An untimed run keeps the device busy while the timed ones are queued. */
    work(argument);
    require_cuda(cudaEventRecord(start, 0));
    for (int i = 0; i < runs; i++)
        work(argument);
    require_cuda(cudaEventRecord(end, 0));
    require_cuda(cudaEventSynchronize(end));
    float milliseconds;
    require_cuda(cudaEventElapsedTime(&milliseconds, start, end));
    require_cuda(cudaEventDestroy(start));
    require_cuda(cudaEventDestroy(end));
    return 1e3 * milliseconds / runs;
}

double time_on_gpu(void (*work)(const void *argument), const void *argument)
{
    enum { SAMPLES = 9, SAMPLES_WHEN_SLOW = 3, SLOW_MICROSECONDS = 2000, RUNS = 4 };
    bool is_slow = time_runs(work, argument, 1) > SLOW_MICROSECONDS;
    int count = is_slow ? SAMPLES_WHEN_SLOW : SAMPLES;
    double samples[SAMPLES];
    for (int i = 0; i < count; i++)
        samples[i] = time_runs(work, argument, is_slow ? 1 : RUNS);
    return median(samples, count);
}
