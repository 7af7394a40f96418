/* The text of -k, --border, --alpha and --region. */
#include "steps.h"
#include "syntax/fixed.h"
#include "syntax/named.h"
#include "tap.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct filter filter;
static struct gpufilter_error error;
static int warning_count;

static void count_warning(void *context, const char *message)
{
    (void)context;
    warning_count += strstr(message, "divisor=sum") != NULL;
}

/* Makes `text` the only step. */
static bool parse(const char *text)
{
    filter_free(&filter);
    warning_count = 0;
    filter.allows_files = true;
    return filter_add_step(&filter, text, &(struct warnings){count_warning, NULL}, &error);
}

static bool expect_step(const char *text)
{
    if (!EXPECT(parse(text), "%s", error.message))
        return false;
    const char *broken = step_broken_promise(filter.steps);
    return EXPECT(!broken, "%.200s: not true: %s", text, broken);
}

static void spellings_give_these_weights(void)
{
    static const struct {
        const char *text;
        int width, height;
        double last; /* the weight at the bottom right */
    } cases[] = {
        {"GAUSS5", 5, 5, 1.0 / 256},
        {"Sobel-Y:ABS", 3, 3, 1},
        {"gauss:0", 1, 1, 1},
        {"gauss:1e-200,0", 3, 1, 0},
        {"box:4,2", 4, 2, 0.125},
        {"box:4097,1", 4097, 1, 1.0 / 4097},
        {"row:1,3", 2, 1, 0.75},
        {"row:-1,3", 2, 1, 3},
        {"row:-1,3,divisor=SUM", 2, 1, 1.5},
        {"row: +.5 , 1/4 , divisor = 1e1,", 2, 1, 0.025},
        {"row:\u22121,1", 2, 1, 1},
        {"column:1,1,2", 1, 3, 0.5},
        {"sep:-1,-3", 2, 2, 9.0 / 16},
        {"sep:1,3,divisor=2", 2, 2, 4.5},
        {"matrix:1,0;\n0,3;", 2, 2, 0.75},
        {"matrix:1,0;0,-3;abs,divisor=-2", 2, 2, 1.5},
        {"gauss3:scale=4096", 3, 3, 1.0 / 16},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        if (!expect_step(cases[i].text))
            continue;
        const struct kernel *kernel = filter.steps[0].convolution.kernels;
        double last = kernel_weight(kernel, kernel->width - 1, kernel->height - 1);
        EXPECT(kernel->width == cases[i].width && kernel->height == cases[i].height &&
                   fabs(last - cases[i].last) < 1e-15,
               "%s: %d x %d, ending in %g", cases[i].text, kernel->width, kernel->height, last);
    }
}

/* A text, and part of the message that refuses it. */
static const char *const refusals[][2] = {
    {"", "empty"},
    {"@", "must follow"},
    {"guass:2", "did you mean gauss?"},
    {"gaus5", "did you mean gauss5?"},
    {"bx3", "did you mean box3?"},
    {"gausss", "did you mean gauss?"},
    {"gauss5,sobel", "several steps"},
    {"sobel+gauss:2", "several steps"},
    {"gauss:2,sobel", "several steps"},
    {"1,2,1", "row:"},
    {"0.25,0.5,0.25", "row:"},
    {"unsharp:sigma=2", "no names"},
    {"sobelx", "did you mean sobel-x?"},
    {"blur", "did you mean gauss?"},
    {"box7", "box:7"},
    {"gauss11", "sigma, not taps"},
    {"gauss5x5", "did you mean gauss5?"},
    {"Gaussian_7X7", "did you mean gauss7?"},
    {"gaussian5", "did you mean gauss5?"},
    {"blur3\u00d73", "did you mean gauss3?"},
    {"gauss11x11", "did you mean gauss:1.66?"},
    {"gauss7x1", "did you mean gauss:1,0?"},
    {"gauss:5x5", "taps, write gauss5;"},
    {"gauss0x2", "gauss:0x2"},
    {"box3x3", "did you mean box3?"},
    {"mean9x9", "did you mean box:9?"},
    {"box3x7", "did you mean box:3,7?"},
    {"unsharp5x5", "did you mean unsharp:0.66?"},
    {"sobel3x3", "did you mean sobel?"},
    {"gauss1.5", "gauss:1.5"},
    {"gauss5,scale=0.5", "gauss5:scale=0.5"},
    {"posterize", "unknown filter"},
    {"median", "write median:W or median:W,H, with odd sides from 1 to 255"},
    {"median:4", "odd sides"},
    {"median:3,-3", "odd sides"},
    {"median:3.5", "odd sides"},
    {"median:3,257", "to 255"},
    {"median:3,3,3", "median:W,H"},
    {"median:3,,3", "median:W,H"},
    {"median:3x5", "separate numbers with commas"},
    {"median:3,abs", "only a convolution"},
    {"median:3,erode:3", "several steps"},
    {"median:size=3", "no names"},
    {"median5", "did you mean median:5?"},
    {"median5x5", "did you mean median:5?"},
    {"dilate_3x7", "did you mean dilate:3,7?"},
    {"medain:3", "did you mean median?"},
    {"medianBlur", "did you mean median?"},
    {"despeckle", "did you mean median?"},
    {"erosion", "did you mean erode?"},
    {"max", "did you mean dilate?"},
    {"closing", "did you mean close?"},
    {"binarize", "did you mean threshold?"},
    {"adaptiveThreshold", "did you mean adaptive?"},
    {"erode:0", "from 1 to 4097"},
    {"close:4099", "write close:W"},
    {"open:1e300", "from 1 to 4097"},
    {"threshold", "from 0 to 255"},
    {"threshold:255.5", "from 0 to 255"},
    {"threshold:-1", "from 0 to 255"},
    {"threshold:50%", "from 0 to 255"},
    {"threshold:1,2", "threshold:LEVEL"},
    {"adaptive:50", "odd side from 1 to 4097"},
    {"adaptive:51,inf", "adaptive:W,C"},
    {"bilateral:2", "bilateral:SIGMA,RANGE"},
    {"bilateral:21,9", "below 21"},
    {"bilateral:0,9", "above 0"},
    {"bilateral:2,0", "RANGE above 0"},
    {"bilateral:9,75,75", "bilateral:SIGMA,RANGE"},
    {"gauss:0x10", "write gauss:10"},
    {"unsharp:0x1.5+1+0", "write unsharp:1.5"},
    {"box:3x5", "write box:3,5"},
    {"row:0x10", "not a number"},
    {"row:1,-inf", "not a number"},
    {"row:1e", "not a number"},
    {"row:1/2/3", "not a number"},
    {"row:1/0", "divides by 0"},
    {"row:1e999", "too large"},
    {"row:1 2 1", "commas"},
    {"row:1,,1", "missing"},
    {"row:1;2", "only matrix"},
    {"row:0,0", "every weight is 0"},
    {"row:0.1,0.2,-0.3,divisor=sum", "sum to 0"},
    {"row:1,divisor=0", "cannot be 0"},
    {"gauss", "gauss:SIGMA"},
    {"gauss:1,2,3", "too many"},
    {"gauss:-1", "negative"},
    {"gauss:2,divisor=2", "scale"},
    {"gauss5:2", "gauss:SIGMA"},
    {"sobel:scale=0,5", "take a point"},
    {"sobel:scale", "needs a value"},
    {"sobel:abs=0", "no value"},
    {"sobel:bias=1,bias=2", "twice"},
    {"unsharp:1,1,-1", "negative"},
    {"box:2.5", "whole"},
    {"matrix:1,2;3", "row 2 has 1 number,"},
    {"gauss:683", "limit is 682"},
    {"box:4098", "limit is 4097"},
    {"sharpen:scale=456", "limit is 4096"},
    {"sobel:scale=-257", "limit is 4096"},
    {"unsharp:1,-1024,scale=2", "is 4098;"},
    {"sep:1e100,divisor=1e-300,scale=0", "limit is 4096"},
};

static void refusals_name_their_cause(void)
{
    for (int i = 0; i < COUNT_OF(refusals); i++)
        if (EXPECT(!parse(refusals[i][0]), "%s was taken", refusals[i][0]))
            EXPECT(error.status == GPUFILTER_INVALID && filter.step_count == 0 &&
                       strstr(error.message, refusals[i][0]) == error.message &&
                       strstr(error.message, refusals[i][1]),
                   "%s", error.message);
}

static void a_long_text_leaves_room_for_the_cause(void)
{
    static char text[16 + 2 * MAX_TAPS] = "row:\n\x1b\t";
    EXPECT(!parse(text) && !strpbrk(error.message, "\n\x1b"), "%s", error.message);
    char *end = text + strlen("row:");
    for (int i = 0; i < MAX_TAPS; i++)
        end = stpcpy(end, "1,");
    expect_step(text);
    *end = '1';
    EXPECT(!parse(text) && strstr(error.message, "limit is 4097"), "%s", error.message);
}

static void only_an_odd_signed_sum_warns(void)
{
    static const char *const quiet[] = {"row:1,2", "row:-1,1", "row:-0.33,1.67,-0.33",
                                        "row:-1,4,divisor=1", "emboss:scale=2"};
    for (int i = 0; i < COUNT_OF(quiet); i++)
        EXPECT(parse(quiet[i]) && warning_count == 0, "%s", quiet[i]);
    EXPECT(parse("sep:-1,4,-1") && warning_count == 1, "no warning");
    EXPECT(!parse("row:-1,5000") && warning_count == 0, "a warning beside the error");
}

static void a_scale_that_divides_again_warns(void)
{
    static const char *const warned[] = {"matrix:1,2,1;2,4,2;1,2,1,scale=1/16",
                                         "row:1,1,1,scale=0.33",
                                         "sep:1,2,1,scale=1/16",
                                         "sep:1,2,1,scale=1/4",
                                         "row:1,4,1,scale=1/256",
                                         "row:0.1,0.1,scale=5"};
    static const char *const quiet[] = {"sep:1,2,1,scale=1/16,divisor=1",
                                        "sep:1,2,1,scale=1/16,divisor=sum",
                                        "sep:1,2,1,scale=0.5",
                                        "sep:1,2,1,scale=0",
                                        "row:0.5,0.5,scale=0.1",
                                        "row:-1,1,scale=1/16",
                                        "identity:scale=1/16",
                                        "gauss3:scale=1/16"};
    for (int i = 0; i < COUNT_OF(warned); i++)
        EXPECT(parse(warned[i]) && warning_count == 1, "%s", warned[i]);
    for (int i = 0; i < COUNT_OF(quiet); i++)
        EXPECT(parse(quiet[i]) && warning_count == 0, "%s", quiet[i]);
}

static void the_steps_are_limited(void)
{
    filter_free(&filter);
    while (filter_add_step(&filter, "sobel", &(struct warnings){0}, &error))
        continue;
    EXPECT(filter.step_count == 64 && strstr(error.message, "limit is 64"), "%s", error.message);
}

static void the_catalogue_has_a_line_for_each_name_and_no_other(void)
{
    char *catalogue = filter_catalogue(), *rest = catalogue;
    int count = 0;
    while (rest) {
        char *line = strsep(&rest, "\n");
        line[strcspn(line, " :[")] = '\0';
        count += *line &&
                 EXPECT(plain_step_named(line) || parse(line) || strstr(error.message, "too few"),
                        "%s", line);
    }
    EXPECT(count == fixed_filter_count + computed_filter_count + plain_step_count(), "%d names",
           count);
    free(catalogue);
}

static const char *pick(const char *const *choices, int count)
{
    return choices[random_between(0, count - 1)];
}

static void any_text_gives_a_sound_step_or_a_refusal(void)
{
    static const char *const words[] = {
        "0",      "1",     "2",         "-1",          "0.3",          "1/3",
        "17",     "-250",  "1e-9",      "1e-320",      "1e100",        "abs",
        "bias=9", "x",     "scale=0",   "bias=-1e100", "scale=1e-100", "scale=-7",
        "",       "1;1,2", "divisor=3", "divisor=sum", "divisor=1e100"};
    int taken = 0;
    for (int round = 0; round < 10000; round++) {
        char text[256];
        char *end = stpcpy(
            text, round % 2 ? computed_filters[random_between(0, computed_filter_count - 1)].name
                            : plain_step_at(random_between(0, plain_step_count() - 1))->name);
        for (int i = 0, count = random_between(0, 5); i < count; i++)
            end = stpcpy(stpcpy(end, i ? "," : ":"), pick(words, COUNT_OF(words)));
        if (parse(text))
            taken += expect_step(text);
        else
            EXPECT(error.status == GPUFILTER_INVALID, "%s", error.message);
    }
    EXPECT(taken > 500, "only %d were taken", taken);
}

static void the_longest_kernel_can_be_shown(void)
{
    expect_step("gauss:682.6");
    EXPECT(filter.steps[0].convolution.kernels[0].width == MAX_TAPS, "not the longest");
}

static void borders_and_alpha_modes_parse(void)
{
    filter_free(&filter);
    EXPECT(filter_set_border(&filter, "Transparent", &error) && filter.border_transparent &&
               filter_set_border(&filter, "constant:255", &error) && !filter.border_transparent,
           "%s", error.message);
    static const char *const bad[] = {"",       "constant:", "constant:256",  "constant:-1",
                                      "wrap:1", "mirror",    "constant:1,2,3"};
    for (int i = 0; i < COUNT_OF(bad); i++)
        EXPECT(!filter_set_border(&filter, bad[i], &error) &&
                   !filter_set_alpha(&filter, bad[i], &error),
               "%s was taken", bad[i]);
    EXPECT(filter.border == BORDER_CONSTANT && filter.border_level == 255, "the border changed");
    EXPECT(filter_set_alpha(&filter, "KEEP", &error) && filter.alpha == ALPHA_KEEP, "not kept");
}

static void regions_keep_their_size_without_overflow(void)
{
    static const struct {
        const char *text;
        struct rectangle area;
    } good[] = {
        {"30x40+10+020", {10, 20, 30, 40}},
        {"30X40-10+-5", {-10, -5, 30, 40}},
        {"99999999999999999999x1+0+4294967297", {0, 1 << 27, (1 << 27) + 1, 1}},
    };
    static const char *const bad[] = {"5x5",     "5x5+1",     "0x5+1+1",  "5x5-5+0",
                                      "5,5,1,1", "5x5+1+1.5", "-5x5+1+1", "50%x5+0+0"};
    filter_free(&filter);
    for (int i = 0; i < COUNT_OF(good); i++)
        EXPECT(filter_add_region(&filter, good[i].text, 0, &error) &&
                   memcmp(&filter.regions[i], &good[i].area, sizeof good[i].area) == 0,
               "%s", good[i].text);
    for (int i = 0; i < COUNT_OF(bad); i++)
        EXPECT(!filter_add_region(&filter, bad[i], 0, &error), "%s was taken", bad[i]);
}

static void numbers_ignore_a_locale_with_decimal_commas(void)
{
    if (!EXPECT(parse("IDENTITY:scale=0.5"), "%s", error.message))
        return;
    char *text = step_describe(filter.steps);
    EXPECT(text && strstr(text, "scale 0.5\n"), "%s", text);
    EXPECT(*localeconv()->decimal_point == ',', "the caller's locale was not put back");
    free(text);
}

int main(void)
{
    RUN(spellings_give_these_weights);
    RUN(refusals_name_their_cause);
    RUN(a_long_text_leaves_room_for_the_cause);
    RUN(only_an_odd_signed_sum_warns);
    RUN(a_scale_that_divides_again_warns);
    RUN(the_steps_are_limited);
    RUN(the_catalogue_has_a_line_for_each_name_and_no_other);
    RUN(any_text_gives_a_sound_step_or_a_refusal);
    RUN(the_longest_kernel_can_be_shown);
    RUN(borders_and_alpha_modes_parse);
    RUN(regions_keep_their_size_without_overflow);
    if (setlocale(LC_ALL, "tr_TR.UTF-8") || setlocale(LC_ALL, "de_DE.UTF-8"))
        RUN(numbers_ignore_a_locale_with_decimal_commas);
    else
        tap_skip_case("neither tr_TR.UTF-8 nor de_DE.UTF-8 is installed",
                      "numbers_ignore_a_locale_with_decimal_commas");
    filter_free(&filter);
    return tap_finish();
}
