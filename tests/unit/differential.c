/* Every variant that can run here against scalar, byte for byte.
 * Usage: differential [VARIANT]... ; GPUFILTER_TEST_ROUNDS sets the cases in each family. */
#include "cases.h"
#include "cpu/cpu.h"
#include "engine/variants.h"
#include "tap.h"

#include <stdlib.h>
#include <string.h>

enum { GUARD_ROWS = 2, GUARD_PIXELS = 16 };

static struct gpu_device device;
static struct gpu_context *gpu;
static struct buffer scratch;

/* An image within a frame of random bytes, which no variant may change or depend on. */
struct framed {
    struct image frame;
    struct rectangle inner;
};

static struct framed new_framed(int width, int height, enum gpufilter_layout layout, bool aligned)
{
    int left = aligned ? GUARD_PIXELS : random_between(1, GUARD_PIXELS);
    struct framed framed = {new_image(left + width + GUARD_PIXELS, height + 2 * GUARD_ROWS, layout),
                            {left, GUARD_ROWS, width, height}};
    random_bytes(framed.frame.pixels, framed.frame.stride * framed.frame.height);
    return framed;
}

static bool run_on_gpu(const struct variant *variant, struct task task, const struct framed *source,
                       const struct framed *result, struct gpufilter_error *error)
{
    struct image source_frame = source->frame, result_frame = result->frame;
    if (!gpu_place(gpu, 0, &source_frame, error) || !gpu_place(gpu, 1, &result_frame, error))
        return false;
    task.source = image_crop(&source_frame, source->inner);
    task.destination = image_crop(&result_frame, result->inner);
    return gpu_upload(gpu, &source_frame, &source->frame, error) &&
           gpu_upload(gpu, &result_frame, &result->frame, error) &&
           variant->gpu->run(gpu, &task, error) &&
           gpu_download(gpu, &result->frame, &result_frame, error);
}

static void compare_on(const struct variant *variant, const struct plan *plan, struct shape shape,
                       const struct filter *filter, const char *step)
{
    int first_row = random_between(0, 2) ? 0 : random_between(0, shape.height - 1);
    int rows = shape.height - first_row;
    rows = random_between(0, 2) ? rows : random_between(1, rows);
    struct framed source = new_framed(shape.width, shape.height, shape.layout, variant->gpu);
    struct framed result = new_framed(shape.width, rows, shape.layout, variant->gpu);
    struct image expected = new_image(result.frame.width, result.frame.height, shape.layout);
    image_copy(&expected, &result.frame);

    struct task task = {plan, image_crop(&source.frame, source.inner),
                        image_crop(&expected, result.inner), first_row};
    fill_randomly(&task.source);
    struct gpufilter_error error;
    bool ran = scalar_run(&scratch, &task, &error);
    task.destination = image_crop(&result.frame, result.inner);
    ran = ran && (variant->gpu ? run_on_gpu(variant, task, &source, &result, &error)
                               : variant->cpu_run(&scratch, &task, &error));
    const char *circumstances = describe_case(filter, &task.source);
    if (EXPECT(ran, "%.200s on %s: %s", step, circumstances, error.message))
        expect_same_pixels(&result.frame, &expected, step, circumstances);
    free(source.frame.pixels);
    free(result.frame.pixels);
    free(expected.pixels);
}

/* Returns whether the variant took the case. */
static bool compare(const struct variant *variant, const char *step, int width, int height)
{
    struct filter filter = {0};
    struct shape shape = {width, height, randomise_options(&filter),
                          orientation_from_exif(random_between(1, 8))};
    struct plan plan;
    struct gpufilter_error error;
    bool taken = false;
    if (add_step(&filter, step) &&
        EXPECT(plan_init(&plan, &filter, &filter.steps[0], shape.layout, shape.orientation, &error),
               "%.200s: %s", step, error.message)) {
        taken = variant_takes(variant, &plan);
        if (taken)
            compare_on(variant, &plan, shape, &filter, step);
        plan_free(&plan);
    }
    filter_free(&filter);
    return taken;
}

static int compare_family(const struct variant *variant, enum family family, int rounds)
{
    int taken = 0;
    for (int round = 0; round < (family == FAMILY_LONG ? DIVIDE_UP(rounds, 8) : rounds); round++) {
        /* A few are large enough to span several blocks, strips and tiles. */
        bool wide = round % 25 == 3, tall = round % 25 == 4, both = round % 100 == 5;
        int width = wide ? random_between(500, 4500) : random_between(1, both ? 700 : 70);
        int height = tall ? random_between(500, 4500) : random_between(1, both ? 700 : 70);
        taken += compare(variant, random_step_text(family), width, height);
    }
    return taken;
}

/* Past the limits of a texture and of a grid, and across the tiles that get round them. */
static int compare_longest_sides(const struct variant *variant)
{
    static const char *const steps[] = {"gauss5", "sobel", "gauss:5", "dog:1,2"};
    int taken = compare(variant, "gauss:2.6", 4300, 2200);
    for (int i = 0; i < COUNT_OF(steps); i++) {
        taken += compare(variant, steps[i], MAX_IMAGE_SIDE, 2);
        taken += compare(variant, steps[i], 2, variant->gpu ? MAX_IMAGE_SIDE : 50000);
    }
    return taken;
}

static void report(const struct variant *variant, const char *what, int taken)
{
    if (taken)
        tap_end_case("%s equals scalar on %s (%d cases)", variant->name, what, taken);
    else
        tap_skip_case("beyond its limits", "%s equals scalar on %s", variant->name, what);
}

static void test_variant(const struct variant *variant, const char *why_not, int rounds)
{
    for (int family = 0; family < FAMILY_COUNT; family++) {
        if (why_not) {
            tap_skip_case(why_not, "%s equals scalar on %s", variant->name, family_name(family));
            continue;
        }
        int taken = compare_family(variant, family, rounds);
        (void)EXPECT(taken || family != FAMILY_NAMED, "%s took no named filter", variant->name);
        report(variant, family_name(family), taken);
    }
    if (why_not)
        tap_skip_case(why_not, "%s equals scalar on the longest sides", variant->name);
    else
        report(variant, "the longest sides", compare_longest_sides(variant));
}

int main(int argc, char **argv)
{
    const char *rounds = getenv("GPUFILTER_TEST_ROUNDS");
    struct gpufilter_error no_gpu;
    if (gpu_open(&device, 0, &no_gpu)) {
        gpu = gpu_context_new(&device, &no_gpu);
        if (!EXPECT(gpu && gpu_enter(gpu, NULL, &no_gpu), "%s", no_gpu.message))
            return tap_finish();
    }
    for (const struct variant *variant = variants; variant < variants + variant_count; variant++) {
        bool wanted = argc == 1;
        for (int i = 1; i < argc; i++)
            wanted = wanted || strcmp(argv[i], variant->name) == 0;
        if (wanted && variant->cpu_run != scalar_run)
            test_variant(variant,
                         variant->gpu && !gpu ? no_gpu.message : variant_unusable(variant, &device),
                         rounds ? (int)strtol(rounds, NULL, 10) : 300);
    }
    gpu_context_free(gpu);
    buffer_free(&scratch);
    return tap_finish();
}
