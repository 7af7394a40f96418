/* Arithmetic on a kernel's real weights. */
#ifndef OPS_CONVOLVE_KERNEL_H
#define OPS_CONVOLVE_KERNEL_H

#include "ops/convolve/weights.h"
#include "ops/filter.h"

/* Makes a separable kernel whose taps are all 1. */
bool kernel_init(struct kernel *kernel, int width, int height, struct gpufilter_error *error);

/* Makes a Gaussian that sums to 1 and reaches RADIUS_IN_SIGMAS, rounded up. */
bool kernel_init_gaussian(struct kernel *kernel, double sigma_x, double sigma_y,
                          struct gpufilter_error *error);
void kernel_free(struct kernel *kernel);

struct weight_totals kernel_totals(const struct kernel *kernel);
double kernel_sum(const struct kernel *kernel);
double kernel_sum_of_magnitudes(const struct kernel *kernel);
bool kernel_has_negative_weight(const struct kernel *kernel);

void kernel_divide(struct kernel *kernel, double divisor);

/* Divides by the sum, which must not be 0. A row and a column then each sum to 1. */
void kernel_normalise(struct kernel *kernel);

/* Makes the separable kernel that stands for `matrix`. It is equal, but for rounding, if `matrix`
 * is separable. If `matrix` has no negative weight then it has none, and the same sum. */
bool kernel_factorise(struct kernel *factors, const struct kernel *matrix,
                      struct gpufilter_error *error);

/* The most by which the results of the two can differ, on samples from 0 to 1. */
double kernel_distance(const struct kernel *factors, const struct kernel *matrix);

#endif
