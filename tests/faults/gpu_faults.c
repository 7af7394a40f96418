#include "tests/faults/gpu_faults.h"

#include "device/device.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static long setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

static void log_event(const char *event)
{
    const char *path = getenv("GPU_FAULT_LOG");
    if (!path)
        return;
    FILE *log = fopen(path, "ae");
    if (!log || fprintf(log, "%s\n", event) < 0 || fclose(log) != 0)
        abort();
}

bool gpu_fault_is_due(void)
{
    static atomic_long calls;
    long call = ++calls, first = setting("GPU_FAULT_AT");
    bool is_due = first > 0 && (call == first || (call > first && setting("GPU_FAULT_LASTS")));
    if (is_due)
        log_event("failed");
    return is_due;
}

bool fake_call(struct gpufilter_error *error)
{
    return !gpu_fault_is_due() || FAIL(error, GPUFILTER_FAILED, "the GPU failed to obey: injected");
}

bool gpu_fault_refuses(size_t bytes)
{
    size_t most = setting("GPU_FAULT_BYTES");
    bool refuses = most > 0 && bytes > most;
    if (refuses)
        log_event("refused");
    return refuses;
}

void gpu_fault_stall(void)
{
    for (const char *path = getenv("GPU_FAULT_STALL"); path && access(path, F_OK) != 0;)
        usleep(1000);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
__typeof__(gpu_open) __real_gpu_open, __wrap_gpu_open;

bool __wrap_gpu_open(struct device *device, int index, struct gpufilter_error *error)
{
    if (!__real_gpu_open(device, index, error))
        return false;
    device->missing_architecture = (int)setting("GPU_FAULT_PTX");
    log_event("opened");
    return !setting("GPU_FAULT_OPEN") ||
           FAIL(error, GPUFILTER_UNAVAILABLE, "the GPU failed to start: injected");
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
