/* The inside of a GPU context, for the files of this folder. */
#ifndef GPU_CONTEXT_H
#define GPU_CONTEXT_H

#include "gpu/gpu.h"
#include "kernels/launch.h"

#include <cuda.h>

struct device_buffer {
    void *data;
    size_t capacity;
};

/* A CUDA array, bound as a texture for reading and as a surface for writing. */
struct texture {
    cudaArray_t array;
    cudaTextureObject_t reader;
    cudaSurfaceObject_t writer;
    int width, height;
};

enum texel_format { TEXELS_UCHAR4, TEXELS_USHORT4, TEXELS_SHORT4, TEXEL_FORMATS };

/* Pinned memory that transfers pass through, in two halves so that copying overlaps them. */
struct staging {
    uint8_t *data;
    size_t half_size;
    cudaEvent_t transferred[2];
};

/* The runtime cannot put a thread back as it was: one that chose no device reads as being on
 * device 0, and choosing that would start it. */
struct driver {
    CUresult (*get_current)(CUcontext *context);
    CUresult (*set_current)(CUcontext context);
};

struct gpu_context {
    int device;
    struct driver driver;
    CUcontext former;
    cudaStream_t own_stream;
    struct queue queue;
    struct device_buffer slots[GPU_IMAGE_SLOTS];
    struct device_buffer scratch; /* a variant's, for the length of one task */
    struct srgb_tables *tables;
    struct texture textures[TEXEL_FORMATS];
    struct staging staging;
};

/* False, with an error that says what the GPU failed `to_do`, unless `status` is success. */
bool cuda_check(cudaError_t status, const char *to_do, struct gpufilter_error *error);

/* Growing discards the contents, and waits for the device. */
bool device_reserve(struct device_buffer *buffer, size_t size, struct gpufilter_error *error);
bool texture_reserve(struct gpu_context *context, enum texel_format format, int width, int height,
                     struct gpufilter_error *error);

void staging_free(struct staging *staging);

/* Puts the sRGB tables in `context->tables`, if the plan needs them. */
bool load_tables(struct gpu_context *context, const struct plan *plan,
                 struct gpufilter_error *error);

#endif
