/* A filter as the user described it: steps with real weights, and the options that they share.
 * It refers to the picture as displayed, and knows no image, device or integer arithmetic. */
#ifndef OPS_FILTER_H
#define OPS_FILTER_H

#include "base/image.h"
#include "ops/border.h"

enum {
    MAX_STEPS = 64,
    MAX_TAPS = 4097,      /* on one axis */
    MAX_MATRIX_SIDE = 63, /* of a matrix that is not separable */
    MAX_GAIN = 4096,
};

/* Weights to correlate with, anchored at (width / 2, height / 2). Either `row` and `column` are
 * set and the kernel is their product, or `matrix` is. */
struct kernel {
    int width, height;
    double *row, *column;
    double *matrix; /* row by row; not separable */
};

/* How the results of a step's kernels become its value v. */
enum combine {
    COMBINE_SUM,       /* one kernel, or two separable ones added (dog's second is negative) */
    COMBINE_MAGNITUDE, /* the hypotenuse of two separable kernels */
    COMBINE_UNSHARP,   /* one separable blur g: p + amount (p - g) where |p - g| >= threshold */
};

/* Gives bias + scale * (absolute ? |v| : v). All numbers are finite, the gain is within MAX_GAIN,
 * and any divisor is already in the weights. */
struct step {
    enum combine combine;
    int kernel_count;
    struct kernel kernels[2];
    double amount, threshold;
    bool absolute;
    double scale, bias;
};

enum alpha_mode { ALPHA_WEIGHTED, ALPHA_KEEP, ALPHA_STRAIGHT };

/* Zeroed, it has no steps and the default options. */
struct filter {
    int step_count;
    struct step steps[MAX_STEPS];
    enum border_mode border;
    uint8_t border_level;    /* of the colour channels beyond a constant border */
    bool border_transparent; /* alpha beyond a constant border is 0, not 255 */
    enum alpha_mode alpha;
    bool linear, gray;
    int region_count;          /* 0 stands for the whole image */
    struct rectangle *regions; /* every field is in 0..MAX_IMAGE_SIDE */
};

/* These take the text of -k, --border, --alpha and --region, and fail with GPUFILTER_INVALID and
 * the filter unchanged. Errors and warnings begin with the text or FILE:LINE in question. */
bool filter_add_step(struct filter *filter, const char *text, const struct warnings *warnings,
                     struct gpufilter_error *error);
bool filter_set_border(struct filter *filter, const char *text, struct gpufilter_error *error);
bool filter_set_alpha(struct filter *filter, const char *text, struct gpufilter_error *error);
bool filter_add_region(struct filter *filter, const char *text, struct gpufilter_error *error);

void filter_free(struct filter *filter);

/* The texts of --show and --list, for the caller to free; NULL without memory. */
char *step_describe(const struct step *step);
char *filter_catalogue(void);

#endif
