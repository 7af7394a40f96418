#include "ops/traits.h"

#include "ops/bilateral/bilateral.h"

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

/* The longer side of what it smooths over; 1 for a step that smooths nothing. */
static int window_side(const struct step *step)
{
    const struct convolution *convolution = &step->convolution;
    switch (step->kind) {
    case STEP_RANK:
        return MAX(step->ranking.width, step->ranking.height);
    case STEP_ADAPTIVE:
        return step->adaptive.side;
    case STEP_BILATERAL:
        return 2 * bilateral_radius(&step->bilateral) + 1;
    case STEP_RELATIVE_GAUSS:
        return MAX_TAPS;
    case STEP_CONVOLVE:
        return convolution->combine == COMBINE_SUM && convolution->kernel_count == 1
                   ? MAX(convolution->kernels->width, convolution->kernels->height)
                   : 1;
    default:
        return 1;
    }
}

bool filter_hides(const struct filter *filter)
{
    enum { WIDEST_SLIGHT_BLUR = 9 }; /* gauss9's taps */
    int regional_steps = filter_has_regions(filter) ? filter_regional_steps(filter) : 0;
    for (int i = 0, side = 1; i < filter->step_count; i++) {
        enum step_kind kind = filter->steps[i].kind;
        side += i < regional_steps ? window_side(&filter->steps[i]) - 1 : 0;
        if (kind == STEP_FILL || kind == STEP_PIXELATE || kind == STEP_RELATIVE_PIXELATE ||
            side > WIDEST_SLIGHT_BLUR)
            return true;
    }
    return filter->needs_regions;
}
