/* jpeg.h for a build without nvJPEG. No codec is made, so the rest is never reached. */
#include "gpu/jpeg.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

static bool refuse(struct gpufilter_error *error)
{
    return FAIL(error, GPUFILTER_UNAVAILABLE, "this gpufilter was built without nvJPEG");
}

struct gpu_jpeg *gpu_jpeg_new(int gpu_index, struct gpufilter_error *error)
{
    refuse(error);
    return NULL;
}

void gpu_jpeg_free(struct gpu_jpeg *codec)
{
}

struct gpu_jpeg_group_size gpu_jpeg_group_size(const struct gpu_jpeg *codec)
{
    return (struct gpu_jpeg_group_size){0};
}

void *gpu_jpeg_stream(const struct gpu_jpeg *codec)
{
    return NULL;
}

bool gpu_jpeg_decode(struct gpu_jpeg *codec, struct gpu_jpeg_picture *const *pictures, int count,
                     struct gpufilter_error *error)
{
    return refuse(error);
}

bool gpu_jpeg_encode(struct gpu_jpeg *codec, struct gpu_jpeg_picture *picture,
                     struct gpufilter_error *error)
{
    return refuse(error);
}

bool gpu_jpeg_finish(struct gpu_jpeg *codec, struct gpufilter_error *error)
{
    return refuse(error);
}

// NOLINTEND(misc-unused-parameters)
