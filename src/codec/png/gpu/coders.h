/* The PNG passes as a GPU decoder and encoder, and what those need of the reader and the writer. */
#ifndef CODEC_PNG_GPU_CODERS_H
#define CODEC_PNG_GPU_CODERS_H

#include "codec/gpu.h"
#include "codec/png/decoder.h"

extern const struct gpu_decoder png_gpu_decoder;
extern const struct gpu_encoder png_gpu_encoder;

const struct pixel_format *png_reader_format(const struct reader *reader);

/* The first IDAT, until that is read. After all of them, reader_finish() goes on from there. */
struct chunk *png_reader_chunk(struct reader *reader);

/* In place of all the writer's strips, with the records of passes.h. */
bool png_writer_put_records(struct writer *writer, void *records, size_t size,
                            struct gpufilter_error *error);

#endif
