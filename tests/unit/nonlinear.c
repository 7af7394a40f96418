/* The scalar ranks, thresholds and bilateral filter against their definitions, sample by sample. */
#include "cases.h"
#include "ops/bilateral/bilateral.h"
#include "tap.h"

#include <stdio.h>
#include <stdlib.h>

/* The bound that arithmetic.h derives. */
static const double BILATERAL_TOLERANCE = 0.83;

struct bordered {
    const struct filter *filter;
    struct image image;
};

static bool is_alpha(const struct image *image, int channel)
{
    return layout_has_alpha(image->layout) && channel == layout_channels(image->layout) - 1;
}

static int sample_at(const struct bordered *picture, int x, int y, int channel)
{
    const struct filter *filter = picture->filter;
    const struct image *image = &picture->image;
    x = border_index(filter->border, x, image->width);
    y = border_index(filter->border, y, image->height);
    if (x >= 0 && y >= 0)
        return image_row(image, y)[x * layout_channels(image->layout) + channel];
    return !is_alpha(image, channel) ? filter->border_level : filter->border_transparent ? 0 : 255;
}

static int rank_at(const struct bordered *picture, struct ranking ranking, int x, int y,
                   int channel)
{
    int counts[256] = {0}, last = ranking.width * ranking.height - 1;
    for (int dy = -ranking.height / 2; dy <= ranking.height / 2; dy++)
        for (int dx = -ranking.width / 2; dx <= ranking.width / 2; dx++)
            counts[sample_at(picture, x + dx, y + dy, channel)]++;
    int rank = ranking.kind == RANK_ERODE ? 0 : ranking.kind == RANK_DILATE ? last : last / 2;
    int level = 0;
    while ((rank -= counts[level]) >= 0)
        level++;
    return level;
}

static double bilateral_at(const struct bordered *picture, struct bilateral step, int x, int y,
                           int channel)
{
    int radius = (int)fmax(rint(1.5 * step.sigma), 1);
    double sum = 0, total = 0;
    for (int dy = -radius; dy <= radius; dy++) {
        for (int dx = -radius; dx <= radius; dx++) {
            if (dx * dx + dy * dy > radius * radius)
                continue;
            int distance = 0;
            for (int c = 0; c < layout_channels(picture->image.layout); c++)
                if (!is_alpha(&picture->image, c))
                    distance +=
                        abs(sample_at(picture, x + dx, y + dy, c) - sample_at(picture, x, y, c));
            double apart = hypot(dx, dy) / step.sigma, unlike = distance / step.range;
            double weight = exp(-(apart * apart + unlike * unlike) / 2);
            sum += weight * sample_at(picture, x + dx, y + dy, channel);
            total += weight;
        }
    }
    return sum / total;
}

static int adaptive_at(const struct bordered *picture, const struct step *step, int x, int y,
                       int channel)
{
    int side = step->adaptive.side;
    int64_t total = 0;
    for (int dy = -side / 2; dy <= side / 2; dy++)
        for (int dx = -side / 2; dx <= side / 2; dx++)
            total += sample_at(picture, x + dx, y + dy, channel);
    double excess = (double)((int64_t)sample_at(picture, x, y, channel) * side * side - total);
    /* The offset was typed in decimals, and a tie is not above. */
    return excess / side / side + step->adaptive.offset > 1e-11 ? 255 : 0;
}

static double defined_at(const struct bordered *picture, bool transposed, int x, int y, int channel)
{
    const struct step *step = picture->filter->steps;
    int own = sample_at(picture, x, y, channel);
    if (is_alpha(&picture->image, channel) && picture->filter->alpha != ALPHA_STRAIGHT)
        return own;
    if (step->kind == STEP_TONE)
        return step->toning.levels[own];
    if (step->kind == STEP_ADAPTIVE)
        return adaptive_at(picture, step, x, y, channel);
    if (step->kind == STEP_BILATERAL)
        return bilateral_at(picture, step->bilateral, x, y, channel);
    struct ranking ranking = step->ranking, turned = {ranking.kind, ranking.height, ranking.width};
    return rank_at(picture, transposed ? turned : ranking, x, y, channel);
}

/* For the caller to free. */
static struct image filtered(const struct bordered *picture, struct orientation orientation)
{
    const struct image *source = &picture->image;
    struct image result = new_image(source->width, source->height, source->layout);
    struct shape shape = {source->width, source->height, source->layout, orientation, false};
    struct chain chain;
    struct gpufilter_error error;
    if (EXPECT(chain_init(&chain, picture->filter, shape, &(struct format_needs){0}, &error), "%s",
               error.message)) {
        run_on_host(VARIANT_SCALAR,
                    (struct request){&chain, {.image = *source}, {.image = result}, 0});
        chain_free(&chain);
    }
    return result;
}

static void expect_defined(const struct bordered *picture, const struct image *result,
                           bool transposed, int x, int y, const char *text)
{
    int channels = layout_channels(result->layout);
    double tolerance = picture->filter->steps->kind == STEP_BILATERAL ? BILATERAL_TOLERANCE : 0;
    for (int c = 0; c < channels; c++) {
        int got = image_row(result, y)[x * channels + c];
        double wanted = defined_at(picture, transposed, x, y, c);
        (void)EXPECT(fabs(got - wanted) <= tolerance,
                     "%s on %s: channel %d at %d, %d is %d, not %g", text,
                     describe_case(picture->filter, result), c, x, y, got, wanted);
    }
}

/* Open and close are two of the others, and have a case of their own. */
static bool has_definition_here(const struct step *step)
{
    return step->kind != STEP_RANK ||
           (step->ranking.kind != RANK_OPEN && step->ranking.kind != RANK_CLOSE);
}

/* A large window is checked at fewer pixels. */
static void check_step(const char *text, int width, int height)
{
    enum { TAPS_CHECKED = 60000, MOST_PIXELS = 150 };
    struct filter filter = {0};
    struct bordered picture = {&filter, new_image(width, height, randomise_options(&filter))};
    if (add_step(&filter, text) && has_definition_here(filter.steps)) {
        const struct step *step = filter.steps;
        struct orientation orientation = orientation_from_exif(random_between(1, 8));
        fill_randomly(&picture.image);
        struct image result = filtered(&picture, orientation);
        int taps = step->kind == STEP_RANK       ? step->ranking.width * step->ranking.height
                   : step->kind == STEP_ADAPTIVE ? step->adaptive.side * step->adaptive.side
                   : step->kind == STEP_BILATERAL
                       ? (int)(30 * step->bilateral.sigma * step->bilateral.sigma) + 1
                       : 1;
        for (int i = MIN(DIVIDE_UP(TAPS_CHECKED, taps), MOST_PIXELS); i > 0; i--)
            expect_defined(&picture, &result, orientation.transposed, random_between(0, width - 1),
                           random_between(0, height - 1), text);
        free(result.pixels);
    }
    free(picture.image.pixels);
    filter_free(&filter);
}

static void random_steps_match_their_definitions(void)
{
    for (int round = 0; round < 1200; round++) {
        int largest = round % 5 ? 40 : 4;
        check_step(random_step_text(FAMILY_MEDIAN + round % (FAMILY_HIDING - FAMILY_MEDIAN)),
                   random_between(1, round % 23 ? largest : 2000), random_between(1, largest));
    }
}

static void the_largest_windows_match_their_definitions(void)
{
    static const char *const steps[] = {"median:255", "erode:4097,3", "dilate:3,4097",
                                        "bilateral:20.99,60"};
    for (int round = 0; round < 10 * COUNT_OF(steps); round++)
        check_step(steps[round % COUNT_OF(steps)], random_between(1, 60), random_between(1, 60));
}

/* The histograms count a row in stretches of 256, and levels in groups of 64. */
static void medians_on_the_edges_of_stretches_and_groups_equal_scalar(void)
{
    static const int widths[] = {257, 513, 1531}, edges[] = {64, 128, 192};
    struct filter filter = {0};
    add_step(&filter, "median:17");
    for (int i = 0; i < COUNT_OF(widths) * COUNT_OF(edges); i++) {
        struct shape shape = {.width = widths[i / COUNT_OF(edges)], .height = 20, GPUFILTER_GRAY};
        struct image source = new_image(shape.width, shape.height, shape.layout);
        struct image expected = new_image(shape.width, shape.height, shape.layout);
        struct image result = new_image(shape.width, shape.height, shape.layout);
        for (size_t n = 0; n < image_bytes(source); n++)
            source.pixels[n] = edges[i % COUNT_OF(edges)] - random_between(0, 1);
        struct chain chain;
        struct gpufilter_error error;
        if (!chain_init(&chain, &filter, shape, &(struct format_needs){0}, &error))
            abort();
        run_on_host(VARIANT_SCALAR,
                    (struct request){&chain, {.image = source}, {.image = expected}, 0});
        for (enum variant_id id = VARIANT_AVX2; id <= VARIANT_NEON; id++)
            if (!variant_unusable(&variants[id], &host_device) &&
                run_on_host(id, (struct request){&chain, {.image = source}, {.image = result}, 0}))
                expect_same_pixels(&result, &expected, "median:17", variants[id].name);
        chain_free(&chain);
        free(source.pixels);
        free(expected.pixels);
        free(result.pixels);
    }
    filter_free(&filter);
}

static void open_and_close_are_two_steps(void)
{
    static const char *const steps[][3] = {{"open:5,3", "erode:5,3", "dilate:5,3"},
                                           {"close:3,9", "dilate:3,9", "erode:3,9"}};
    for (int round = 0; round < 40; round++) {
        const char *const *texts = steps[round % 2];
        struct filter one = {0};
        struct image image =
            new_image(random_between(1, 30), random_between(1, 30), randomise_options(&one));
        struct filter two = one;
        struct orientation orientation = orientation_from_exif(random_between(1, 8));
        fill_randomly(&image);
        add_step(&one, texts[0]);
        add_step(&two, texts[1]);
        add_step(&two, texts[2]);
        struct image actual = filtered(&(struct bordered){&one, image}, orientation);
        struct image expected = filtered(&(struct bordered){&two, image}, orientation);
        expect_same_pixels(&actual, &expected, texts[0], describe_case(&one, &image));
        free(image.pixels);
        free(actual.pixels);
        free(expected.pixels);
    }
}

/* Thousands of equal weights, each tiny, all err one way. Together they pull as hard as the centre
 * somewhere among these ranges, and there an error counts most. */
static void a_lone_pixel_among_faint_neighbours_is_accurate(void)
{
    for (int round = 0; round < 400; round++) {
        struct filter filter = {.border = BORDER_CONSTANT, .border_level = round % 2 * 255};
        struct bordered picture = {
            &filter, new_image(1, 1, round % 4 < 2 ? GPUFILTER_GRAY : GPUFILTER_CMYK)};
        int channels = layout_channels(picture.image.layout);
        memset(picture.image.pixels, 255 - filter.border_level, channels);
        char text[64];
        snprintf(text, sizeof text, "bilateral:20.9,%g", channels * (40 + round * 0.125));
        add_step(&filter, text);
        struct image result = filtered(&picture, (struct orientation){0});
        expect_defined(&picture, &result, false, 0, 0, text);
        free(picture.image.pixels);
        free(result.pixels);
    }
}

static void range_weights_keep_their_bound(void)
{
    for (int round = 0; round < 300; round++) {
        struct step step = {STEP_BILATERAL, .bilateral = {1, exp2(round / 10.0 - 5)}};
        struct node_list list =
            node_list_for((struct shape){.width = 1, .height = 1, .layout = GPUFILTER_CMYK}, 1);
        struct gpufilter_error error;
        if (!EXPECT(plan_bilateral(&list, &(struct filter){0}, &step, &error), "%s", error.message))
            return;
        for (int distance = 0; distance <= MAX_DISTANCE; distance++) {
            double exact = exp(-0.5 * pow(distance / step.bilateral.range, 2));
            double ratio = bilateral_plan_of(list.nodes)->range_weights[distance] /
                           fmax(exact, exp2(LEAST_WEIGHT_EXPONENT));
            (void)EXPECT(fabs(ratio - 1) < 0.0018, "range %g, distance %d: %g times the weight",
                         step.bilateral.range, distance, ratio);
        }
        nodes_free(list.nodes, list.count);
    }
}

int main(void)
{
    RUN(random_steps_match_their_definitions);
    RUN(the_largest_windows_match_their_definitions);
    RUN(medians_on_the_edges_of_stretches_and_groups_equal_scalar);
    RUN(open_and_close_are_two_steps);
    RUN(a_lone_pixel_among_faint_neighbours_is_accurate);
    RUN(range_weights_keep_their_bound);
    return tap_finish();
}
