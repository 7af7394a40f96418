/* The texts of --show and --list. */
#include "syntax/syntax.h"

#include "ops/bilateral/bilateral.h"
#include "ops/convolve/kernel.h"
#include "syntax/arguments.h"
#include "syntax/fixed.h"
#include "syntax/geometry.h"
#include "syntax/named.h"
#include "syntax/overlay.h"
#include "syntax/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Text is written twice: with no room, to measure it, and then into room of that size. */
struct page {
    char *text;
    size_t length, size;
};

PRINTF_LIKE(2) static void print(struct page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    page->length += vsnprintf(page->text ? page->text + page->length : NULL,
                              page->text ? page->size - page->length : 0, format, arguments);
    va_end(arguments);
}

static bool make_room(struct page *page)
{
    *page = (struct page){.text = malloc(page->length + 1), .size = page->length + 1};
    return page->text;
}

static void print_numbers(struct page *page, const char *label, const double *values, int count,
                          int width)
{
    print(page, "%s", label);
    for (int i = 0; i < count; i++)
        print(page, "%s%*s", i > 0 ? " " : "", width, number_text(values[i]).text);
    print(page, "\n");
}

static void print_kernel(struct page *page, const char *title, const struct kernel *kernel)
{
    print(page, "# %s%d x %d, %s, anchored at column %d and row %d from 0\n", title, kernel->width,
          kernel->height, kernel->matrix ? "not separable" : "separable", kernel->width / 2,
          kernel->height / 2);
    if (!kernel->matrix) {
        print_numbers(page, "row    ", kernel->row, kernel->width, 0);
        print_numbers(page, "column ", kernel->column, kernel->height, 0);
        return;
    }
    int width = 0;
    for (int i = 0; i < kernel->width * kernel->height; i++) {
        int length = (int)strlen(number_text(kernel->matrix[i]).text);
        width = MAX(width, length);
    }
    for (int y = 0; y < kernel->height; y++)
        print_numbers(page, "", kernel->matrix + y * kernel->width, kernel->width, width);
}

static void print_convolution(struct page *page, const struct convolution *step)
{
    if (step->combine == COMBINE_UNSHARP) {
        print(page, "# p + amount (p - g) where |p - g| >= threshold, else p; not a kernel file\n");
        print_kernel(page, "g: ", &step->kernels[0]);
        print_numbers(page, "amount ", &step->amount, 1, 0);
        print_numbers(page, "threshold ", &step->threshold, 1, 0);
    } else if (step->kernel_count == 2) {
        print(page, "# %s; not a kernel file\n",
              step->combine == COMBINE_MAGNITUDE ? "sqrt(a^2 + b^2)" : "a + b");
        print_kernel(page, "a: ", &step->kernels[0]);
        print_kernel(page, "b: ", &step->kernels[1]);
    } else {
        print_kernel(page, "", &step->kernels[0]);
        print(page, "divisor 1\n"); /* or they might be divided by their sum again */
    }
    if (step->absolute)
        print(page, "abs\n");
    if (step->scale != 1)
        print_numbers(page, "scale ", &step->scale, 1, 0);
    if (step->bias != 0)
        print_numbers(page, "bias ", &step->bias, 1, 0);
    print(page, "# gain %.6g\n", convolution_gain(step));
}

static void print_resizing(struct page *page, const struct resizing *resizing)
{
    int width = resizing->width, height = resizing->height;
    const char *aim = resizing->sizing == SIZING_FIT     ? "shrinks to fit"
                      : resizing->sizing == SIZING_COVER ? "scales to cover"
                                                         : "scales to fit";
    if (resizing->sizing == SIZING_PERCENT)
        print(page, "# scales both sides to %s%%", number_text(resizing->percent).text);
    else if (resizing->sizing != SIZING_EXACT && resizing->sizing != SIZING_COVER &&
             (width == MAX_IMAGE_SIDE) != (height == MAX_IMAGE_SIDE))
        print(page, "# %s a %s of %d, in proportion", aim, width < height ? "width" : "height",
              MIN(width, height));
    else if (resizing->sizing != SIZING_EXACT)
        print(page, "# %s %d x %d, in proportion", aim, width, height);
    else if (width && height)
        print(page, "# scales to %d x %d", width, height);
    else
        print(page, "# scales to a %s of %d, in proportion", width ? "width" : "height",
              width + height);
    print(page, "; not a kernel file\nmethod %s%s\n", resize_method_name(resizing->method),
          resizing->orders_as_pillow_13 ? ",pillow13" : "");
}

static void print_cropping(struct page *page, const struct cropping *cropping)
{
    struct rectangle area = cropping->area;
    print(page, "# keeps %d x %d from ", area.width, area.height);
    if (cropping->centred)
        print(page, "the centre");
    else
        print(page, "column %d and row %d", area.x, area.y);
    print(page, "; not a kernel file\n");
}

static void print_ranking(struct page *page, const struct ranking *ranking)
{
    static const char *const results[] = {
        [RANK_MEDIAN] = "median",
        [RANK_ERODE] = "minimum",
        [RANK_DILATE] = "maximum",
        [RANK_OPEN] = "minimum, and then the maximum,",
        [RANK_CLOSE] = "maximum, and then the minimum,",
        [RANK_TOPHAT] = "excess of p over the opening",
        [RANK_BLACKHAT] = "shortfall of p from the closing",
    };
    print(page, "# the %s of %d x %d pixels; not a kernel file\n", results[ranking->kind],
          ranking->width, ranking->height);
}

static void print_adaptive(struct page *page, const struct adaptive_threshold *adaptive)
{
    print(page, "# 255 where p > (the mean of %d x %d pixels) %c %s, else 0; not a kernel file\n",
          adaptive->side, adaptive->side, adaptive->offset < 0 ? '+' : '-',
          number_text(fabs(adaptive->offset)).text);
}

static void print_bilateral(struct page *page, const struct bilateral *bilateral)
{
    print(page,
          "# the mean of a disc of radius %d, weighted by distance r and difference d:\n"
          "# exp(-r^2 / 2 sigma^2) exp(-d^2 / 2 range^2); not a kernel file\n",
          bilateral_radius(bilateral));
    print_numbers(page, "sigma ", &bilateral->sigma, 1, 0);
    print_numbers(page, "range ", &bilateral->range, 1, 0);
}

static void print_statistic(struct page *page, const struct statistic *statistic)
{
    if (statistic->kind == STATISTIC_AUTOCONTRAST)
        print(page, "# stretches luma's range, less %s%% of the pixels at each end, over 0 to 255",
              number_text(statistic->cut).text);
    else if (statistic->kind == STATISTIC_CLAHE)
        print(page, "# equalises luma in %d x %d tiles, with a clip limit of %s", statistic->tiles,
              statistic->tiles, number_text(statistic->clip).text);
    else if (statistic->kind == STATISTIC_EQUALIZE)
        print(page, "# equalises each colour's histogram");
    else
        print(page, "# 255 where p is above its colour's level by Otsu's method, else 0");
    print(page, "; not a kernel file\n");
}

static void print_turn(struct page *page, struct orientation turn)
{
    if (turn.transposed || turn.mirror_x == turn.mirror_y)
        print(page, "# turns clockwise by %d degrees",
              !turn.transposed ? 180
              : turn.mirror_y  ? 90
                               : 270);
    else
        print(page, "# mirrors %s", turn.mirror_x ? "left to right" : "top to bottom");
    print(page, "; not a kernel file\n");
}

static void print_padding(struct page *page, const struct padding *padding)
{
    const uint8_t *colour = padding->colour;
    if (padding->width)
        print(page, "# centres on at least %d x %d", padding->width, padding->height);
    else
        print(page, "# centres on a square");
    if (padding->fill == PAD_COLOUR)
        print(page, " of #%02x%02x%02x", colour[0], colour[1], colour[2]);
    else
        print(page, " of %s", padding->fill == PAD_BACKGROUND ? "the background" : "transparency");
    print(page, "; not a kernel file\n");
}

static void print_step(struct page *page, const struct step *step)
{
    switch (step->kind) {
    case STEP_CONVOLVE:
        print_convolution(page, &step->convolution);
        break;
    case STEP_RESIZE:
        print_resizing(page, &step->resizing);
        break;
    case STEP_CROP:
        print_cropping(page, &step->cropping);
        break;
    case STEP_RANK:
        print_ranking(page, &step->ranking);
        break;
    case STEP_TONE:
        print(page, "# %s; not a kernel file\n", step->toning.formula);
        break;
    case STEP_STATISTIC:
        print_statistic(page, &step->statistic);
        break;
    case STEP_TURN:
        print_turn(page, step->turn);
        break;
    case STEP_PAD:
        print_padding(page, &step->padding);
        break;
    case STEP_FLATTEN:
        print(page, "# lays the picture on the background, without alpha; not a kernel file\n");
        break;
    case STEP_OVERLAY:
        print(page,
              "# lays a picture of %d x %d over the %s, with a margin of %d; not a kernel file\n",
              step->overlaying.picture.pixels.width, step->overlaying.picture.pixels.height,
              overlay_place_name(&step->overlaying), step->overlaying.margin);
        break;
    case STEP_ADAPTIVE:
        print_adaptive(page, &step->adaptive);
        break;
    case STEP_BILATERAL:
        print_bilateral(page, &step->bilateral);
        break;
    case STEP_PIXELATE:
        print(page, "# the mean of each cell of %d x %d pixels; not a kernel file\n",
              step->cell_side, step->cell_side);
        break;
    case STEP_FILL:
        print(page, "# the colour #%02x%02x%02x, opaque; not a kernel file\n", step->colour[0],
              step->colour[1], step->colour[2]);
        break;
    case STEP_RELATIVE_PIXELATE:
    case STEP_RELATIVE_GAUSS:
        print(page,
              "# %s is %s%% of each region's shorter side, and at least %d; not a kernel file\n",
              step->kind == STEP_RELATIVE_GAUSS ? "a Gaussian whose sigma" : "cells whose side",
              number_text(step->percent).text,
              step->kind == STEP_RELATIVE_GAUSS ? MIN_RELATIVE_SIGMA : MIN_RELATIVE_CELL_SIDE);
        break;
    }
}

char *step_describe(const struct step *step)
{
    locale_t locale;
    if (!enter_c_locale(&locale))
        return NULL;
    struct page page = {0};
    print_step(&page, step);
    if (make_room(&page))
        print_step(&page, step);
    leave_c_locale(locale);
    return page.text;
}

/* Only a filter's line begins at the margin, since shell completion reads those. */
static void print_entry(struct page *page, const char *name, const char *syntax,
                        const char *summary)
{
    enum { SUMMARY_COLUMN = 12 };
    int length = (int)(strlen(name) + strlen(syntax));
    bool fits = length < SUMMARY_COLUMN;
    print(page, "%s%s%s%*s%s\n", name, syntax, fits ? "" : "\n",
          SUMMARY_COLUMN - (fits ? length : 0), "", summary);
}

static void print_catalogue(struct page *page)
{
    for (int i = 0; i < fixed_filter_count; i++)
        print_entry(page, fixed_filters[i].name, "", fixed_filters[i].summary);
    for (int i = 0; i < computed_filter_count; i++)
        print_entry(page, computed_filters[i].name, computed_filters[i].syntax,
                    computed_filters[i].summary);
    for (int i = 0; i < plain_step_count(); i++)
        print_entry(page, plain_step_at(i)->name, plain_step_at(i)->syntax,
                    plain_step_at(i)->summary);
    print(page,
          "\n"
          "  With regions, gauss:P%% and pixelate:P%% take P%% of each one's shorter side.\n"
          "  METHOD is lanczos (the default), bicubic, bilinear, box or nearest.\n"
          "  After it, pillow13 orders the two passes as that release does.\n"
          "  COLOUR is " COLOUR_SPELLINGS "; pad also takes transparent.\n"
          "  PLACE is center, or a compass point such as north or southwest.\n"
          "  @FILE, or a name with . or / in it, is a kernel file: see gpufilter-kernel(5).\n"
          "  A convolution takes abs, scale=S and bias=B after its numbers: sobel-x:abs\n"
          "  or dog:2,4,scale=8,bias=128. Your own weights also take divisor=D or\n"
          "  divisor=sum; without one they are divided by their sum unless any is negative.\n");
}

char *filter_catalogue(void)
{
    struct page page = {0};
    print_catalogue(&page);
    if (make_room(&page))
        print_catalogue(&page);
    return page.text;
}
