/* With a = pi x / 3 and s = sin a, sinc(x) sinc(x / 3) is (s / a)^2 (1 - 4/3 s^2). Each s comes by
 * angle addition from the sample under the centre. Any other is at least twice as far from that one
 * as the centre is, so the addition cancels nothing where a is small. */
#include "ops/resize/lanczos.h"

#include <math.h>
#include <stdlib.h>

struct angle {
    double radians, sine, cosine;
};

struct lanczos_estimator {
    double radians_per_sample;
    int reach;
    struct angle offsets[]; /* of the samples from -reach to reach */
};

static struct angle angle_of(double radians)
{
    return (struct angle){radians, sin(radians), cos(radians)};
}

struct lanczos_estimator *lanczos_estimator_new(double stretch, int reach)
{
    struct lanczos_estimator *estimator =
        malloc(sizeof *estimator + (2 * (size_t)reach + 1) * sizeof(struct angle));
    if (!estimator)
        return NULL;
    estimator->radians_per_sample = M_PI / 3 / stretch;
    estimator->reach = reach;
    for (int i = 0; i <= reach; i++) {
        struct angle angle = angle_of(i * estimator->radians_per_sample);
        estimator->offsets[reach - i] = (struct angle){-angle.radians, -angle.sine, angle.cosine};
        estimator->offsets[reach + i] = angle;
    }
    return estimator;
}

double lanczos_estimate(const struct lanczos_estimator *estimator, double centre,
                        struct interval samples, double *weights)
{
    int middle = (int)centre;
    struct angle base = angle_of((middle + 0.5 - centre) * estimator->radians_per_sample);
    const struct angle *offsets = estimator->offsets + (estimator->reach + samples.first - middle);
    double sum = 0;
    for (int i = 0; i < samples.count; i++) {
        double radians = base.radians + offsets[i].radians;
        double sine = base.sine * offsets[i].cosine + base.cosine * offsets[i].sine;
        double sinc = radians == 0 ? 1 : sine / radians;
        weights[i] = sinc * sinc * (1 - 4.0 / 3 * sine * sine);
        sum += weights[i];
    }
    return sum;
}
