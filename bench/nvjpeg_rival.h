/* nvJPEG's batched decoder and its encoder, which keeps the file's tables and sampling. */
#ifndef BENCH_NVJPEG_RIVAL_H
#define BENCH_NVJPEG_RIVAL_H

#include "codec/codec.h"

/* For about `count` copies of `file`, whose pixels are like `image`. Names the decoder that it
 * used. Call it once, since it frees nothing. */
double nvjpeg_pictures_per_second(struct bytes file, const struct image *image, int count,
                                  const char **decoder);

#endif
