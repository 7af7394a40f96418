/* Lanczos weights from one sine and cosine a result, where the definition takes two sines a sample.
 * Their last bits differ from the definition's, so they can decide only roundings that are clear.
 *
 * Before the division by their sum S, both are within e = 2^-46 of the real function: a few dozen
 * roundings of 2^-53, and a slope below 2. A result's n samples have S > 0.45 and S > n / 8, so the
 * division leaves (e + n e / S) / S < 20 e in each. The two weights so differ by less than 2^-40,
 * and running sums of them by less than 2^-38 + n 2^-51. */
#ifndef OPS_RESIZE_LANCZOS_H
#define OPS_RESIZE_LANCZOS_H

#include "ops/filter.h"

struct lanczos_estimator;

/* For a window that is `stretch` times as wide as usual, and reaches no sample that is more than
 * `reach` from the one under its centre. Needs free(). NULL if there is no memory. */
struct lanczos_estimator *lanczos_estimator_new(double stretch, int reach);

/* Returns the sum, by which the weights have yet to be divided. */
double lanczos_estimate(const struct lanczos_estimator *estimator, double centre,
                        struct interval samples, double *weights);

#endif
