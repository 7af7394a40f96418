/* The inside of a struct gpu_jpeg, for the files that implement jpeg.h. */
#ifndef GPU_JPEG_CODEC_H
#define GPU_JPEG_CODEC_H

#include "device/cuda/queue.h"
#include "gpu/jpeg.h"

#include <nvjpeg.h>

/* The library's functions, without their prefix. */
struct nvjpeg_functions {
    __typeof__(nvjpegCreateEx) *CreateEx;
    __typeof__(nvjpegDestroy) *Destroy;
    __typeof__(nvjpegJpegStateCreate) *JpegStateCreate;
    __typeof__(nvjpegJpegStateDestroy) *JpegStateDestroy;
    __typeof__(nvjpegJpegStreamCreate) *JpegStreamCreate;
    __typeof__(nvjpegJpegStreamDestroy) *JpegStreamDestroy;
    __typeof__(nvjpegJpegStreamParse) *JpegStreamParse;
    __typeof__(nvjpegJpegStreamParseHeader) *JpegStreamParseHeader;
    __typeof__(nvjpegGetImageInfo) *GetImageInfo;
    __typeof__(nvjpegDecode) *Decode;
    __typeof__(nvjpegDecodeBatched) *DecodeBatched;
    __typeof__(nvjpegDecodeBatchedInitialize) *DecodeBatchedInitialize;
    __typeof__(nvjpegDecodeBatchedSupported) *DecodeBatchedSupported;
    __typeof__(nvjpegEncoderStateCreate) *EncoderStateCreate;
    __typeof__(nvjpegEncoderStateDestroy) *EncoderStateDestroy;
    __typeof__(nvjpegEncoderParamsCreate) *EncoderParamsCreate;
    __typeof__(nvjpegEncoderParamsDestroy) *EncoderParamsDestroy;
    __typeof__(nvjpegEncoderParamsCopyQuantizationTables) *EncoderParamsCopyQuantizationTables;
    __typeof__(nvjpegEncoderParamsSetSamplingFactors) *EncoderParamsSetSamplingFactors;
    __typeof__(nvjpegEncodeImage) *EncodeImage;
    __typeof__(nvjpegEncodeYUV) *EncodeYUV;
    __typeof__(nvjpegEncodeRetrieveBitstream) *EncodeRetrieveBitstream;
    __typeof__(nvjpegSetDeviceMemoryPadding) *SetDeviceMemoryPadding;
    __typeof__(nvjpegSetPinnedMemoryPadding) *SetPinnedMemoryPadding;
    /* NULL in early releases of CUDA 12. */
    nvjpegStatus_t (*GetHardwareDecoderInfo)(nvjpegHandle_t, unsigned *engines, unsigned *cores);
};

struct jpeg_encoder {
    nvjpegEncoderState_t state;
    nvjpegEncoderParams_t parameters;
    struct gpu_jpeg_file model;       /* whose tables the parameters hold */
    struct gpu_jpeg_picture *picture; /* in flight */
};

struct gpu_jpeg {
    struct nvjpeg_functions nv;
    int device;
    struct gpu_jpeg_group_size group_size;
    cudaStream_t stream;
    struct buffer pixels;

    /* Encodes, and decodes one by one what the batch decoder does not take. */
    nvjpegHandle_t general;
    nvjpegJpegState_t single_state;
    nvjpegJpegStream_t parsed_model;

    nvjpegHandle_t batch;
    bool batch_is_hardware;
    nvjpegJpegState_t batch_state;
    nvjpegJpegStream_t parsed_input;
    int batch_count; /* what the state is set up for; 0 if it must be set up again */
    nvjpegOutputFormat_t batch_format;

    struct jpeg_encoder encoders[GPU_JPEG_ENCODERS];
    int encoders_busy;
};

/* As cuda_check(). */
bool nvjpeg_check(nvjpegStatus_t status, const char *to_do, struct gpufilter_error *error);

/* Whether the GPU is fit to go on after a call on some pictures, however that ended for them. */
bool nvjpeg_survived(const struct gpu_jpeg *codec, nvjpegStatus_t status, const char *to_do,
                     struct gpufilter_error *error);

static inline void nvjpeg_record(struct gpu_jpeg_picture *picture, nvjpegStatus_t status,
                                 const char *step)
{
    picture->refused = status == NVJPEG_STATUS_SUCCESS ? NULL : step;
    picture->status = status;
}

static inline nvjpegImage_t nvjpeg_image(const struct image *image)
{
    return (nvjpegImage_t){.channel = {image->pixels}, .pitch = {image->stride}};
}

#endif
