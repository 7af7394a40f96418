/* Device buffers end where their images do, so that compute-sanitizer sees any overrun. */
#include "library_gpu.h"

#include "library_cases.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool cuda_ok(cudaError_t status, int line)
{
    return EXPECT(status == cudaSuccess, "line %d: %s", line, cudaGetErrorString(status));
}

#define CUDA(call) cuda_ok(call, __LINE__)

/* A stream that waits for no other, so that work queued elsewhere by mistake gives wrong pixels. */
struct station {
    struct gpufilter_context *context;
    cudaStream_t stream;
    struct gpufilter_error error;
};

static bool open_station(struct station *station, const char *variant)
{
    *station = (struct station){0};
    station->context = gpufilter_context_new("gpu", variant, &station->error);
    return station->context &&
           CUDA(cudaStreamCreateWithFlags(&station->stream, cudaStreamNonBlocking));
}

static void close_station(struct station *station)
{
    gpufilter_context_free(station->context);
    CUDA(cudaStreamDestroy(station->stream));
}

static struct block device_twin(const struct block *host)
{
    struct block twin = *host;
    CUDA(cudaMalloc((void **)&twin.bytes, twin.size));
    twin.image.pixels = twin.bytes + ((uint8_t *)host->image.pixels - host->bytes);
    return twin;
}

static void queue_copy(const struct block *to, const struct block *from, cudaStream_t stream)
{
    CUDA(cudaMemcpyAsync(to->bytes, from->bytes, from->size, cudaMemcpyDefault, stream));
}

/* In global mode, any wait or allocation makes the capture fail. */
static cudaGraphExec_t end_capture(cudaStream_t stream)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable = NULL;
    if (CUDA(cudaStreamEndCapture(stream, &graph))) {
        CUDA(cudaGraphInstantiateWithFlags(&executable, graph, 0));
        CUDA(cudaGraphDestroy(graph));
    }
    return executable;
}

/* A graph is captured before the pixels are there, so only its replay can give the result. */
static void try_on_device(struct station *station, struct trial trial, bool as_graph)
{
    cudaStream_t stream = station->stream;
    struct block from = device_twin(&trial.source), to = device_twin(&trial.destination);
    enum gpufilter_status status = GPUFILTER_OK;
    cudaGraphExec_t graph = NULL;
    if (as_graph && CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal))) {
        status = gpufilter_apply_on_device(station->context, trial.sample.filter, &from.image,
                                           &to.image, stream, &station->error);
        graph = end_capture(stream);
    }
    queue_copy(&from, &trial.source, stream);
    queue_copy(&to, &trial.destination, stream);
    if (graph)
        CUDA(cudaGraphLaunch(graph, stream));
    if (!as_graph)
        status = gpufilter_apply_on_device(station->context, trial.sample.filter, &from.image,
                                           &to.image, stream, &station->error);
    queue_copy(&trial.destination, &to, stream);
    CUDA(cudaStreamSynchronize(stream));
    if (graph)
        CUDA(cudaGraphExecDestroy(graph));
    CUDA(cudaFree(from.bytes));
    CUDA(cudaFree(to.bytes));
    end_trial(&trial, status, &station->error);
}

static const struct placement ALIGNED = {0, ALIGNED_ROWS};

/* A forced variant does every convolution, and "cuda" the steps that change the size. */
static bool names_just(const char *ran, const char *variant)
{
    if (!variant)
        return *ran;
    char with_sizes[32];
    snprintf(with_sizes, sizeof with_sizes, "%s+cuda", variant);
    return strcmp(ran, variant) == 0 || strcmp(ran, with_sizes) == 0 || strcmp(ran, "cuda") == 0;
}

/* Every variant must take the even trials, of gauss5. On aligned rows no copy shields the ends. */
static void try_every_alignment(struct station *station, const char *variant)
{
    for (int i = 0; i < 5 * 16; i++) {
        struct sample sample = new_sample(i % 2 ? i / 2 : 0);
        int width = random_between(1, 300), height = random_between(1, 40);
        enum gpufilter_layout layout = MIN(i / 16, (int)sample.last_layout);
        enum gpufilter_status fit = gpufilter_prepare(station->context, sample.filter, width,
                                                      height, layout, &station->error);
        bool may_refuse = i % 2 && variant && strcmp(variant, "looped") != 0;
        if (!(fit == GPUFILTER_UNAVAILABLE && may_refuse) &&
            EXPECT(fit == GPUFILTER_OK, "%s: %s", sample.name, station->error.message)) {
            struct placement from = {i % 16, random_between(-1, 17)};
            struct placement to = {i * 7 % 16, random_between(-1, 17)};
            try_on_device(station, new_trial(sample, width, height, layout, from, to), false);
            try_on_device(station, new_trial(sample, width, height, layout, ALIGNED, ALIGNED),
                          false);
            const char *ran = gpufilter_context_variants(station->context);
            EXPECT(names_just(ran, variant), "'%s' ran", ran);
        }
        gpufilter_filter_free(sample.filter);
    }
}

/* Each filter gets a new context, which no earlier work has given scratch memory. */
static void capture_after_preparing(const char *variant)
{
    for (int i = 0; i < SAMPLE_FILTERS; i++) {
        struct station station;
        if (!EXPECT(open_station(&station, variant), "%s", station.error.message))
            return;
        /* Scratch comes in units of 2 MB, so only a larger image shows that there is enough. */
        bool is_large = !variant && (i == 0 || i == 2 || i == 4);
        int width = is_large ? 1031 : 131, height = is_large ? 701 : 45;
        enum gpufilter_layout layout = i % 2 ? GPUFILTER_RGBA : GPUFILTER_RGB;
        struct sample sample = new_sample(i);
        enum gpufilter_status fit = gpufilter_prepare(station.context, sample.filter, width, height,
                                                      layout, &station.error);
        EXPECT(fit == GPUFILTER_OK || (fit == GPUFILTER_UNAVAILABLE && variant && i > 0), "%s: %s",
               sample.name, station.error.message);
        const struct placement places[] = {ALIGNED, {3, 2}};
        for (int mix = 0; mix < 4 && fit == GPUFILTER_OK; mix++)
            try_on_device(
                &station,
                new_trial(sample, width, height, layout, places[mix % 2], places[mix / 2]), true);
        gpufilter_filter_free(sample.filter);
        close_station(&station);
    }
}

static void an_unprepared_context_grows_on_the_default_stream(void)
{
    struct station station = {.context = gpufilter_context_new("gpu:0", NULL, NULL)};
    for (int i = 0; i < SAMPLE_FILTERS; i++) {
        struct sample sample = new_sample(i);
        struct placement odd = {1, 1};
        try_on_device(&station, new_trial(sample, 30 + 20 * i, 20 + i, GPUFILTER_RGBA, odd, odd),
                      false);
        gpufilter_filter_free(sample.filter);
    }
    gpufilter_context_free(station.context);
}

static void host_memory_is_refused_before_a_kernel_faults(void)
{
    struct gpufilter_context *context = gpufilter_context_new("gpu", NULL, NULL);
    struct gpufilter_filter *filter = gpufilter_filter_new("gauss5", NULL);
    struct block host = new_block(32, 32, GPUFILTER_RGB, ALIGNED), device = device_twin(&host);
    struct gpufilter_error error = {0};
    gpufilter_apply_on_device(context, filter, &host.image, &device.image, NULL, &error);
    EXPECT(strstr(error.message, "source is not in the memory of GPU 0"), "%s", error.message);
    gpufilter_apply_on_device(context, filter, &device.image, &host.image, NULL, &error);
    EXPECT(strstr(error.message, "destination is not in the memory"), "%s", error.message);
    CUDA(cudaDeviceSynchronize());
    CUDA(cudaFree(device.bytes));
    free(host.bytes);
    gpufilter_filter_free(filter);
    gpufilter_context_free(context);
}

static void auto_moves_to_the_gpu_once_the_work_repays_it(void)
{
    enum { PATIENCE = 5000 };
    struct gpufilter_context *context = gpufilter_context_new("auto", NULL, NULL);
    struct sample sample = {.filter = gpufilter_filter_new("median:15", NULL), .name = "median:15"};
    struct trial trial = new_trial(sample, 400, 400, GPUFILTER_RGB, ALIGNED, ALIGNED);
    struct gpufilter_error error;
    enum gpufilter_status status;
    int images = 0;
    do
        status = gpufilter_apply(context, sample.filter, &trial.source.image,
                                 &trial.destination.image, &error);
    while (++images < PATIENCE &&
           strstr("scalar avx2 avx512 neon", gpufilter_context_variants(context)));
    EXPECT(images > 1 && images < PATIENCE, "after %d images: %s", images,
           gpufilter_context_warnings(context));
    end_trial(&trial, status, &error);
    gpufilter_filter_free(sample.filter);
    gpufilter_context_free(context);
}

void run_device_cases(void)
{
    static const char *const variants[] = {NULL, "looped", "unrolled", "fused", "tensor"};
    for (int i = 0; i < COUNT_OF(variants); i++) {
        const char *name = variants[i] ? variants[i] : "the quickest variant";
        struct station station;
        if (!open_station(&station, variants[i])) {
            tap_skip_case(station.error.message, "%s in device memory", name);
            continue;
        }
        try_every_alignment(&station, variants[i]);
        close_station(&station);
        tap_end_case("%s takes every alignment in device memory", name);
        capture_after_preparing(variants[i]);
        tap_end_case("%s is captured in a graph once prepared", name);
    }
    RUN(an_unprepared_context_grows_on_the_default_stream);
    RUN(auto_moves_to_the_gpu_once_the_work_repays_it);
    RUN(host_memory_is_refused_before_a_kernel_faults);
}
