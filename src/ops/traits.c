#include "ops/traits.h"

static bool only_moves_pixels(const struct step *step)
{
    return step->kind == STEP_CROP ||
           (step->kind == STEP_RESIZE && step->resizing.method == RESIZE_NEAREST);
}

bool filter_only_moves_pixels(const struct filter *filter)
{
    for (int i = 0; i < filter->step_count; i++)
        if (!only_moves_pixels(&filter->steps[i]))
            return false;
    return !filter->gray;
}

static bool is_black_or_white(int red, int green, int blue)
{
    return red == green && green == blue && (red == 0 || red == UINT8_MAX);
}

static bool adds_no_grey(const struct filter *filter, const struct step *step)
{
    int border = filter->border_level;
    if (step->kind == STEP_RANK)
        return is_black_or_white(border, border, border);
    if (step->kind == STEP_FILL)
        return is_black_or_white(step->colour[0], step->colour[1], step->colour[2]);
    return only_moves_pixels(step);
}

bool filter_keeps_bilevel(const struct filter *filter)
{
    bool is_bilevel = true;
    for (int i = 0; i < filter->step_count; i++) {
        const struct step *step = &filter->steps[i];
        is_bilevel = step->kind == STEP_THRESHOLD || step->kind == STEP_ADAPTIVE ||
                     (is_bilevel && adds_no_grey(filter, step));
    }
    return is_bilevel;
}

static bool blurs_widely(const struct step *step)
{
    enum { WIDEST_SLIGHT_BLUR = 9 }; /* gauss9's taps */
    if (step->kind == STEP_RANK)
        return MAX(step->ranking.width, step->ranking.height) > WIDEST_SLIGHT_BLUR;
    if (step->kind != STEP_CONVOLVE)
        return step->kind == STEP_RELATIVE_GAUSS;
    const struct convolution *convolution = &step->convolution;
    return convolution->combine == COMBINE_SUM && convolution->kernel_count == 1 &&
           MAX(convolution->kernels->width, convolution->kernels->height) > WIDEST_SLIGHT_BLUR;
}

bool filter_hides(const struct filter *filter)
{
    int regional_steps = filter_has_regions(filter) ? filter_regional_steps(filter) : 0;
    for (int i = 0; i < filter->step_count; i++) {
        enum step_kind kind = filter->steps[i].kind;
        if (kind == STEP_FILL || kind == STEP_PIXELATE || kind == STEP_RELATIVE_PIXELATE ||
            (i < regional_steps && blurs_widely(&filter->steps[i])))
            return true;
    }
    return filter->needs_regions;
}
