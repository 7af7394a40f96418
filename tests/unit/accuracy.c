/* The integer plan, run by scalar, against each step's definition in double precision. */
#include "cases.h"
#include "ops/convolve/convolve.h"
#include "tap.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One step on one picture, which the definition reads as displayed. */
struct scene {
    const struct filter *filter;
    const struct convolution *step;
    struct image source;
    struct orientation turn;
    bool weighted;
};

/* Walks from the nearest edge, so that it shares nothing with border_index(). */
static int walk_to(enum border_mode mode, int index, int size)
{
    while (index < 0 || index >= size) {
        int skip = mode == BORDER_REFLECT101;
        if (mode == BORDER_CONSTANT)
            return -1;
        if (mode == BORDER_REPLICATE || size == 1)
            return index < 0 ? 0 : size - 1;
        if (mode == BORDER_WRAP)
            index += index < 0 ? size : -size;
        else
            index = index < 0 ? -1 - index + skip : 2 * size - 1 - index - skip;
    }
    return index;
}

static double light_of(double level)
{
    double v = level / 255;
    return 255 * (v <= 0.04045 ? v / 12.92 : pow((v + 0.055) / 1.055, 2.4));
}

static bool is_alpha(const struct scene *scene, int channel)
{
    enum gpufilter_layout layout = scene->source.layout;
    return layout_has_alpha(layout) && channel == layout_channels(layout) - 1;
}

/* The sample that is displayed `right` and `down` of the stored pixel (x, y). */
static double sample_near(const struct scene *scene, int x, int y, int right, int down, int channel)
{
    const struct filter *filter = scene->filter;
    struct orientation turn = scene->turn;
    x += (turn.transposed ? down : right) * (turn.mirror_x ? -1 : 1);
    y += (turn.transposed ? right : down) * (turn.mirror_y ? -1 : 1);
    x = walk_to(filter->border, x, scene->source.width);
    y = walk_to(filter->border, y, scene->source.height);
    double level =
        is_alpha(scene, channel) ? 255 * !filter->border_transparent : filter->border_level;
    if (x >= 0 && y >= 0)
        level = image_row(&scene->source, y)[x * layout_channels(scene->source.layout) + channel];
    return filter->linear && !is_alpha(scene, channel) ? light_of(level) : level;
}

static double weight_of(const struct kernel *kernel, int i, int j)
{
    return kernel->matrix ? kernel->matrix[j * kernel->width + i]
                          : kernel->row[i] * kernel->column[j];
}

/* Where colour is weighted, it is left premultiplied. */
static double correlate(const struct scene *scene, const struct kernel *kernel, int x, int y,
                        int channel)
{
    int alpha = layout_channels(scene->source.layout) - 1;
    double sum = 0;
    for (int j = 0; j < kernel->height; j++) {
        for (int i = 0; i < kernel->width; i++) {
            int right = i - kernel->width / 2, down = j - kernel->height / 2;
            double sample = sample_near(scene, x, y, right, down, channel);
            if (scene->weighted && channel != alpha)
                sample *= sample_near(scene, x, y, right, down, alpha) / 255;
            sum += weight_of(kernel, i, j) * sample;
        }
    }
    return sum;
}

static double gain_of(const struct convolution *step)
{
    double gain = 0;
    for (const struct kernel *k = step->kernels; k < step->kernels + step->kernel_count; k++)
        for (int i = 0; i < k->width * k->height; i++)
            gain += fabs(weight_of(k, i % k->width, i / k->width));
    if (step->combine == COMBINE_UNSHARP)
        gain = 1 + 2 * fabs(step->amount);
    return gain * fabs(step->scale);
}

/* The promised bound. Its second part is for contrived patterns, which these pictures are. */
static double tolerance_of(const struct convolution *step)
{
    const struct kernel *first = step->kernels, *last = &step->kernels[step->kernel_count - 1];
    int span = MAX(first->width, last->width) + MAX(first->height, last->height);
    return 0.55 + gain_of(step) * span / 256;
}

/* Whether `byte` is right for this sample. */
static bool is_right(const struct scene *scene, const struct pixel_rule *rule, int x, int y,
                     int channel, int byte)
{
    const struct convolution *step = scene->step;
    double own = sample_near(scene, x, y, 0, 0, channel), tolerance = tolerance_of(step);
    if (is_alpha(scene, channel) && rule->copies_alpha)
        return byte == own;

    double v = correlate(scene, &step->kernels[0], x, y, channel);
    if (scene->weighted && !is_alpha(scene, channel)) {
        double alpha = correlate(scene, &step->kernels[0], x, y, rule->channels - 1);
        if (alpha < 0.5 + tolerance)
            return alpha > 0.01 || step->combine == COMBINE_UNSHARP || byte == 0;
        v *= 255 / alpha;
        tolerance *= 255 / alpha;
    }
    if (step->kernel_count == 2) {
        double second = correlate(scene, &step->kernels[1], x, y, channel);
        v = step->combine == COMBINE_MAGNITUDE ? hypot(v, second) : v + second;
    } else if (step->combine == COMBINE_UNSHARP) {
        if (step->threshold > 0 && fabs(fabs(own - v) - step->threshold) < tolerance)
            return true;
        v = fabs(own - v) >= step->threshold ? own + step->amount * (own - v) : own;
    }
    v = fmax(0, fmin(step->bias + step->scale * (step->absolute ? fabs(v) : v), 255));
    if (!scene->filter->linear || is_alpha(scene, channel))
        return fabs(byte - v) <= tolerance;
    return v >= light_of(byte - 0.5) - (tolerance - 0.5) &&
           v <= light_of(byte + 0.5) + (tolerance - 0.5);
}

/* Gives the step's rule too. */
static bool run_scalar(struct pixel_rule *rule, const struct scene *scene,
                       const struct image *result)
{
    struct shape shape = {result->width, result->height, result->layout, scene->turn, false};
    struct chain chain;
    struct gpufilter_error error;
    if (!EXPECT(chain_init(&chain, scene->filter, shape, &(struct format_needs){0}, &error), "%s",
                error.message))
        return false;
    *rule = convolve_plan_of(chain.nodes)->rule;
    bool ran = run_on_host(
        VARIANT_SCALAR, (struct request){&chain, {.image = scene->source}, {.image = *result}, 0});
    chain_free(&chain);
    return ran;
}

static void check_against_definition(const char *text, int probes)
{
    struct filter filter = {0};
    enum gpufilter_layout layout = randomise_options(&filter);
    struct scene scene = {&filter, &filter.steps->convolution,
                          new_image(random_between(1, 70), random_between(1, 70), layout),
                          orientation_from_exif(random_between(1, 8)), false};
    struct image result = new_image(scene.source.width, scene.source.height, layout);
    fill_randomly(&scene.source);
    struct pixel_rule rule;
    if (add_step(&filter, text) && run_scalar(&rule, &scene, &result)) {
        scene.weighted = rule.premultiplied;
        for (int probe = 0; probe < probes; probe++) {
            int x = random_between(0, result.width - 1), y = random_between(0, result.height - 1);
            int c = random_between(0, rule.channels - 1);
            int byte = image_row(&result, y)[x * rule.channels + c];
            if (!EXPECT(is_right(&scene, &rule, x, y, c, byte), "%.200s on %s: %d at %d,%d,%d",
                        text, describe_case(&filter, &result), byte, x, y, c))
                break;
        }
    }
    free(scene.source.pixels);
    free(result.pixels);
    filter_free(&filter);
}

static const char *random_blur_text(void)
{
    static const char *const own[] = {
        "matrix:1,0,0;0,2,0;0,3,1",
        "matrix:0,1,0;1,4,1;0,1,0",
        "matrix:1,0,0;0,1,0;0,0,1",
        "matrix:301,0;211,512",
        "row:1,99999",
        "gauss:0.1",
        "box:4097,1",
        "gauss:682,0.3",
        "gauss:31",
        "gauss:19",
        "column:1,0,0,0,0,0,0,0,0,998,0,0,0,0,0,0,0,0,1",
        "sep:-1,-1,-1,-1,-1,-1,-1,-1,-1,-1,-1,-1,-1,-1,-1,-1,-1,-1,-1,divisor=361",
        "box:300,400",
        "box:3001",
        "unsharp:40",
        "unsharp:2,3,1"};
    return random_between(0, 1) ? random_step_text(FAMILY_BLUR) : RANDOM_CHOICE(own);
}

static void opaque_rgba_gives_the_colours_of_rgb(void)
{
    for (int round = 0; round < 300; round++) {
        const char *text = random_blur_text();
        struct filter filter = {0};
        randomise_options(&filter);
        filter.border_transparent = false;
        struct scene scene = {
            &filter, &filter.steps->convolution, new_image(23, 19, GPUFILTER_RGB), {0}, false};
        struct image rgb = scene.source, rgba = new_image(23, 19, GPUFILTER_RGBA);
        struct image from_rgb = new_image(23, 19, rgb.layout),
                     from_rgba = new_image(23, 19, rgba.layout);
        fill_randomly(&rgb);
        for (int i = 0; i < 23 * 19 * 4; i++)
            rgba.pixels[i] = i % 4 == 3 ? 255 : rgb.pixels[i / 4 * 3 + i % 4];
        struct pixel_rule rule;
        bool same = add_step(&filter, text) && run_scalar(&rule, &scene, &from_rgb);
        scene.source = rgba;
        same = same && run_scalar(&rule, &scene, &from_rgba);
        for (int i = 0; same && i < 23 * 19 * 4; i++)
            same = from_rgba.pixels[i] == (i % 4 == 3 ? 255 : from_rgb.pixels[i / 4 * 3 + i % 4]);
        (void)EXPECT(same, "%s on %s", text, describe_case(&filter, &rgba));
        free(rgb.pixels);
        free(rgba.pixels);
        free(from_rgb.pixels);
        free(from_rgba.pixels);
        filter_free(&filter);
    }
}

static void blur_leaves_a_flat_picture_unchanged(void)
{
    for (int level = 0; level <= 255; level++) {
        const char *text = random_blur_text();
        struct filter filter = {.linear = random_between(0, 1)};
        struct scene scene = {
            &filter, &filter.steps->convolution, new_image(3, 2, GPUFILTER_GRAY), {0}, false};
        struct image result = new_image(3, 2, GPUFILTER_GRAY);
        memset(scene.source.pixels, level, 3 * 2);
        struct pixel_rule rule;
        if (add_step(&filter, text) && run_scalar(&rule, &scene, &result))
            expect_same_pixels(&result, &scene.source, text, describe_case(&filter, &result));
        free(scene.source.pixels);
        free(result.pixels);
        filter_free(&filter);
    }
}

/* White where a tap is above its weight and black where it is below, or the other way round. */
static void check_worst_column(const char *text, int sign)
{
    struct filter filter = {0};
    struct convolve_plan plan;
    struct gpufilter_error error;
    const struct convolution *step = &filter.steps->convolution;
    if (add_step(&filter, text) && EXPECT(convolve_plan_init(&plan, &filter, step, GPUFILTER_GRAY,
                                                             (struct orientation){0}, &error),
                                          "%s", error.message)) {
        const struct kernel *kernel = step->kernels;
        int height = kernel->height, middle = height / 2;
        struct scene scene = {&filter, step, new_image(1, height, GPUFILTER_GRAY), {0}, false};
        struct image result = new_image(1, height, GPUFILTER_GRAY);
        double total = 0, exact = 0, planned = 0;
        for (int y = 0; y < height; y++)
            total += taps_at(&plan.terms->column, y - middle);
        for (int y = 0; y < height; y++) {
            double share = taps_at(&plan.terms->column, y - middle) / total;
            int level = *image_row(&scene.source, y) =
                sign * (share - kernel->column[y]) > 0 ? 255 : 0;
            exact += kernel->column[y] * level;
            planned += share * level;
        }
        struct pixel_rule rule;
        (void)EXPECT(run_scalar(&rule, &scene, &result) &&
                         fabs(*image_row(&result, middle) - planned) <= 0.5 &&
                         fabs(planned - exact) <= 0.5 + height / 256.0,
                     "%s errs by %.2f before it is rounded", text, planned - exact);
        free(scene.source.pixels);
        free(result.pixels);
        convolve_plan_free(&plan);
    }
    filter_free(&filter);
}

static void short_column_taps_keep_the_bound_on_their_worst_pattern(void)
{
    for (int tenths = 25; tenths < 185; tenths++) {
        char text[32];
        snprintf(text, sizeof text, "gauss:0,%g", tenths / 10.0);
        check_worst_column(text, tenths % 2 ? 1 : -1);
    }
}

int main(void)
{
    for (int family = 0; family < FAMILY_LONG; family++) {
        for (int round = 0; round < 400; round++)
            check_against_definition(random_step_text(family), 25);
        tap_end_case("scalar is within the bound on %s", family_name(family));
    }
    static const char *const longest[] = {"gauss:682,0", "gauss:0,682", "box:4097,2", "box:3,771"};
    for (int i = 0; i < 4 * COUNT_OF(longest); i++)
        check_against_definition(longest[i / 4], 10);
    tap_end_case("scalar is within the bound on %s", family_name(FAMILY_LONG));
    RUN(opaque_rgba_gives_the_colours_of_rgb);
    RUN(blur_leaves_a_flat_picture_unchanged);
    RUN(short_column_taps_keep_the_bound_on_their_worst_pattern);
    return tap_finish();
}
