/* A group's memory is one allocation, within which AddressSanitizer sees no overrun. For programs
 * of one thread on the fake GPU, this fences each part of the coders' scratch memory while a pass
 * runs for PNG or for several scans. It also fills the parts with junk, so that no pass can count
 * on zeros. */
#include "codec/gpu.h"
#include "codec/jpeg/gpu/scan_passes.h"
#include "codec/png/gpu/passes.h"

#include <sanitizer/asan_interface.h>
#include <stdlib.h>

enum { FENCE_BYTES = 1024, JUNK = 0xa5 };

static struct fence {
    enum gpu_zone zone;
    const uint8_t *start;
} fences[16 * MAX_GROUP_PICTURES];
static int fence_count;

static void open_fences(void)
{
    for (int i = 0; i < fence_count; i++)
        ASAN_UNPOISON_MEMORY_REGION(fences[i].start, FENCE_BYTES);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
__typeof__(gpu_take) __real_gpu_take, __wrap_gpu_take;
__typeof__(gpu_run_png_pass) __real_gpu_run_png_pass, __wrap_gpu_run_png_pass;
__typeof__(gpu_run_scans_pass) __real_gpu_run_scans_pass, __wrap_gpu_run_scans_pass;

void *__wrap_gpu_take(struct gpu_memory *memory, enum gpu_zone zone, size_t size)
{
    if (zone == ZONE_SENT || zone == ZONE_RETURNED || zone == ZONE_FILTERED)
        return __real_gpu_take(memory, zone, size);
    uint8_t *part = __real_gpu_take(memory, zone, size + FENCE_BYTES);
    if (!memory->spans) { /* a new group is being measured */
        fence_count = 0;
        return part;
    }
    if (fence_count == COUNT_OF(fences))
        abort();
    fences[fence_count++] = (struct fence){zone, part + size};
    return memset(part, JUNK, size);
}

/* Zones lie over one another, and the last pass joins the records over a whole one. */
static bool is_fenced(enum gpu_zone zone, enum png_pass pass)
{
    if (zone == ZONE_ENCODING)
        return pass >= PNG_PREDICT && pass != PNG_GATHER;
    return zone == ZONE_ENCODING_LATE ? pass > PNG_PREDICT : pass < PNG_PREDICT;
}

bool __wrap_gpu_run_png_pass(struct queue *queue, enum png_pass pass,
                             const struct png_launch *launch, int blocks,
                             struct gpufilter_error *error)
{
    for (int i = 0; i < fence_count; i++)
        if (is_fenced(fences[i].zone, pass))
            ASAN_POISON_MEMORY_REGION(fences[i].start, FENCE_BYTES);
    bool has_run = __real_gpu_run_png_pass(queue, pass, launch, blocks, error);
    open_fences();
    return has_run;
}

bool __wrap_gpu_run_scans_pass(struct queue *queue, enum scans_pass pass,
                               const struct jpeg_launch *launch, int blocks,
                               struct gpufilter_error *error)
{
    for (int i = 0; i < fence_count; i++)
        if (fences[i].zone == ZONE_DECODING || fences[i].zone == ZONE_DECODING_SPARE)
            ASAN_POISON_MEMORY_REGION(fences[i].start, FENCE_BYTES);
    bool has_run = __real_gpu_run_scans_pass(queue, pass, launch, blocks, error);
    open_fences();
    return has_run;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
