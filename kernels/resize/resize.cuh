/* What the two passes of a resize share. */
#ifndef KERNELS_RESIZE_RESIZE_CUH
#define KERNELS_RESIZE_RESIZE_CUH

#include "kernels/planes.cuh"

C_LINKAGE_BEGIN
#include "ops/colour/colour.h"
#include "ops/resize/resize.h"
C_LINKAGE_END

struct ResizeTask {
    image source, destination;
    resize_table table;             /* on the device */
    int first_sample, first_result; /* where the images begin along the pass's axis */
    int results_per_block;          /* of the row pass */
};

using ResizeJob = TaskGroup<ResizeTask>;

/* A weight_quad as dp2a and dp4a take it: three instructions for four samples. */
struct alignas(16) PackedWeights {
    uint32_t high[2], low;

    static DEVICE PackedWeights load(const weight_quad *quad)
    {
        uint4 words = __ldg(reinterpret_cast<const uint4 *>(quad));
        return {{words.x, words.y}, __byte_perm(words.z, words.w, 0x6420)};
    }
};

struct ResizeSums {
    uint32_t high = 0, low = 1 << (WEIGHT_BITS - 1);

    DEVICE void add(const PackedWeights &weights, uint32_t samples)
    {
        asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(high) : "r"(weights.high[0]), "r"(samples));
        asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(high) : "r"(weights.high[1]), "r"(samples));
        low = __dp4a(weights.low, samples, low);
    }

    /* As finish_resized(), but for the clamp. */
    DEVICE int level() const
    {
        return int((high << LOW_BITS) + low) >> WEIGHT_BITS;
    }
};

template <int ALIGNMENT>
DEVICE bool has_aligned_rows(const image &image)
{
    return (uintptr_t(image.pixels) | image.stride) % ALIGNMENT == 0;
}

inline bool is_conversion(const node *node, conversion conversion)
{
    int channels = layout_channels(node->input.layout);
    return node->operation == &colour_operation &&
           node_converts(node, conversion, channels, channels);
}

/* Fills in `items`, with the tables loaded. */
bool describe_resize_tasks(queue *queue, const task *tasks, int count, bool along_rows,
                           ResizeTask *items, gpufilter_error *error);

/* Either pass, on wide samples. */
bool run_wide_resize(queue *queue, const ResizeTask *items, int count, Batch batch, bool along_rows,
                     gpufilter_error *error);

#endif
