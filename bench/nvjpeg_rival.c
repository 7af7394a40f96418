#include "nvjpeg_rival.h"

#include "base/clock.h"
#include "bench.h"

#include <nvjpeg.h>

/* A batch keeps every core of a hardware decoder busy. An encoder holds its output until that is
 * fetched, so several take turns between waits. */
enum { BATCH = 64, ENCODERS = 8 };

/* Both CUDA's and nvJPEG's calls give 0 for success. */
#define CHECK(call) check((int)(call), #call)

struct rival {
    cudaStream_t stream;
    nvjpegHandle_t general, batched;
    nvjpegJpegState_t decoder;
    nvjpegEncoderState_t encoders[ENCODERS];
    nvjpegEncoderParams_t parameters;
    const struct image *image;
    const unsigned char *files[BATCH];
    size_t sizes[BATCH];
    nvjpegImage_t pixels[BATCH];
    struct buffer output;
};

static void check(int status, const char *call)
{
    struct gpufilter_error error;
    require(status == 0 || FAIL(&error, GPUFILTER_FAILED, "status %d from %s", status, call),
            &error);
}

/* Returns the name of the best that takes the file. */
static const char *start_decoder(struct rival *rival, nvjpegJpegStream_t parsed)
{
    int objection = 1;
    if (nvjpegCreateEx(NVJPEG_BACKEND_HARDWARE, NULL, NULL, 0, &rival->batched) == 0)
        CHECK(nvjpegDecodeBatchedSupported(rival->batched, parsed, &objection));
    if (objection)
        CHECK(nvjpegCreateEx(NVJPEG_BACKEND_GPU_HYBRID, NULL, NULL, 0, &rival->batched));
    CHECK(nvjpegJpegStateCreate(rival->batched, &rival->decoder));
    CHECK(nvjpegDecodeBatchedInitialize(
        rival->batched, rival->decoder, BATCH, 1,
        rival->image->layout == GPUFILTER_GRAY ? NVJPEG_OUTPUT_Y : NVJPEG_OUTPUT_RGBI));
    return objection ? "hybrid" : "hardware";
}

static void start_encoders(struct rival *rival, nvjpegJpegStream_t parsed)
{
    nvjpegChromaSubsampling_t sampling;
    CHECK(nvjpegJpegStreamGetChromaSubsampling(parsed, &sampling));
    CHECK(nvjpegEncoderParamsCreate(rival->general, &rival->parameters, rival->stream));
    CHECK(nvjpegEncoderParamsCopyQuantizationTables(rival->parameters, parsed, rival->stream));
    CHECK(nvjpegEncoderParamsSetSamplingFactors(rival->parameters, sampling, rival->stream));
    for (int i = 0; i < ENCODERS; i++)
        CHECK(nvjpegEncoderStateCreate(rival->general, &rival->encoders[i], rival->stream));
}

/* With room for whole blocks. */
static nvjpegImage_t new_pixels(const struct image *image)
{
    size_t pitch = ROUND_UP(ROUND_UP(image->width, 32) * image_pixel_bytes(image), 256);
    void *data;
    CHECK(cudaMalloc(&data, pitch * ROUND_UP(image->height, 32)));
    return (nvjpegImage_t){{data}, {pitch}};
}

static void encode(struct rival *rival, nvjpegEncoderState_t encoder, const nvjpegImage_t *pixels)
{
    const struct image *image = rival->image;
    if (image->layout == GPUFILTER_GRAY)
        CHECK(nvjpegEncodeYUV(rival->general, encoder, rival->parameters, pixels, NVJPEG_CSS_GRAY,
                              image->width, image->height, rival->stream));
    else
        CHECK(nvjpegEncodeImage(rival->general, encoder, rival->parameters, pixels,
                                NVJPEG_INPUT_RGBI, image->width, image->height, rival->stream));
}

static void fetch(struct rival *rival, nvjpegEncoderState_t encoder)
{
    size_t size;
    struct gpufilter_error error;
    CHECK(nvjpegEncodeRetrieveBitstream(rival->general, encoder, NULL, &size, rival->stream));
    require(buffer_reserve(&rival->output, size, &error), &error);
    CHECK(nvjpegEncodeRetrieveBitstream(rival->general, encoder, rival->output.data, &size,
                                        rival->stream));
}

static void run_batch(struct rival *rival)
{
    CHECK(nvjpegDecodeBatched(rival->batched, rival->decoder, rival->files, rival->sizes,
                              rival->pixels, rival->stream));
    for (int first = 0; first < BATCH; first += ENCODERS) {
        for (int i = 0; i < ENCODERS; i++)
            encode(rival, rival->encoders[i], &rival->pixels[first + i]);
        CHECK(cudaStreamSynchronize(rival->stream));
        for (int i = 0; i < ENCODERS; i++)
            fetch(rival, rival->encoders[i]);
    }
    CHECK(cudaStreamSynchronize(rival->stream));
}

double nvjpeg_pictures_per_second(struct bytes file, const struct image *image, int count,
                                  const char **decoder)
{
    static struct rival rival;
    nvjpegJpegStream_t parsed;
    rival.image = image;
    CHECK(cudaStreamCreateWithFlags(&rival.stream, cudaStreamNonBlocking));
    CHECK(nvjpegCreateSimple(&rival.general));
    CHECK(nvjpegJpegStreamCreate(rival.general, &parsed));
    CHECK(nvjpegJpegStreamParse(rival.general, file.data, file.size, 0, 0, parsed));
    *decoder = start_decoder(&rival, parsed);
    start_encoders(&rival, parsed);
    for (int i = 0; i < BATCH; i++) {
        rival.files[i] = file.data;
        rival.sizes[i] = file.size;
        rival.pixels[i] = new_pixels(image);
    }
    run_batch(&rival); /* to take the memory */
    int done = 0;
    double start = monotonic_ms();
    for (; done < count; done += BATCH)
        run_batch(&rival);
    return done / (monotonic_ms() - start) * 1e3;
}
