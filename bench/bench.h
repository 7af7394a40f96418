/* The modes of gpufilter-bench. Each takes its own name as argv[0], and returns the exit status. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include "graph/runner.h"

int bench_cpu(int argc, char **argv);
int bench_gpu(int argc, char **argv);
int bench_jpeg(int argc, char **argv);
int bench_experiments(int argc, char **argv);

/* Ends the program with the error's message unless `succeeded`. */
void require(bool succeeded, const struct gpufilter_error *error);

/* Seeded random pixels in new unpadded rows, for the caller to free. */
struct image random_image(int width, int height, enum gpufilter_layout layout);

/* Like require(), these end the program when they fail. The images have unpadded rows. */
void parse_size(const char *text, int *width, int *height);
/* `text` is a step, or else "gray", "srgb" or "turn:N": --gray, --srgb on Display P3, or turning
 * EXIF's orientation N upright. */
void plan_step(struct chain *chain, struct filter *filter, const char *text,
               const struct image *source);
void require_same(const struct image *actual, const struct image *expected, const char *variant,
                  const char *filter);

/* Sorts the values. */
double median(double *values, int count);

#endif
