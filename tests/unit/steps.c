#include "steps.h"

#include "ops/convolve/plan.h"
#include "syntax/kernel_file.h"

#include <stdlib.h>
#include <string.h>

bool step_from_kernel_file(struct convolution *step, const char *bytes, size_t size, int *line,
                           struct gpufilter_error *error)
{
    struct draft draft = {0};
    bool parsed = kernel_file_parse(&draft, bytes, size, line, error) &&
                  draft_finish(&draft, &(struct warnings){0}, error);
    if (!parsed)
        convolution_free(&draft.step);
    *step = draft.step;
    return parsed;
}

double kernel_weight(const struct kernel *kernel, int x, int y)
{
    return kernel->matrix ? kernel->matrix[y * kernel->width + x]
                          : kernel->column[y] * kernel->row[x];
}

static bool same_values(const double *a, const double *b, int count)
{
    if (!a || !b)
        return a == b;
    for (int i = 0; i < count; i++)
        if (a[i] != b[i])
            return false;
    return true;
}

static bool same_step(const struct convolution *a, const struct convolution *b)
{
    const struct kernel *j = a->kernels, *k = b->kernels;
    return a->absolute == b->absolute && a->scale == b->scale && a->bias == b->bias &&
           j->width == k->width && j->height == k->height &&
           same_values(j->row, k->row, j->width) && same_values(j->column, k->column, j->height) &&
           same_values(j->matrix, k->matrix, j->width * j->height);
}

static const char *check_description(const struct convolution *step)
{
    char *text = step_describe(&(struct step){STEP_CONVOLVE, .convolution = *step});
    if (!text)
        return "it has a description";
    struct convolution shown;
    struct gpufilter_error error;
    int line;
    size_t size = strlen(text);
    bool is_file = step_from_kernel_file(&shown, text, size, &line, &error);
    bool is_same = is_file && size <= MAX_KERNEL_FILE_BYTES && same_step(step, &shown);
    convolution_free(&shown);
    free(text);
    if (step->combine == COMBINE_SUM && step->kernel_count == 1)
        return is_same ? NULL : "its description is a kernel file of the same doubles";
    return is_file ? "its description cannot pass for a kernel file" : NULL;
}

const char *convolution_broken_promise(const struct convolution *step)
{
    for (int k = 0; k < step->kernel_count; k++) {
        const struct kernel *kernel = &step->kernels[k];
        if (MIN(kernel->width, kernel->height) < 1 ||
            MAX(kernel->width, kernel->height) > (kernel->matrix ? MAX_MATRIX_SIDE : MAX_TAPS))
            return "its size is within the limits";
    }
    if (!(convolution_gain(step) < MAX_GAIN + 0.001) || !isfinite(step->bias))
        return "its numbers are finite and its gain is within the limit";

    static const struct filter defaults;
    struct convolve_plan plan;
    struct gpufilter_error error;
    if (!convolve_plan_init(&plan, &defaults, step, GPUFILTER_RGBA, (struct orientation){0},
                            &error))
        return "it can be planned";
    convolve_plan_free(&plan);
    return check_description(step);
}

static bool is_side(int side, int least)
{
    return side >= least && side <= MAX_IMAGE_SIDE;
}

static bool is_window_side(int side, int most)
{
    return side % 2 == 1 && side <= most;
}

static bool nonlinear_step_is_sound(const struct step *step)
{
    if (step->kind == STEP_RANK) {
        int most = step->ranking.kind == RANK_MEDIAN ? MAX_MEDIAN_SIDE : MAX_TAPS;
        return is_window_side(step->ranking.width, most) &&
               is_window_side(step->ranking.height, most);
    }
    if (step->kind == STEP_FILL || step->kind == STEP_TONE)
        return true;
    if (step->kind == STEP_PIXELATE)
        return step->cell_side >= 1 && step->cell_side <= MAX_CELL_SIDE;
    if (step_is_relative(step))
        return step->percent > 0 && step->percent <= MAX_REGION_PERCENT;
    if (step->kind == STEP_STATISTIC)
        return step->statistic.cut >= 0 && step->statistic.cut < 50 && step->statistic.clip >= 0 &&
               step->statistic.tiles >= (step->statistic.kind == STATISTIC_CLAHE) &&
               step->statistic.tiles <= MAX_TILES;
    if (step->kind == STEP_ADAPTIVE)
        return is_window_side(step->adaptive.side, MAX_TAPS) && isfinite(step->adaptive.offset);
    return step->bilateral.sigma > 0 && step->bilateral.sigma < BILATERAL_SIGMA_LIMIT &&
           step->bilateral.range > 0 && isfinite(step->bilateral.range);
}

const char *step_broken_promise(const struct step *step)
{
    if (step->kind == STEP_CONVOLVE)
        return convolution_broken_promise(&step->convolution);
    if (!step_changes_size(step))
        return nonlinear_step_is_sound(step) ? NULL : "its numbers are within the limits";
    const struct resizing *resizing = &step->resizing;
    const struct rectangle *area = &step->cropping.area;
    int least = resizing->sizing != SIZING_EXACT;
    bool is_sound;
    if (step->kind == STEP_CROP)
        is_sound =
            area->width > 0 && area->height > 0 && is_side(area->x, 0) && is_side(area->y, 0);
    else if (step->kind == STEP_PAD)
        is_sound = is_side(step->padding.width, step->padding.height > 0) &&
                   is_side(step->padding.height, step->padding.width > 0);
    else if (step->kind != STEP_RESIZE)
        is_sound = step->kind != STEP_OVERLAY || is_side(step->overlaying.margin, 0);
    else if (resizing->sizing == SIZING_PERCENT)
        is_sound = resizing->percent > 0 && resizing->percent <= 100.0 * MAX_IMAGE_SIDE;
    else
        is_sound = is_side(resizing->width, least) && is_side(resizing->height, least) &&
                   resizing->width + resizing->height > 0;
    return is_sound ? NULL : "its size is within the limits";
}
