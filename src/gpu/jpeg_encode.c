/* An encoder holds its output until that is fetched, so several take turns between waits. */
#include "gpu/jpeg_codec.h"

#include <string.h>

static const char to_do[] = "encode JPEG";

static const nvjpegChromaSubsampling_t samplings[] = {
    [SAMPLING_GRAY] = NVJPEG_CSS_GRAY, [SAMPLING_444] = NVJPEG_CSS_444,
    [SAMPLING_422] = NVJPEG_CSS_422,   [SAMPLING_420] = NVJPEG_CSS_420,
    [SAMPLING_440] = NVJPEG_CSS_440,   [SAMPLING_411] = NVJPEG_CSS_411,
    [SAMPLING_410] = NVJPEG_CSS_410,
};

static bool start_encoder(const struct gpu_jpeg *codec, struct jpeg_encoder *encoder,
                          struct gpufilter_error *error)
{
    nvjpegStatus_t status = NVJPEG_STATUS_SUCCESS;
    if (!encoder->state)
        status = codec->nv.EncoderStateCreate(codec->general, &encoder->state, codec->stream);
    if (!encoder->parameters && status == NVJPEG_STATUS_SUCCESS)
        status = codec->nv.EncoderParamsCreate(codec->general, &encoder->parameters, codec->stream);
    return nvjpeg_check(status, "start a JPEG encoder", error);
}

/* nvJPEG takes tables only from a file. The encoder has room for a copy of `model`. */
static nvjpegStatus_t adopt_tables(const struct gpu_jpeg *codec, struct jpeg_encoder *encoder,
                                   const struct gpu_jpeg_file *model)
{
    struct gpu_jpeg_file *held = &encoder->model;
    if (held->size == model->size && memcmp(held->memory.data, model->memory.data, held->size) == 0)
        return NVJPEG_STATUS_SUCCESS;
    memcpy(held->memory.data, model->memory.data, model->size);
    nvjpegStatus_t status = codec->nv.JpegStreamParse(codec->general, held->memory.data,
                                                      model->size, 0, 0, codec->parsed_model);
    if (status == NVJPEG_STATUS_SUCCESS)
        status = codec->nv.EncoderParamsCopyQuantizationTables(encoder->parameters,
                                                               codec->parsed_model, codec->stream);
    held->size = status == NVJPEG_STATUS_SUCCESS ? model->size : 0;
    return status;
}

static nvjpegStatus_t queue_encoding(const struct gpu_jpeg *codec, struct jpeg_encoder *encoder,
                                     const struct gpu_jpeg_picture *picture)
{
    const struct image *pixels = &picture->filtered;
    nvjpegImage_t image = nvjpeg_image(pixels);
    nvjpegStatus_t status = adopt_tables(codec, encoder, &picture->model);
    if (status == NVJPEG_STATUS_SUCCESS)
        status = codec->nv.EncoderParamsSetSamplingFactors(
            encoder->parameters, samplings[picture->sampling], codec->stream);
    if (status != NVJPEG_STATUS_SUCCESS)
        return status;
    if (pixels->layout == GPUFILTER_GRAY)
        return codec->nv.EncodeYUV(codec->general, encoder->state, encoder->parameters, &image,
                                   NVJPEG_CSS_GRAY, pixels->width, pixels->height, codec->stream);
    return codec->nv.EncodeImage(codec->general, encoder->state, encoder->parameters, &image,
                                 NVJPEG_INPUT_RGBI, pixels->width, pixels->height, codec->stream);
}

bool gpu_jpeg_encode(struct gpu_jpeg *codec, struct gpu_jpeg_picture *picture,
                     struct gpufilter_error *error)
{
    if (codec->encoders_busy == GPU_JPEG_ENCODERS && !gpu_jpeg_finish(codec, error))
        return false;
    struct jpeg_encoder *encoder = &codec->encoders[codec->encoders_busy];
    if (encoder->model.size != picture->model.size)
        encoder->model.size = 0;
    if (!start_encoder(codec, encoder, error) ||
        !buffer_reserve(&encoder->model.memory, picture->model.size, error))
        return false;
    nvjpegStatus_t status = queue_encoding(codec, encoder, picture);
    nvjpeg_record(picture, status, "encode");
    encoder->picture = picture;
    codec->encoders_busy += !picture->refused;
    return nvjpeg_survived(codec, status, to_do, error);
}

static bool fetch_output(const struct gpu_jpeg *codec, const struct jpeg_encoder *encoder,
                         struct gpufilter_error *error)
{
    struct gpu_jpeg_file *output = &encoder->picture->output;
    nvjpegStatus_t status = codec->nv.EncodeRetrieveBitstream(codec->general, encoder->state, NULL,
                                                              &output->size, codec->stream);
    if (status == NVJPEG_STATUS_SUCCESS) {
        if (!buffer_reserve(&output->memory, output->size, error))
            return false;
        status = codec->nv.EncodeRetrieveBitstream(
            codec->general, encoder->state, output->memory.data, &output->size, codec->stream);
    }
    nvjpeg_record(encoder->picture, status, "finish encoding");
    return nvjpeg_survived(codec, status, to_do, error);
}

bool gpu_jpeg_finish(struct gpu_jpeg *codec, struct gpufilter_error *error)
{
    bool fetched = cuda_check(cudaStreamSynchronize(codec->stream), "filter and encode", error);
    for (int i = 0; fetched && i < codec->encoders_busy; i++)
        fetched = fetch_output(codec, &codec->encoders[i], error);
    codec->encoders_busy = 0;
    /* Even after a failure, so that no copy outlasts the memory that it goes to. */
    cudaError_t status = cudaStreamSynchronize(codec->stream);
    return fetched && cuda_check(status, to_do, error);
}
