#include "ops/convolve/kernel.h"

#include <math.h>
#include <stdlib.h>

static double *new_ones(int count)
{
    double *values = calloc(count, sizeof *values);
    for (int i = 0; values && i < count; i++)
        values[i] = 1;
    return values;
}

bool kernel_init(struct kernel *kernel, int width, int height, struct gpufilter_error *error)
{
    *kernel = (struct kernel){width, height, new_ones(width), new_ones(height), NULL};
    if (kernel->row && kernel->column)
        return true;
    kernel_free(kernel);
    return FAIL_NO_MEMORY(error);
}

/* Leaves the centre, which is 1. */
static void sample_gaussian(double *taps, int count, double sigma)
{
    int radius = count / 2;
    for (int i = 1; i <= radius; i++)
        taps[radius - i] = taps[radius + i] = exp(-0.5 * (i / sigma) * (i / sigma));
}

bool kernel_init_gaussian(struct kernel *kernel, double sigma_x, double sigma_y,
                          struct gpufilter_error *error)
{
    if (!kernel_init(kernel, 2 * (int)ceil(RADIUS_IN_SIGMAS * sigma_x) + 1,
                     2 * (int)ceil(RADIUS_IN_SIGMAS * sigma_y) + 1, error))
        return false;
    sample_gaussian(kernel->row, kernel->width, sigma_x);
    sample_gaussian(kernel->column, kernel->height, sigma_y);
    kernel_normalise(kernel);
    return true;
}

void kernel_free(struct kernel *kernel)
{
    free(kernel->row);
    free(kernel->column);
    free(kernel->matrix);
    *kernel = (struct kernel){0};
}

static struct weight_totals totals_of(const double *values, int count)
{
    return weights_totals(weights_along(values, 1, count, false));
}

struct weight_totals kernel_totals(const struct kernel *kernel)
{
    if (kernel->matrix)
        return totals_of(kernel->matrix, kernel->width * kernel->height);
    struct weight_totals x = totals_of(kernel->row, kernel->width);
    struct weight_totals y = totals_of(kernel->column, kernel->height);
    return (struct weight_totals){
        .positive = x.positive * y.positive + x.negative * y.negative,
        .negative = x.positive * y.negative + x.negative * y.positive,
        .largest = x.largest * y.largest,
        .nonzero = x.nonzero * y.nonzero,
    };
}

static double net(struct weight_totals totals)
{
    return totals.positive - totals.negative;
}

double kernel_sum(const struct kernel *kernel)
{
    return net(kernel_totals(kernel));
}

double kernel_sum_of_magnitudes(const struct kernel *kernel)
{
    struct weight_totals totals = kernel_totals(kernel);
    return totals.positive + totals.negative;
}

bool kernel_has_negative_weight(const struct kernel *kernel)
{
    return kernel_totals(kernel).negative > 0;
}

static void divide(double *values, int count, double divisor)
{
    for (int i = 0; i < count; i++)
        values[i] = values[i] / divisor + 0.0; /* adding 0 turns -0 into 0 */
}

void kernel_divide(struct kernel *kernel, double divisor)
{
    if (kernel->matrix)
        divide(kernel->matrix, kernel->width * kernel->height, divisor);
    else if (kernel->width > kernel->height)
        divide(kernel->row, kernel->width, divisor);
    else
        divide(kernel->column, kernel->height, divisor);
}

void kernel_normalise(struct kernel *kernel)
{
    if (kernel->matrix) {
        kernel_divide(kernel, kernel_sum(kernel));
        return;
    }
    divide(kernel->row, kernel->width, net(totals_of(kernel->row, kernel->width)));
    divide(kernel->column, kernel->height, net(totals_of(kernel->column, kernel->height)));
}

static int index_of_largest(const double *values, int count)
{
    int largest = 0;
    for (int i = 1; i < count; i++)
        if (fabs(values[i]) > fabs(values[largest]))
            largest = i;
    return largest;
}

/* The greatest unit of which all the values are small multiples, or else the largest magnitude.
 * With it the factors of an integer matrix are integers, which a plan can apply exactly. */
static double common_unit(const double *values, int count)
{
    double largest = fabs(values[index_of_largest(values, count)]);
    double unit = largest;
    for (int i = 0; i < count; i++) {
        for (double rest = fabs(values[i]); rest > 0;) {
            double next = fmod(unit, rest);
            unit = rest;
            rest = next;
        }
        if (unit * INT16_MAX < largest)
            return largest;
    }
    return unit;
}

/* Each factor is the sum of the matrix along the other axis, with signs that make the terms agree.
 * Unlike one row and column, sums average out the rounding of a matrix saved with few digits. */
bool kernel_factorise(struct kernel *factors, const struct kernel *matrix,
                      struct gpufilter_error *error)
{
    int width = matrix->width, height = matrix->height;
    if (!kernel_init(factors, width, height, error))
        return false;
    const double *weights = matrix->matrix;
    double *row = factors->row;
    int pivot = index_of_largest(weights, width * height);

    for (int x = 0; x < width; x++)
        row[x] = 0;
    if (weights[pivot] == 0)
        return true;
    for (int y = 0; y < height; y++) {
        bool opposed = (weights[y * width + pivot % width] < 0) != (weights[pivot] < 0);
        for (int x = 0; x < width; x++)
            row[x] += opposed ? -weights[y * width + x] : weights[y * width + x];
    }
    divide(row, width, copysign(common_unit(row, width), net(totals_of(row, width))));

    for (int y = 0; y < height; y++) {
        factors->column[y] = 0;
        for (int x = 0; x < width; x++)
            factors->column[y] += row[x] < 0 ? -weights[y * width + x] : weights[y * width + x];
    }
    struct weight_totals row_totals = totals_of(row, width);
    divide(factors->column, height, row_totals.positive + row_totals.negative);
    return true;
}

double kernel_distance(const struct kernel *factors, const struct kernel *matrix)
{
    double above = 0, below = 0;
    for (int y = 0; y < matrix->height; y++) {
        for (int x = 0; x < matrix->width; x++) {
            double residual =
                matrix->matrix[y * matrix->width + x] - factors->column[y] * factors->row[x];
            *(residual < 0 ? &below : &above) += fabs(residual);
        }
    }
    return MAX(above, below);
}
