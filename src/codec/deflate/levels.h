/* Deflating a piece of a picture, by zlib at a level from 0 to 9 or by the fast encoder at -1. */
#ifndef CODEC_DEFLATE_LEVELS_H
#define CODEC_DEFLATE_LEVELS_H

#include "base/buffer.h"
#include "codec/deflate/deflate.h"

/* Nanoseconds for a predicted sample of a photograph. */
extern const double deflate_cost_by_level[10];

/* How high a piece should be. */
int piece_rows(int row_bytes, int level);

/* Returns the end of the header. */
uint8_t *zlib_write_header(uint8_t *output, int level);

/* A place in `scratch` for a job's data, beside what the encoder needs. NULL after an error. */
uint8_t *deflate_make_room(struct buffer *scratch, size_t size, struct gpufilter_error *error);

/* `output` has room for deflated_bound(), and is moved past what is written. */
bool deflate_at_level(uint8_t **output, const struct deflate_job *job, int level,
                      struct buffer *scratch, struct gpufilter_error *error);

#endif
