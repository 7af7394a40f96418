/* A file alone decides which decoder it gets, so its pixels do not depend on its group. */
#include "gpu/jpeg_codec.h"

static const char to_do[] = "decode JPEG";

/* Sets the stride, and returns the size. Both leave room for whole blocks. */
static size_t lay_out(struct image *image)
{
    enum { ALIGNMENT = 256, LARGEST_BLOCK = 32 };
    int row_bytes = ROUND_UP(image->width, LARGEST_BLOCK) * layout_channels(image->layout);
    image->stride = ROUND_UP(row_bytes, ALIGNMENT);
    return (size_t)image->stride * ROUND_UP(image->height, LARGEST_BLOCK);
}

static bool place_group(struct gpu_jpeg *codec, struct gpu_jpeg_picture *const *pictures, int count,
                        struct gpufilter_error *error)
{
    size_t decoded_bytes = 0, filtered_bytes = 0;
    for (int i = 0; i < count; i++) {
        size_t size = lay_out(&pictures[i]->filtered);
        filtered_bytes = MAX(filtered_bytes, size);
        decoded_bytes += lay_out(&pictures[i]->decoded);
    }
    if (!cuda_reserve(&codec->pixels, filtered_bytes + decoded_bytes, error))
        return false;
    uint8_t *next = (uint8_t *)codec->pixels.data + filtered_bytes;
    for (int i = 0; i < count; i++) {
        pictures[i]->filtered.pixels = codec->pixels.data;
        pictures[i]->decoded.pixels = next;
        next += lay_out(&pictures[i]->decoded);
    }
    return true;
}

static nvjpegOutputFormat_t format_of(const struct gpu_jpeg_picture *picture)
{
    return picture->decoded.layout == GPUFILTER_GRAY ? NVJPEG_OUTPUT_Y : NVJPEG_OUTPUT_RGBI;
}

/* nvJPEG writes as many pixels as it finds declared, so it must read the header as we did. */
static nvjpegStatus_t check_header(const struct gpu_jpeg *codec,
                                   const struct gpu_jpeg_picture *picture)
{
    int components, widths[NVJPEG_MAX_COMPONENT], heights[NVJPEG_MAX_COMPONENT];
    nvjpegChromaSubsampling_t sampling;
    const struct image *image = &picture->decoded;
    nvjpegStatus_t status =
        codec->nv.GetImageInfo(codec->general, picture->input.memory.data, picture->input.size,
                               &components, &sampling, widths, heights);
    if (status != NVJPEG_STATUS_SUCCESS)
        return status;
    bool agrees = sampling != NVJPEG_CSS_UNKNOWN && components == layout_channels(image->layout) &&
                  widths[0] == image->width && heights[0] == image->height;
    return agrees ? NVJPEG_STATUS_SUCCESS : NVJPEG_STATUS_JPEG_NOT_SUPPORTED;
}

static bool suits_batch(const struct gpu_jpeg *codec, const struct gpu_jpeg_picture *picture)
{
    if (!picture->has_one_scan || !codec->batch_is_hardware)
        return picture->has_one_scan;
    int objection = -1;
    return codec->nv.JpegStreamParseHeader(codec->batch, picture->input.memory.data,
                                           picture->input.size,
                                           codec->parsed_input) == NVJPEG_STATUS_SUCCESS &&
           codec->nv.DecodeBatchedSupported(codec->batch, codec->parsed_input, &objection) ==
               NVJPEG_STATUS_SUCCESS &&
           objection == 0;
}

/* Waits even after a failure: the next call uses the same staging memory. */
static bool await_decoder(const struct gpu_jpeg *codec, nvjpegStatus_t status,
                          struct gpufilter_error *error)
{
    return cuda_check(cudaStreamSynchronize(codec->stream), to_do, error) &&
           nvjpeg_survived(codec, status, to_do, error);
}

static bool decode_alone(struct gpu_jpeg *codec, struct gpu_jpeg_picture *picture,
                         struct gpufilter_error *error)
{
    if (!codec->single_state &&
        !nvjpeg_check(codec->nv.JpegStateCreate(codec->general, &codec->single_state), to_do,
                      error))
        return false;
    nvjpegImage_t image = nvjpeg_image(&picture->decoded);
    nvjpegStatus_t status =
        codec->nv.Decode(codec->general, codec->single_state, picture->input.memory.data,
                         picture->input.size, format_of(picture), &image, codec->stream);
    nvjpeg_record(picture, status, "decode");
    return await_decoder(codec, status, error);
}

struct batch {
    int count;
    struct gpu_jpeg_picture *pictures[GPU_JPEG_MAX_GROUP];
};

/* The pictures have one layout, and are all refused if any is bad. */
static bool try_batch(struct gpu_jpeg *codec, struct gpu_jpeg_picture *const *pictures, int count,
                      struct gpufilter_error *error)
{
    const unsigned char *files[GPU_JPEG_MAX_GROUP];
    size_t sizes[GPU_JPEG_MAX_GROUP];
    nvjpegImage_t images[GPU_JPEG_MAX_GROUP];
    for (int i = 0; i < count; i++) {
        files[i] = pictures[i]->input.memory.data;
        sizes[i] = pictures[i]->input.size;
        images[i] = nvjpeg_image(&pictures[i]->decoded);
    }
    nvjpegOutputFormat_t format = format_of(pictures[0]);
    nvjpegStatus_t status = NVJPEG_STATUS_SUCCESS;
    if (count != codec->batch_count || format != codec->batch_format)
        status =
            codec->nv.DecodeBatchedInitialize(codec->batch, codec->batch_state, count, 1, format);
    if (status == NVJPEG_STATUS_SUCCESS)
        status = codec->nv.DecodeBatched(codec->batch, codec->batch_state, files, sizes, images,
                                         codec->stream);
    codec->batch_count = status == NVJPEG_STATUS_SUCCESS ? count : 0;
    codec->batch_format = format;
    for (int i = 0; i < count; i++) {
        nvjpeg_record(pictures[i], status, "batch-decode");
        pictures[i]->by_hardware = codec->batch_is_hardware;
    }
    return await_decoder(codec, status, error);
}

static bool decode_batch(struct gpu_jpeg *codec, const struct batch *batch,
                         struct gpufilter_error *error)
{
    if (batch->count > 0 && !try_batch(codec, batch->pictures, batch->count, error))
        return false;
    for (int i = 0; i < batch->count && batch->count > 1; i++)
        if (batch->pictures[i]->refused && !try_batch(codec, &batch->pictures[i], 1, error))
            return false;
    return true;
}

bool gpu_jpeg_decode(struct gpu_jpeg *codec, struct gpu_jpeg_picture *const *pictures, int count,
                     struct gpufilter_error *error)
{
    codec->encoders_busy = 0; /* a group that failed may have left some, and work on the stream */
    if (!cuda_check(cudaSetDevice(codec->device), to_do, error) ||
        !cuda_check(cudaStreamSynchronize(codec->stream), to_do, error) ||
        !place_group(codec, pictures, count, error))
        return false;
    struct batch grey = {0}, colour = {0};
    for (int i = 0; i < count; i++) {
        struct gpu_jpeg_picture *picture = pictures[i];
        struct batch *batch = picture->decoded.layout == GPUFILTER_GRAY ? &grey : &colour;
        picture->by_hardware = false;
        nvjpeg_record(picture, check_header(codec, picture), "parse");
        if (picture->refused)
            continue;
        if (suits_batch(codec, picture))
            batch->pictures[batch->count++] = picture;
        else if (!decode_alone(codec, picture, error))
            return false;
    }
    return decode_batch(codec, &grey, error) && decode_batch(codec, &colour, error);
}
