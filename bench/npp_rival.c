#include "npp_rival.h"

#include "gpu_timer.h"
#include "ops/bilateral/bilateral.h"
#include "ops/convolve/convolve.h"

#include <npp.h>
#include <stdio.h>
#include <string.h>

/* NPP has a function for each number of channels, all with one signature. */
#define FOR_LAYOUT(call, function)                                                                 \
    ((call)->channels == 1   ? function##_8u_C1R_Ctx                                               \
     : (call)->channels == 3 ? function##_8u_C3R_Ctx                                               \
                             : function##_8u_C4R_Ctx)

static const NppiPoint ORIGIN = {0, 0};
static const NppiBorderType BORDER = NPP_BORDER_REPLICATE;

struct npp_call {
    NppStatus (*run)(const struct npp_call *call);
    NppStreamContext stream;
    const struct step *step;
    int channels;
    Npp8u *source, *destination, *spare;
    int stride;
    NppiSize size, mask;
    Npp32f *taps; /* on the device: the row's, which serve for the column too, or the matrix */
};

static NppStatus fixed_gauss(const struct npp_call *c)
{
    NppiMaskSize mask = c->mask.width == 3 ? NPP_MASK_SIZE_3_X_3 : NPP_MASK_SIZE_5_X_5;
    return FOR_LAYOUT(c, nppiFilterGaussBorder)(c->source, c->stride, c->size, ORIGIN,
                                                c->destination, c->stride, c->size, mask, BORDER,
                                                c->stream);
}

static NppStatus advanced_gauss(const struct npp_call *c)
{
    return FOR_LAYOUT(c, nppiFilterGaussAdvancedBorder)(c->source, c->stride, c->size, ORIGIN,
                                                        c->destination, c->stride, c->size,
                                                        c->mask.width, c->taps, BORDER, c->stream);
}

static NppStatus row_then_column(const struct npp_call *c)
{
    int count = c->mask.width;
    NppStatus status = FOR_LAYOUT(c, nppiFilterRowBorder32f)(c->source, c->stride, c->size, ORIGIN,
                                                             c->spare, c->stride, c->size, c->taps,
                                                             count, count / 2, BORDER, c->stream);
    if (status != NPP_SUCCESS)
        return status;
    return FOR_LAYOUT(c, nppiFilterColumnBorder32f)(c->spare, c->stride, c->size, ORIGIN,
                                                    c->destination, c->stride, c->size, c->taps,
                                                    count, count / 2, BORDER, c->stream);
}

static NppiPoint centre_of(NppiSize mask)
{
    return (NppiPoint){mask.width / 2, mask.height / 2};
}

static NppStatus plain_box(const struct npp_call *c)
{
    return FOR_LAYOUT(c, nppiFilterBoxBorder)(c->source, c->stride, c->size, ORIGIN, c->destination,
                                              c->stride, c->size, c->mask, centre_of(c->mask),
                                              BORDER, c->stream);
}

static NppStatus advanced_box(const struct npp_call *c)
{
    return FOR_LAYOUT(c, nppiFilterBoxBorderAdvanced)(
        c->source, c->stride, c->size, ORIGIN, c->destination, c->stride, c->size, c->mask,
        centre_of(c->mask), BORDER, c->spare, c->stream);
}

static NppStatus any_matrix(const struct npp_call *c)
{
    return FOR_LAYOUT(c, nppiFilterBorder32f)(c->source, c->stride, c->size, ORIGIN, c->destination,
                                              c->stride, c->size, c->taps, c->mask,
                                              centre_of(c->mask), BORDER, c->stream);
}

static NppStatus unsharp_mask(const struct npp_call *c)
{
    /* The filter `unsharp` has a sigma of 1. */
    return FOR_LAYOUT(c, nppiFilterUnsharpBorder)(c->source, c->stride, ORIGIN, c->destination,
                                                  c->stride, c->size, (Npp32f)centre_of(c->mask).x,
                                                  1, (Npp32f)c->step->convolution.amount, 0, BORDER,
                                                  c->spare, c->stream);
}

static NppStatus median(const struct npp_call *c)
{
    return FOR_LAYOUT(c, nppiFilterMedianBorder)(c->source, c->stride, c->size, ORIGIN,
                                                 c->destination, c->stride, c->size, c->mask,
                                                 centre_of(c->mask), c->spare, BORDER, c->stream);
}

/* This one has no border, so it is given the inside alone. */
static NppStatus inner_median(const struct npp_call *c)
{
    NppiPoint centre = centre_of(c->mask);
    NppiSize inside = {c->size.width - 2 * centre.x, c->size.height - 2 * centre.y};
    return FOR_LAYOUT(c, nppiFilterMedian)(
        c->source + centre.y * c->stride + centre.x * c->channels, c->stride, c->destination,
        c->stride, inside, c->mask, centre, c->spare, c->stream);
}

static NppStatus maximum(const struct npp_call *c)
{
    return FOR_LAYOUT(c, nppiFilterMaxBorder)(c->source, c->stride, c->size, ORIGIN, c->destination,
                                              c->stride, c->size, c->mask, centre_of(c->mask),
                                              BORDER, c->stream);
}

/* Over the square around our disc. */
static NppStatus bilateral(const struct npp_call *c)
{
    const struct bilateral *step = &c->step->bilateral;
    return (c->channels == 1 ? nppiFilterBilateralGaussBorder_8u_C1R_Ctx
                             : nppiFilterBilateralGaussBorder_8u_C3R_Ctx)(
        c->source, c->stride, c->size, ORIGIN, c->destination, c->stride, c->size,
        bilateral_radius(step), 1, (Npp32f)(step->range * step->range),
        (Npp32f)(step->sigma * step->sigma), BORDER, c->stream);
}

static void run_call(const void *call)
{
    ((const struct npp_call *)call)->run(call);
}

/* Lowers `best` to this call's time, if NPP accepts it. */
static void try_call(struct npp_call call, NppStatus (*run)(const struct npp_call *), double *best)
{
    call.run = run;
    NppStatus status = run(&call);
    if (cudaGetLastError() != cudaSuccess || status < NPP_SUCCESS) {
        fprintf(stderr, "gpufilter-bench: NPP refused a call for %d x %d taps (status %d)\n",
                call.mask.width, call.mask.height, status);
        return;
    }
    double time = time_on_gpu(run_call, &call);
    *best = *best > 0 && *best < time ? *best : time;
}

static NppStreamContext default_stream(void)
{
    static struct cudaDeviceProp device;
    if (!device.major)
        require_cuda(cudaGetDeviceProperties(&device, 0));
    return (NppStreamContext){.nMultiProcessorCount = device.multiProcessorCount,
                              .nMaxThreadsPerMultiProcessor = device.maxThreadsPerMultiProcessor,
                              .nMaxThreadsPerBlock = device.maxThreadsPerBlock,
                              .nSharedMemPerBlock = device.sharedMemPerBlock,
                              .nCudaDevAttrComputeCapabilityMajor = device.major,
                              .nCudaDevAttrComputeCapabilityMinor = device.minor};
}

static void allocate_for(struct npp_call *call)
{
    const struct kernel *kernel = &call->step->convolution.kernels[0];
    int count = kernel->matrix ? kernel->width * kernel->height : kernel->width;
    Npp32f taps[MAX_TAPS];
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += kernel->matrix ? 1.0 / count : kernel->row[i];
    for (int i = 0; i < count; i++)
        taps[i] = (Npp32f)((kernel->matrix ? kernel->matrix[i] : kernel->row[i]) / sum);
    require_cuda(cudaMalloc((void **)&call->taps, count * sizeof *taps));
    require_cuda(cudaMemcpy(call->taps, taps, count * sizeof *taps, cudaMemcpyHostToDevice));

    int for_box = 0;
    nppiFilterBoxBorderAdvancedGetDeviceBufferSize(call->size, call->channels, &for_box);
    size_t size = MAX((size_t)call->stride * call->size.height, (size_t)for_box);
    require_cuda(cudaMalloc((void **)&call->spare, size));
}

static double best_convolution(const char *name, struct npp_call call)
{
    /* Past these sizes the direct calls are far slower than the others, and take seconds. */
    enum { MAX_ADVANCED_GAUSS = 99, MAX_PLAIN_BOX = 31 };
    const struct kernel *kernel = &call.step->convolution.kernels[0];
    if (call.step->convolution.kernel_count > 1 || kernel->width != kernel->height)
        return 0;
    call.mask = (NppiSize){kernel->width, kernel->height};
    allocate_for(&call);

    bool is_gauss = strncmp(name, "gauss", 5) == 0, is_box = strncmp(name, "box", 3) == 0;
    double best = 0;
    if (is_gauss || is_box)
        try_call(call, row_then_column, &best);
    if (is_gauss && (kernel->width == 3 || kernel->width == 5))
        try_call(call, fixed_gauss, &best);
    if (is_gauss && kernel->width <= MAX_ADVANCED_GAUSS)
        try_call(call, advanced_gauss, &best);
    if (is_box && kernel->width <= MAX_PLAIN_BOX)
        try_call(call, plain_box, &best);
    if (is_box)
        try_call(call, advanced_box, &best);
    if (kernel->matrix)
        try_call(call, any_matrix, &best);
    if (strcmp(name, "unsharp") == 0)
        try_call(call, unsharp_mask, &best);
    require_cuda(cudaFree(call.taps));
    require_cuda(cudaFree(call.spare));
    return best;
}

static double best_rank(struct npp_call call)
{
    /* Larger ones take seconds. */
    enum { MAX_MEDIAN_AREA = 15 * 15, MAX_MAXIMUM_AREA = 101 * 101 };
    const struct ranking *ranking = &call.step->ranking;
    call.mask = (NppiSize){ranking->width, ranking->height};
    int area = ranking->width * ranking->height;
    double best = 0;
    if (ranking->kind == RANK_DILATE && area <= MAX_MAXIMUM_AREA)
        try_call(call, maximum, &best);
    if (ranking->kind != RANK_MEDIAN || area > MAX_MEDIAN_AREA)
        return best;
    Npp32u with_border = 0, without = 0;
    FOR_LAYOUT(&call, nppiFilterMedianBorderGetBufferSize)
    (call.size, call.mask, &with_border, BORDER, call.stream);
    FOR_LAYOUT(&call, nppiFilterMedianGetBufferSize)(call.size, call.mask, &without, call.stream);
    require_cuda(cudaMalloc((void **)&call.spare, MAX(with_border, without)));
    /* In NPP 13 it faults at 15 x 15 on a large picture. */
    if (area <= 7 * 7)
        try_call(call, median, &best);
    try_call(call, inner_median, &best);
    require_cuda(cudaFree(call.spare));
    return best;
}

double npp_best_time(const char *name, const struct step *step, const struct task *task)
{
    const struct image *source = &task->source.image;
    struct npp_call call = {
        .stream = default_stream(),
        .step = step,
        .channels = layout_channels(source->layout),
        .source = source->pixels,
        .destination = task->destination.image.pixels,
        .stride = (int)source->stride,
        .size = {source->width, source->height},
    };
    double best = 0;
    if (step->kind == STEP_CONVOLVE && !rule_is_wide(&convolve_plan_of(task->node)->rule))
        best = best_convolution(name, call);
    else if (step->kind == STEP_RANK)
        best = best_rank(call);
    else if (step->kind == STEP_BILATERAL && call.channels < 4)
        try_call(call, bilateral, &best);
    return best;
}
