/* Every variant that can run here against scalar, byte for byte.
 * Usage: differential [VARIANT]... ; GPUFILTER_TEST_ROUNDS sets the cases in each family, and
 * GPUFILTER_TEST_FAMILIES chooses among them, as "tones,framing" or "all but tones" does. */
#include "cases.h"
#include "tap.h"

#include <stdlib.h>
#include <string.h>

enum { GUARD_ROWS = 2, GUARD_PIXELS = 16 };

static struct device gpu;
static struct queue *on_host, *on_gpu;
static struct queue *frames; /* whose slots hold the GPU's copies */

/* An image within a frame of random bytes, which no variant may change or depend on. */
struct framed {
    struct image frame;
    struct rectangle inner;
};

static struct framed new_framed(int width, int height, enum gpufilter_layout layout)
{
    /* On a GPU the frame's rows are aligned, and so mostly are the image's. */
    int left = random_between(0, 3) ? GUARD_PIXELS : random_between(1, GUARD_PIXELS);
    struct framed framed = {new_image(left + width + GUARD_PIXELS, height + 2 * GUARD_ROWS, layout),
                            {left, GUARD_ROWS, width, height}};
    random_bytes(framed.frame.pixels, framed.frame.stride * framed.frame.height);
    return framed;
}

static bool upload(struct view *twin, int slot, const struct framed *framed,
                   struct gpufilter_error *error)
{
    *twin = (struct view){.image = framed->frame};
    return device_place(&gpu, &frames->slots[slot], twin, error) &&
           gpu.methods->copy(on_gpu, twin, &(struct view){.image = framed->frame}, error);
}

static bool run_on_gpu(const struct variant *variant, struct request band,
                       const struct framed *source, const struct framed *result,
                       struct gpufilter_error *error)
{
    struct view source_twin, result_twin;
    /* Small pictures are then cut into launches too. */
    gpu.launch_seconds = random_between(0, 3) ? 1 : 1e-8 * random_between(1, 100);
    if (!upload(&source_twin, 0, source, error) || !upload(&result_twin, 1, result, error))
        return false;
    band.source.image = image_crop(&source_twin.image, source->inner);
    band.destination.image = image_crop(&result_twin.image, result->inner);
    band.source.on_gpu = band.destination.on_gpu = true;
    return run_request(on_gpu, variant, &band, error) &&
           gpu.methods->copy(on_gpu, &(struct view){.image = result->frame}, &result_twin, error);
}

static struct interval random_part(int size)
{
    int first = random_between(0, 2) ? 0 : random_between(0, size - 1);
    return (struct interval){first,
                             random_between(0, 2) ? size - first : random_between(1, size - first)};
}

/* A step that keeps the size gets whole rows, so that no copy comes between it and the frames. */
static void compare_on(const struct variant *variant, const struct chain *chain,
                       const struct filter *filter, const char *step)
{
    struct shape input = chain->input, output = chain->output;
    struct interval rows = random_part(output.height);
    struct interval columns =
        chain->changes_size ? random_part(output.width) : (struct interval){0, output.width};
    struct framed source = new_framed(input.width, input.height, input.layout);
    struct framed result = new_framed(columns.count, rows.count, output.layout);
    struct image expected = new_image(result.frame.width, result.frame.height, output.layout);
    image_copy(&expected, &result.frame);

    struct request band = {chain,
                           {.image = image_crop(&source.frame, source.inner)},
                           {image_crop(&expected, result.inner), columns.first, .top = rows.first},
                           0};
    fill_randomly(&band.source.image);
    struct gpufilter_error error;
    bool ran = run_request(on_host, &variants[VARIANT_SCALAR], &band, &error);
    band.destination.image = image_crop(&result.frame, result.inner);
    ran = ran && (variant->is_for_gpu ? run_on_gpu(variant, band, &source, &result, &error)
                                      : run_request(on_host, variant, &band, &error));
    const char *circumstances = describe_case(filter, &band.source.image);
    if (EXPECT(ran, "%.200s on %s: %s", step, circumstances, error.message))
        expect_same_pixels(&result.frame, &expected, step, circumstances);
    free(source.frame.pixels);
    free(result.frame.pixels);
    free(expected.pixels);
}

/* Returns whether the variant took the case. Without a step, it is of turning and conversions. */
static bool compare_with(const struct variant *variant, const char *step, int width, int height,
                         bool has_profile)
{
    struct filter filter = {.gray = !*step && random_between(0, 2) == 0};
    struct shape shape = {width, height, randomise_options(&filter),
                          orientation_from_exif(random_between(1, 8)), false};
    struct format_needs needs =
        *step ? (struct format_needs){0} : random_needs(filter_layout(&filter, shape.layout));
    needs.profile = has_profile ? random_profile(shape.layout) : NULL;
    struct chain chain;
    struct gpufilter_error error;
    bool taken = false;
    bool is_added = !*step || add_step(&filter, step);
    shape.layout = layout_taken(&filter, shape.layout);
    if (is_added && EXPECT(chain_init(&chain, &filter, shape, &needs, &error), "%.200s: %s", step,
                           error.message)) {
        taken = !*step || chain.changes_size || variant_takes(variant, chain.nodes);
        if (taken)
            compare_on(variant, &chain, &filter, step);
        chain_free(&chain);
    }
    filter_free(&filter);
    return taken;
}

static bool compare(const struct variant *variant, const char *step, int width, int height)
{
    return compare_with(variant, step, width, height, false);
}

enum { USUAL_ROUNDS = 300 };

/* Past the families of cases.h. */
enum { FORMS = FAMILY_COUNT, PROFILES, LONGEST_SIDES, KINDS_OF_CASE };

static int compare_family(const struct variant *variant, int family, int rounds)
{
    int taken = 0;
    for (int round = 0; round < (family == FAMILY_LONG ? DIVIDE_UP(rounds, 8) : rounds); round++) {
        /* A few are large enough to span several blocks, strips and tiles. */
        int often = family < CONVOLUTION_FAMILIES || family == FAMILY_BILATERAL ? 25 : 6;
        bool wide = round % often == 3, tall = round % often == 4, both = round % (4 * often) == 5;
        int width = wide ? random_between(500, 4500) : random_between(1, both ? 700 : 70);
        int height = tall ? random_between(500, 4500) : random_between(1, both ? 700 : 70);
        taken += compare_with(variant, family >= FORMS ? "" : random_step_text(family), width,
                              height, family == PROFILES);
    }
    return taken;
}

/* Past the limits of a texture and of a grid, and across the tiles that get round them. The CPU
 * has no such limits, so there fewer rounds than usual mean shorter sides. */
static int compare_longest_sides(const struct variant *variant, int rounds)
{
    static const char *const convolutions[] = {"gauss5", "sobel", "gauss:5", "dog:1,2"};
    static const char *const others[] = {"",
                                         "resize:3x3",
                                         "resize:99%",
                                         "resize:1%,bicubic",
                                         "median:3",
                                         "median:17",
                                         "close:3",
                                         "erode:301",
                                         "threshold:99",
                                         "bilateral:1,40",
                                         "box:101",
                                         "gauss:25",
                                         "equalize",
                                         "clahe",
                                         "flip:h",
                                         "pad:9"};
    bool is_for_others = variant == &variants[VARIANT_CUDA];
    int divisor = variant->is_for_gpu ? 1 : DIVIDE_UP(USUAL_ROUNDS, rounds);
    int taken = is_for_others ? 0 : compare(variant, "gauss:2.6", 4300, 2200 / divisor);
    int first_other = COUNT_OF(convolutions);
    int end = first_other + (variant->is_for_gpu && !is_for_others ? 0 : COUNT_OF(others));
    for (int i = is_for_others ? first_other : 0; i < end; i++) {
        const char *step = i < first_other ? convolutions[i] : others[i - first_other];
        taken += compare(variant, step, MAX_IMAGE_SIDE / divisor, 2);
        taken += compare(variant, step, 2, variant->is_for_gpu ? MAX_IMAGE_SIDE : 50000 / divisor);
    }
    return taken;
}

/* On a GPU, `cuda` has all but convolution. */
static bool has_code_for(const struct variant *variant, int kind)
{
    return !variant->is_for_gpu || kind == LONGEST_SIDES ||
           (kind >= CONVOLUTION_FAMILIES) == (variant == &variants[VARIANT_CUDA]);
}

static bool is_asked_for(const char *family)
{
    const char *asked = getenv("GPUFILTER_TEST_FAMILIES");
    return !asked || !strstr(asked, family) == !!strstr(asked, "all but");
}

static void test_variant(const struct variant *variant, const char *why_not, int rounds)
{
    for (int kind = 0; kind < KINDS_OF_CASE; kind++) {
        const char *what = kind == FORMS           ? "turning and conversions"
                           : kind == PROFILES      ? "colour profiles"
                           : kind == LONGEST_SIDES ? "the longest sides"
                                                   : family_name(kind);
        if (!has_code_for(variant, kind) || !is_asked_for(what))
            continue;
        int taken = why_not                 ? 0
                    : kind == LONGEST_SIDES ? compare_longest_sides(variant, rounds)
                                            : compare_family(variant, kind, rounds);
        (void)EXPECT(taken || why_not || kind != FAMILY_NAMED, "%s took no named filter",
                     variant->name);
        if (taken)
            tap_end_case("%s equals scalar on %s (%d cases)", variant->name, what, taken);
        else
            tap_skip_case(why_not ? why_not : "beyond its limits", "%s equals scalar on %s",
                          variant->name, what);
    }
}

int main(int argc, char **argv)
{
    struct gpufilter_error error, no_gpu;
    on_host = host_device.methods->new_queue(&host_device, &error);
    bool ready = on_host;
    if (ready && gpu_open(&gpu, 0, &no_gpu)) {
        frames = gpu.methods->new_queue(&gpu, &error);
        on_gpu = gpu.methods->new_queue(&gpu, &error);
        ready = frames && on_gpu && gpu.methods->enter(on_gpu, NULL, &error);
    }
    if (!EXPECT(ready, "%s", error.message))
        return tap_finish();
    for (const struct variant *variant = variants; variant < variants + VARIANT_COUNT; variant++) {
        bool wanted = argc == 1;
        for (int i = 1; i < argc; i++)
            wanted = wanted || strcmp(argv[i], variant->name) == 0;
        if (wanted && variant != &variants[VARIANT_SCALAR])
            test_variant(variant,
                         variant->is_for_gpu && !on_gpu ? no_gpu.message
                                                        : variant_unusable(variant, &gpu),
                         test_rounds(USUAL_ROUNDS));
    }
    queue_free(on_gpu);
    queue_free(frames);
    queue_free(on_host);
    return tap_finish();
}
