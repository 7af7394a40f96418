/* Chooses the grids of wide Gaussians, and their taps. */
#include "ops/blur/coarse.h"

#include "ops/convolve/kernel.h"

/* Weights are known by their values, so that a kernel file from --show gives the same pixels.
 * Returns 0 for a single weight, and NAN for those of no Gaussian that ends by 3 sigma. */
static double sigma_of(const double *weights, int count)
{
    int radius = count / 2;
    if (count == 1)
        return 0;
    double peak = weights[radius], sigma = radius / sqrt(-2 * log(weights[0] / peak));
    if (count % 2 == 0 || !(3 * sigma < radius + 0.001))
        return NAN;
    for (int i = -radius; i <= radius; i++)
        if (!(fabs(weights[radius + i] / peak - exp(-0.5 * (i / sigma) * (i / sigma))) < 1e-9))
            return NAN;
    return sigma;
}

/* With s steps to a sigma, the worst pattern gives an error of 21 / s^2 levels from a linear
 * spline's straight lines between the grid's points, and 0.84 / s from the blurring of the kernel's
 * cut ends. `gain` multiplies both. Ten steps also keep photographs within a few hundredths of a
 * level. */
static double least_steps_per_sigma(double gain)
{
    double allowed = 0.4, curved = 21 * gain, cut = 0.84 * gain;
    return fmax(10, (cut + sqrt(cut * cut + 4 * allowed * curved)) / (2 * allowed));
}

/* A quadratic spline leaves little but the error at the cut ends, and so errs by 0.46 with 3.7
 * steps to a sigma. It has half as many weights again, and is chosen where it widens the step. */
static struct coarse_spacing choose_spacing(double sigma, double gain)
{
    /* A GPU is quicker tap by tap than on a finer grid. */
    enum { LEAST_QUADRATIC_STEP = 5 };
    int linear = (int)fmax(1, fmin(sigma / least_steps_per_sigma(gain) + 1e-6, MAX_GRID_STEP));
    int quadratic = (int)fmin(sigma / (3.7 * fmax(gain, 1)) + 1e-6, MAX_QUADRATIC_STEP);
    bool is_quadratic = quadratic > linear && (linear > 1 || quadratic >= LEAST_QUADRATIC_STEP);
    int step = is_quadratic ? quadratic : linear, unit = is_quadratic ? step * step : step;
    return (struct coarse_spacing){step, is_quadratic ? 2 : step > 1, unit, 1.0F / (float)unit, 0};
}

/* The FNV-1a hash, with the top bit set, which no other table's key has. */
static uint64_t key_of(const float *taps, int count)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < count * sizeof *taps; i++)
        hash = (hash ^ ((const uint8_t *)taps)[i]) * 0x100000001b3;
    return hash | UINT64_C(1) << 63;
}

static bool plan_axis(struct coarse_axis *axis, const double *weights, int count, double gain)
{
    double sigma = sigma_of(weights, count);
    if (isnan(sigma))
        return false;
    struct coarse_spacing spacing = choose_spacing(sigma, gain);
    int step = spacing.step;
    double end = 0.5 * count / step; /* of the kernel, in steps */
    int radius = spacing.radius = (int)ceil(end - 0.5);
    if (2 * radius + 1 > MAX_COARSE_TAPS)
        return false;
    *axis = (struct coarse_axis){.spacing = spacing};

    /* Reducing and enlarging each blur by degree + 1 boxes, of variance (step^2 - 1) / 12. */
    double variance =
        (sigma * sigma - (spacing.degree + 1) * (step * step - 1) / 6.0) / (step * step);
    double tails[MAX_COARSE_TAPS / 2 + 2] = {0}; /* the sums from each tap outward */
    for (int i = radius; i > 0; i--)
        tails[i] = tails[i + 1] + exp(-0.5 * i * i / variance) * fmin(end - i + 0.5, 1);
    double unit = 1 << 16, scale = unit / (1 + 2 * tails[1]);
    for (int i = 1; i <= radius; i++)
        axis->taps[radius - i] = axis->taps[radius + i] =
            (float)((round(tails[i] * scale) - round(tails[i + 1] * scale)) / unit);
    axis->taps[radius] = (float)(1 - 2 * round(tails[1] * scale) / unit);
    axis->key = key_of(axis->taps, 2 * radius + 1);
    return true;
}

bool coarse_plan_init(struct coarse_plan *plan, const struct convolution *step,
                      struct orientation orientation)
{
    const struct pixel_rule *rule = &plan->direct.rule;
    bool is_unsharp = step->combine == COMBINE_UNSHARP, is_coarse = false;
    double gain = 0;
    for (int k = 0; k < step->kernel_count; k++)
        gain += fabs(kernel_sum(&step->kernels[k]) * step->scale * (is_unsharp ? step->amount : 1));

    plan->term_count = step->kernel_count;
    for (int k = 0; k < step->kernel_count; k++) {
        const struct kernel *kernel = &step->kernels[k];
        struct coarse_term *term = &plan->terms[k];
        if (!plan_axis(orientation.transposed ? &term->y : &term->x, kernel->row, kernel->width,
                       gain) ||
            !plan_axis(orientation.transposed ? &term->x : &term->y, kernel->column, kernel->height,
                       gain))
            return false;
        int cell = term->x.spacing.step * term->y.spacing.step;
        term->weight_total = (float)(cell * term->x.spacing.unit * term->y.spacing.unit
                                     << (rule_is_wide(rule) ? WIDE_BITS : 0));
        term->gain =
            (float)ldexp(kernel_sum(kernel) * (is_unsharp ? 1 : step->scale), rule->sum_bits);
        is_coarse |= cell > 1;
    }
    return is_coarse;
}

double coarse_plan_products(const struct coarse_plan *plan)
{
    double products = 0;
    for (const struct coarse_term *term = plan->terms; term < plan->terms + plan->term_count;
         term++)
        products += 2.0 * (term->x.spacing.radius + term->y.spacing.radius + 1) /
                    (term->x.spacing.step * term->y.spacing.step);
    return products;
}
