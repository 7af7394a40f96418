/* JPEG to and from a GPU's memory, through nvJPEG. No CUDA type appears here, and jpeg_absent.c
 * stands in for a build without nvJPEG. */
#ifndef GPU_JPEG_H
#define GPU_JPEG_H

#include "base/image.h"

/* What throughput and memory depend on. */
enum {
    /* Codecs at work, so that one encodes while the other decodes. More contend in the driver. */
    GPU_JPEG_CODECS = 2,
    /* Threads for each of them: the others read and write files meanwhile. */
    GPU_JPEG_THREADS_PER_CODEC = 3,
    /* A group's pictures for each core of a hardware decoder. */
    GPU_JPEG_PICTURES_PER_CORE = 2,
    /* And without one, where nvJPEG leaves batches of up to 100 to the CPU. */
    GPU_JPEG_MAX_GROUP = 128,
    /* A codec's encodings in flight between waits. Each has several pictures' worth of memory. */
    GPU_JPEG_ENCODERS = 7,
    /* Larger pictures and files are left to the CPU, which streams them. */
    GPU_JPEG_MAX_PIXELS = 64 << 20,
    GPU_JPEG_MAX_FILE_BYTES = 64 << 20,
    /* A group ends once it has this much: 128 photos of 4 megapixels. */
    GPU_JPEG_GROUP_PIXELS = 512 << 20,
    GPU_JPEG_GROUP_FILE_BYTES = 128 << 20,
};

enum gpu_jpeg_sampling {
    SAMPLING_OTHER,
    SAMPLING_GRAY,
    SAMPLING_444,
    SAMPLING_422,
    SAMPLING_420,
    SAMPLING_440,
    SAMPLING_411,
    SAMPLING_410,
};

struct gpu_jpeg_file {
    struct buffer memory;
    size_t size;
};

struct gpu_jpeg_picture {
    struct gpu_jpeg_file input, output;
    bool has_one_scan;
    /* The output's. Its quantisation tables are those of `model`, a small YCbCr JPEG. */
    enum gpu_jpeg_sampling sampling;
    struct gpu_jpeg_file model;
    /* Grey or RGB. The caller sets their size and layout, and decoding places them. */
    struct image decoded, filtered;
    bool by_hardware;
    /* What nvJPEG would not do with this picture, such as "decode", and its status; else NULL. The
     * rest of the group goes on. */
    const char *refused;
    int status;
};

/* A decoder, an encoder and a stream, for one thread at a time. Calls fail only if the GPU does or
 * memory runs out; the whole group is then lost, and another may be tried. */
struct gpu_jpeg;

/* Loads nvJPEG, for a GPU that gpu_open() has accepted. */
struct gpu_jpeg *gpu_jpeg_new(int gpu_index, struct gpufilter_error *error);
void gpu_jpeg_free(struct gpu_jpeg *codec);

struct gpu_jpeg_group_size {
    int pictures;
    int64_t pixels;
};

/* The size at which a group should end. */
struct gpu_jpeg_group_size gpu_jpeg_group_size(const struct gpu_jpeg *codec);

/* A cudaStream_t. */
void *gpu_jpeg_stream(const struct gpu_jpeg *codec);

/* Begins a group, which lasts until gpu_jpeg_finish(). */
bool gpu_jpeg_decode(struct gpu_jpeg *codec, struct gpu_jpeg_picture *const *pictures, int count,
                     struct gpufilter_error *error);

/* Queues the encoding of `filtered`. The group's pictures share that memory, so each must be
 * filtered on the stream just before this call. */
bool gpu_jpeg_encode(struct gpu_jpeg *codec, struct gpu_jpeg_picture *picture,
                     struct gpufilter_error *error);

/* Waits until each picture that was encoded has its `output`, or is refused. */
bool gpu_jpeg_finish(struct gpu_jpeg *codec, struct gpufilter_error *error);

#endif
