/* What the host code of all kernels shares. It only queues work, and keeps no state. */
#ifndef KERNELS_LAUNCH_H
#define KERNELS_LAUNCH_H

#include <cuda_runtime_api.h>
#include <math.h>

#ifdef __cplusplus
#define C_LINKAGE_BEGIN extern "C" {
#define C_LINKAGE_END }
#else
#define C_LINKAGE_BEGIN
#define C_LINKAGE_END
#endif

C_LINKAGE_BEGIN

#include "device/cuda/queue.h"
#include "ops/sample.h"
#include "ops/window.h"

/* A source image, and what lies beyond its edges. */
struct bordered_image {
    struct image image;
    enum border_mode border;
    uint32_t outside; /* the plan's, as a little-endian word */
};

static inline struct bordered_image with_border(struct image image, enum border_mode border,
                                                const uint8_t outside[MAX_CHANNELS])
{
    struct bordered_image source = {image, border, 0};
    for (int i = 0; i < MAX_CHANNELS; i++)
        source.outside |= (uint32_t)outside[i] << 8 * i;
    return source;
}

typedef struct window window_finder(const struct node *node);

/* For an implementation's `takes_any_alignment`. */
static inline bool at_any_alignment(const struct node *node)
{
    (void)node;
    return true;
}

static inline bool tasks_are_aligned(const struct task *tasks, int count)
{
    for (const struct task *task = tasks; task < tasks + count; task++)
        if (!view_is_aligned(&task->source) || !view_is_aligned(&task->destination))
            return false;
    return true;
}

/* The rows of kernels/table.c. */
extern const struct implementation convolve_looped, convolve_unrolled, convolve_fused,
    convolve_tensor;
extern const struct implementation colour_cuda, light_cuda, profile_cuda, copy_cuda, turn_cuda;
extern const struct implementation pad_cuda, overlay_cuda, table_cuda, statistic_cuda;
extern const struct implementation resize_rows_cuda, resize_columns_cuda;
extern const struct implementation box_cuda, coarse_cuda;
extern const struct implementation median_cuda, extreme_cuda, hat_cuda, bilateral_cuda;
extern const struct implementation pixelate_cuda, fill_cuda;

static inline struct host_table srgb_host_table(void)
{
    enum { KEY = 1 };
    struct host_table table = {KEY, srgb_tables(), sizeof(struct srgb_tables)};
    return table;
}

/* As cuda_load_tables(). */
static inline bool load_srgb_tables(struct queue *queue, const struct srgb_tables **tables,
                                    struct gpufilter_error *error)
{
    struct host_table table = srgb_host_table();
    const void *address = NULL;
    bool loaded = cuda_load_tables(cuda_queue_of(queue), &table, 1, &address, error);
    *tables = (const struct srgb_tables *)address;
    return loaded;
}

C_LINKAGE_END

#endif
