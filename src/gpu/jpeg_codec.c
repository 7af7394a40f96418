/* Loading nvJPEG, and a codec's life. */
#include "gpu/jpeg_codec.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

/* Interpolated chroma is what libjpeg-turbo gives. */
#ifdef NVJPEG_FLAGS_UPSAMPLING_WITH_INTERPOLATION
enum { DECODER_FLAGS = NVJPEG_FLAGS_UPSAMPLING_WITH_INTERPOLATION };
#else
enum { DECODER_FLAGS = NVJPEG_FLAGS_DEFAULT };
#endif

/* nvJPEG's buffers grow in steps of this, and so not for each file that is a little larger. */
enum { GROWTH_BYTES = 1 << 20 };

/* 3 for the pixels, up to 6 for coefficients, and as much again for the rest and for others. */
enum { DEVICE_BYTES_PER_PIXEL = 18 };

bool nvjpeg_check(nvjpegStatus_t status, const char *to_do, struct gpufilter_error *error)
{
    if (status == NVJPEG_STATUS_ALLOCATOR_FAILURE)
        return FAIL(error, GPUFILTER_FAILED, "the GPU failed to %s: out of memory", to_do);
    return status == NVJPEG_STATUS_SUCCESS ||
           FAIL(error, GPUFILTER_FAILED, "the GPU failed to %s: nvJPEG status %d", to_do, status);
}

bool nvjpeg_survived(const struct gpu_jpeg *codec, nvjpegStatus_t status, const char *to_do,
                     struct gpufilter_error *error)
{
    /* A bad file can give any other status, so the stream is asked whether the GPU still works. */
    if (status == NVJPEG_STATUS_ALLOCATOR_FAILURE)
        return nvjpeg_check(status, to_do, error);
    return status == NVJPEG_STATUS_SUCCESS ||
           cuda_check(cudaStreamSynchronize(codec->stream), to_do, error);
}

#define FIND(name) (*(void **)&nv->name = dlsym(library, "nvjpeg" #name))

/* The library stays loaded, since it has registered kernels with the driver. */
static bool load_library(struct nvjpeg_functions *nv, struct gpufilter_error *error)
{
    char name[32];
    snprintf(name, sizeof name, "libnvjpeg.so.%d", NVJPEG_VER_MAJOR);
    void *library = dlopen(name, RTLD_LAZY);
    if (library)
        FIND(GetHardwareDecoderInfo);
    bool found = library && FIND(CreateEx) && FIND(Destroy) && FIND(JpegStateCreate) &&
                 FIND(JpegStateDestroy) && FIND(JpegStreamCreate) && FIND(JpegStreamDestroy) &&
                 FIND(JpegStreamParse) && FIND(JpegStreamParseHeader) && FIND(GetImageInfo) &&
                 FIND(Decode) && FIND(DecodeBatched) && FIND(DecodeBatchedInitialize) &&
                 FIND(DecodeBatchedSupported) && FIND(EncoderStateCreate) &&
                 FIND(EncoderStateDestroy) && FIND(EncoderParamsCreate) &&
                 FIND(EncoderParamsDestroy) && FIND(EncoderParamsCopyQuantizationTables) &&
                 FIND(EncoderParamsSetSamplingFactors) && FIND(EncodeImage) && FIND(EncodeYUV) &&
                 FIND(EncodeRetrieveBitstream) && FIND(SetDeviceMemoryPadding) &&
                 FIND(SetPinnedMemoryPadding);
    return found || FAIL(error, GPUFILTER_UNAVAILABLE,
                         "cannot load nvJPEG: %s; install it, or add its folder to LD_LIBRARY_PATH",
                         dlerror());
}

static nvjpegStatus_t create_handle(const struct nvjpeg_functions *nv, nvjpegBackend_t backend,
                                    nvjpegHandle_t *handle)
{
    nvjpegHandle_t created;
    nvjpegStatus_t status = nv->CreateEx(backend, NULL, NULL, DECODER_FLAGS, &created);
    if (status != NVJPEG_STATUS_SUCCESS)
        return status;
    *handle = created;
    status = nv->SetDeviceMemoryPadding(GROWTH_BYTES, created);
    return status == NVJPEG_STATUS_SUCCESS ? nv->SetPinnedMemoryPadding(GROWTH_BYTES, created)
                                           : status;
}

static bool start_decoders(struct gpu_jpeg *codec, struct gpufilter_error *error)
{
    const struct nvjpeg_functions *nv = &codec->nv;
    const char *to_do = "start a JPEG decoder";
    nvjpegStatus_t status = create_handle(nv, NVJPEG_BACKEND_HARDWARE, &codec->batch);
    codec->batch_is_hardware = codec->batch != NULL;
    if (!codec->batch && status != NVJPEG_STATUS_ALLOCATOR_FAILURE)
        status = create_handle(nv, NVJPEG_BACKEND_GPU_HYBRID, &codec->batch);
    return nvjpeg_check(status, to_do, error) &&
           nvjpeg_check(nv->JpegStateCreate(codec->batch, &codec->batch_state), to_do, error) &&
           nvjpeg_check(nv->JpegStreamCreate(codec->batch, &codec->parsed_input), to_do, error) &&
           nvjpeg_check(create_handle(nv, NVJPEG_BACKEND_DEFAULT, &codec->general), to_do, error) &&
           nvjpeg_check(nv->JpegStreamCreate(codec->general, &codec->parsed_model), to_do, error);
}

static int count_hardware_cores(const struct gpu_jpeg *codec)
{
    enum { CORES_OF_AN_A100 = 5 };
    unsigned engines = 0, cores = 0;
    bool told =
        codec->nv.GetHardwareDecoderInfo &&
        codec->nv.GetHardwareDecoderInfo(codec->batch, &engines, &cores) == NVJPEG_STATUS_SUCCESS;
    return told && engines * cores > 0 ? (int)(engines * cores) : CORES_OF_AN_A100;
}

static bool choose_group_size(struct gpu_jpeg *codec, struct gpufilter_error *error)
{
    size_t free_bytes, total_bytes;
    if (!cuda_check(cudaMemGetInfo(&free_bytes, &total_bytes), "start", error))
        return false;
    int pictures = codec->batch_is_hardware
                       ? GPU_JPEG_PICTURES_PER_CORE * count_hardware_cores(codec)
                       : GPU_JPEG_MAX_GROUP;
    int64_t pixels = (int64_t)(free_bytes / GPU_JPEG_CODECS / DEVICE_BYTES_PER_PIXEL);
    codec->group_size = (struct gpu_jpeg_group_size){MIN(pictures, GPU_JPEG_MAX_GROUP),
                                                     MAX(1, MIN(pixels, GPU_JPEG_GROUP_PIXELS))};
    return true;
}

struct gpu_jpeg *gpu_jpeg_new(int gpu_index, struct gpufilter_error *error)
{
    struct gpu_jpeg *codec = calloc(1, sizeof *codec);
    if (!codec) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    codec->device = gpu_index;
    if (load_library(&codec->nv, error) && cuda_check(cudaSetDevice(gpu_index), "start", error) &&
        cuda_check(cudaStreamCreateWithFlags(&codec->stream, cudaStreamNonBlocking),
                   "create a stream", error) &&
        start_decoders(codec, error) && choose_group_size(codec, error))
        return codec;
    gpu_jpeg_free(codec);
    return NULL;
}

static void release(struct gpu_jpeg *codec)
{
    const struct nvjpeg_functions *nv = &codec->nv;
    for (int i = 0; i < GPU_JPEG_ENCODERS; i++) {
        if (codec->encoders[i].parameters)
            nv->EncoderParamsDestroy(codec->encoders[i].parameters);
        if (codec->encoders[i].state)
            nv->EncoderStateDestroy(codec->encoders[i].state);
    }
    if (codec->parsed_model)
        nv->JpegStreamDestroy(codec->parsed_model);
    if (codec->parsed_input)
        nv->JpegStreamDestroy(codec->parsed_input);
    if (codec->single_state)
        nv->JpegStateDestroy(codec->single_state);
    if (codec->batch_state)
        nv->JpegStateDestroy(codec->batch_state);
    if (codec->general)
        nv->Destroy(codec->general);
    if (codec->batch)
        nv->Destroy(codec->batch);
    cudaFree(codec->pixels.data);
    cudaStreamDestroy(codec->stream);
}

void gpu_jpeg_free(struct gpu_jpeg *codec)
{
    if (!codec)
        return;
    /* On a GPU that has failed for good, nvJPEG's destructors may end the process. */
    if (codec->stream && cudaSetDevice(codec->device) == cudaSuccess &&
        cudaStreamSynchronize(codec->stream) == cudaSuccess)
        release(codec);
    for (int i = 0; i < GPU_JPEG_ENCODERS; i++)
        buffer_free(&codec->encoders[i].model.memory);
    free(codec);
}

struct gpu_jpeg_group_size gpu_jpeg_group_size(const struct gpu_jpeg *codec)
{
    return codec->group_size;
}

void *gpu_jpeg_stream(const struct gpu_jpeg *codec)
{
    return codec->stream;
}
