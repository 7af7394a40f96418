#include "syntax/named.h"

#include "ops/convolve/kernel.h"
#include "syntax/arguments.h"
#include "syntax/fixed.h"
#include "syntax/geometry.h"
#include "syntax/kernel_file.h"
#include "syntax/nonlinear.h"
#include "syntax/suggest.h"
#include "syntax/text.h"
#include "syntax/tones.h"

#include <limits.h>
#include <math.h>
#include <string.h>

static struct kernel *next_kernel(struct draft *draft)
{
    return &draft->step.kernels[draft->step.kernel_count++];
}

static double number_or(const struct grid *numbers, int index, double otherwise)
{
    return index < numbers->count ? numbers->values[index] : otherwise;
}

static bool check_sigma(double sigma, struct gpufilter_error *error)
{
    if (sigma < 0)
        return REFUSE(error, "sigma cannot be negative");
    return 2 * ceil(RADIUS_IN_SIGMAS * sigma) < MAX_TAPS ||
           REFUSE(error, "sigma is too large; the limit is %d (%d taps on an axis)", MAX_SIGMA,
                  MAX_TAPS);
}

static bool add_gaussian(struct draft *draft, double sigma_x, double sigma_y,
                         struct gpufilter_error *error)
{
    return check_sigma(sigma_x, error) && check_sigma(sigma_y, error) &&
           kernel_init_gaussian(next_kernel(draft), sigma_x, sigma_y, error);
}

static bool build_gauss(struct draft *draft, struct grid *numbers, struct gpufilter_error *error)
{
    double sigma = numbers->values[0];
    return add_gaussian(draft, sigma, number_or(numbers, 1, sigma), error);
}

static bool build_box(struct draft *draft, struct grid *numbers, struct gpufilter_error *error)
{
    for (int i = 0; i < numbers->count; i++) {
        double side = numbers->values[i];
        if (side < 1 || side != floor(side))
            return REFUSE(error, "a box's sides are whole numbers of pixels, from 1");
        if (side > MAX_TAPS)
            return REFUSE(error, "the box is too large; the limit is %d taps on an axis", MAX_TAPS);
    }
    double width = numbers->values[0];
    struct kernel *kernel = next_kernel(draft);
    if (!kernel_init(kernel, (int)width, (int)number_or(numbers, 1, width), error))
        return false;
    kernel_normalise(kernel);
    return true;
}

static bool build_unsharp(struct draft *draft, struct grid *numbers, struct gpufilter_error *error)
{
    double sigma = number_or(numbers, 0, 1);
    draft->step.combine = COMBINE_UNSHARP;
    draft->step.amount = number_or(numbers, 1, 1);
    draft->step.threshold = number_or(numbers, 2, 0);
    if (draft->step.threshold < 0)
        return REFUSE(error, "the threshold cannot be negative");
    return add_gaussian(draft, sigma, sigma, error);
}

static bool build_dog(struct draft *draft, struct grid *numbers, struct gpufilter_error *error)
{
    for (int i = 0; i < 2; i++)
        if (!add_gaussian(draft, numbers->values[i], numbers->values[i], error))
            return false;
    kernel_divide(&draft->step.kernels[1], -1);
    return true;
}

static const struct fixed_filter *find_fixed(const char *name)
{
    for (int i = 0; i < fixed_filter_count; i++)
        if (same_word(name, fixed_filters[i].name))
            return &fixed_filters[i];
    return NULL;
}

static bool parse_fixed(struct draft *draft, const struct fixed_filter *fixed,
                        struct gpufilter_error *error)
{
    int line;
    return kernel_file_parse(draft, fixed->kernel_file, strlen(fixed->kernel_file), &line, error);
}

static bool add_derivative(struct draft *draft, const char *name, struct gpufilter_error *error)
{
    struct draft derivative = {0};
    bool built = parse_fixed(&derivative, find_fixed(name), error) &&
                 draft_finish(&derivative, &(struct warnings){0}, error);
    *next_kernel(draft) = derivative.step.kernels[0];
    draft->step.combine = COMBINE_MAGNITUDE;
    return built;
}

static bool build_sobel(struct draft *draft, struct grid *numbers, struct gpufilter_error *error)
{
    (void)numbers;
    return add_derivative(draft, "sobel-x", error) && add_derivative(draft, "sobel-y", error);
}

static bool build_scharr(struct draft *draft, struct grid *numbers, struct gpufilter_error *error)
{
    (void)numbers;
    return add_derivative(draft, "scharr-x", error) && add_derivative(draft, "scharr-y", error);
}

static bool build_row(struct draft *draft, struct grid *numbers, struct gpufilter_error *error)
{
    draft->needs_divisor = true;
    return grids_to_kernel(numbers, NULL, next_kernel(draft), error);
}

static bool build_column(struct draft *draft, struct grid *numbers, struct gpufilter_error *error)
{
    draft->needs_divisor = true;
    return grids_to_kernel(NULL, numbers, next_kernel(draft), error);
}

static bool build_sep(struct draft *draft, struct grid *numbers, struct gpufilter_error *error)
{
    draft->needs_divisor = true;
    return grids_to_kernel(numbers, numbers, next_kernel(draft), error);
}

static bool build_matrix(struct draft *draft, struct grid *numbers, struct gpufilter_error *error)
{
    (void)error;
    draft->needs_divisor = true;
    grid_to_matrix(numbers, next_kernel(draft));
    return true;
}

const struct computed_filter computed_filters[] = {
    {"sobel", "", "edge strength: the hypotenuse of sobel-x and sobel-y", 0, 0, build_sobel},
    {"scharr", "", "edge strength: the hypotenuse of scharr-x and scharr-y", 0, 0, build_scharr},
    {"gauss", ":SIGMA[,SIGMA_Y]", "Gaussian blur of radius 3 x SIGMA; 0 leaves an axis alone", 1, 2,
     build_gauss},
    {"box", ":W[,H]", "mean of W x H pixels", 1, 2, build_box},
    {"unsharp", "[:SIGMA[,AMOUNT[,THRESHOLD]]]",
     "sharpen detail of at least THRESHOLD levels; defaults 1,1,0", 0, 3, build_unsharp},
    {"dog", ":SIGMA1,SIGMA2", "difference of Gaussians: gauss:SIGMA1 less gauss:SIGMA2", 2, 2,
     build_dog},
    {"row", ":T,...", "your own taps along rows", 1, INT_MAX, build_row},
    {"column", ":T,...", "your own taps along columns", 1, INT_MAX, build_column},
    {"sep", ":T,...", "your own taps along both", 1, INT_MAX, build_sep},
    {"matrix", ":T,T,T;T,T,T;...", "your own matrix, row by row; quote it for the shell", 1,
     INT_MAX, build_matrix},
};
const int computed_filter_count = COUNT_OF(computed_filters);

static const struct plain_step plain_steps[] = {
    {"median", ":W[,H]", "median of W x H pixels, which removes specks; odd sides", parse_median},
    {"erode", ":W[,H]", "their minimum: dark areas grow", parse_erode},
    {"dilate", ":W[,H]", "their maximum: light areas grow", parse_dilate},
    {"open", ":W[,H]", "erode, then dilate: removes smaller light details", parse_open},
    {"close", ":W[,H]", "dilate, then erode: removes smaller dark details", parse_close},
    {"tophat", ":W[,H]", "what open removes: smaller light details, on black", parse_tophat},
    {"blackhat", ":W[,H]", "what close removes: smaller dark details, light on black",
     parse_blackhat},
    {"adaptive", ":W[,C]", "255 above the mean of W x W pixels less C (10), else 0",
     parse_adaptive},
    {"bilateral", ":SIGMA,RANGE", "blur that keeps edges of well over RANGE levels",
     parse_bilateral},
    {"pixelate", ":N", "each cell of N x N pixels becomes its mean", parse_pixelate},
    {"fill", "[:COLOUR]", "that colour (black), opaque; with regions, it hides them", parse_fill},
    {"resize", ":WxH[,METHOD]", "that size; Wx and xH keep the proportions, and P% scales",
     parse_resize},
    {"fit", ":WxH[,METHOD]", "shrink in proportion to fit the box; N is NxN", parse_fit},
    {"contain", ":WxH[,METHOD]", "as fit, but it also enlarges", parse_contain},
    {"cover", ":WxH[,METHOD]", "scale in proportion until it just covers the box", parse_cover},
    {"crop", ":WxH[+X+Y]", "that rectangle, or one from the centre; N is NxN", parse_crop},
    {"pad", ":WxH[,COLOUR]", "centre on a canvas of at least that size, N, or square", parse_pad},
    {"rotate", ":DEGREES", "turn clockwise by 90, 180 or 270", parse_rotate},
    {"flip", ":h|v", "mirror left to right, or top to bottom", parse_flip},
    {"flatten", "", "lay the picture on --background, without alpha", parse_flatten},
    {"overlay", ":FILE[,PLACE[,MARGIN]]", "lay that picture over it; defaults southeast,0", NULL},
};

int plain_step_count(void)
{
    return tone_step_count + COUNT_OF(plain_steps);
}

const struct plain_step *plain_step_at(int index)
{
    return index < tone_step_count ? &tone_steps[index] : &plain_steps[index - tone_step_count];
}

const struct plain_step *plain_step_named(const char *text)
{
    static const struct plain_step relative_gauss = {"gauss", .parse = parse_relative_gauss};
    struct phrase name;
    snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(text, ":"), text);
    /* A modifier's value may be in percent too. */
    if (same_word(trim(name.text, BLANKS "\r\n"), "gauss") &&
        strcspn(text, "%") < strcspn(text, "="))
        return &relative_gauss;
    for (int i = 0; i < plain_step_count(); i++)
        if (same_word(trim(name.text, BLANKS "\r\n"), plain_step_at(i)->name))
            return plain_step_at(i);
    return NULL;
}

static const struct computed_filter *find_computed(const char *name)
{
    for (int i = 0; i < computed_filter_count; i++)
        if (same_word(name, computed_filters[i].name))
            return &computed_filters[i];
    return NULL;
}

static bool build_computed(struct draft *draft, const struct computed_filter *filter,
                           struct grid *numbers, struct gpufilter_error *error)
{
    if (numbers->height > 1 && filter->build != build_matrix)
        return REFUSE(error, "only matrix takes rows; separate numbers with commas");
    if (numbers->count < filter->fewest_numbers || numbers->count > filter->most_numbers)
        return REFUSE(error, "too %s numbers; write %s%s",
                      numbers->count < filter->fewest_numbers ? "few" : "many", filter->name,
                      filter->syntax);
    return filter->build(draft, numbers, error);
}

static bool build_fixed(struct draft *draft, const struct fixed_filter *filter,
                        const struct grid *numbers, struct gpufilter_error *error)
{
    if (numbers->count > 0)
        return REFUSE(error, "%s takes no numbers%s", filter->name,
                      suggest_adjustable(filter->name));
    return parse_fixed(draft, filter, error);
}

static bool build(struct draft *draft, const char *name, struct arguments *arguments,
                  struct gpufilter_error *error)
{
    const struct fixed_filter *fixed = find_fixed(name);
    if (fixed ? !build_fixed(draft, fixed, &arguments->numbers, error)
              : !build_computed(draft, find_computed(name), &arguments->numbers, error))
        return false;
    if (arguments->modifiers.given[MODIFIER_DIVISOR] && (fixed || !draft->needs_divisor))
        return REFUSE(error, "only your own weights take a divisor; use scale=1/D");
    draft_override(draft, &arguments->modifiers);
    return true;
}

bool named_filter_parse(struct draft *draft, char *text, bool allows_files,
                        struct gpufilter_error *error)
{
    const char *name = trim(strsep(&text, ":"), BLANKS "\r\n");
    if (!find_fixed(name) && !find_computed(name)) {
        struct phrase meant = suggest_filter(name, allows_files);
        return *meant.text ? REFUSE(error, "unknown filter; %s", meant.text)
                           : FAIL_FOR(error, GPUFILTER_INVALID, GPUFILTER_CAUSE_UNKNOWN_STEP,
                                      "unknown filter");
    }

    struct phrase advice = suggest_for_geometry(name, text ? text : "");
    if (*advice.text)
        return REFUSE(error, "%s", advice.text);

    struct arguments arguments = {0};
    bool built = (!text || arguments_parse(&arguments, text, error)) &&
                 build(draft, name, &arguments, error);
    grid_free(&arguments.numbers);
    return built;
}
