/* The CPU variants. Each takes every plan, any alignment and stride, and runs on the calling
 * thread; `scratch` is that thread's. They touch no byte outside the images' rows. */
#ifndef CPU_CPU_H
#define CPU_CPU_H

#include "ops/convolve/plan.h"

bool scalar_run(struct buffer *scratch, const struct task *task, struct gpufilter_error *error);
bool avx2_run(struct buffer *scratch, const struct task *task, struct gpufilter_error *error);
bool avx512_run(struct buffer *scratch, const struct task *task, struct gpufilter_error *error);

/* NULL if this processor can run the variant, else why not. */
const char *avx2_unusable(void);
const char *avx512_unusable(void);

/* --gray, between images of one size. */
void cpu_reduce_to_gray(const struct image *destination, const struct image *source);

#endif
