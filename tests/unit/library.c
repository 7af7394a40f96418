/* libgpufilter, as a program sees it. */
#include "base/cpu_count.h"
#include "library/handles.h"
#include "library_cases.h"
#include "library_gpu.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static const struct placement PACKED = {0, 0};

static void try_every_alignment(struct gpufilter_context *context)
{
    for (int i = 0; i < 16 * 18; i++) {
        struct sample sample = new_sample(i);
        struct placement from = {i % 16, i / 16 - 1}, to = {i / 18, i % 18 - 1};
        try_on_host(context, new_trial(sample, random_between(1, 90), random_between(1, 12),
                                       random_between(0, sample.last_layout), from, to));
        gpufilter_filter_free(sample.filter);
    }
}

/* Against plain arithmetic, on an image of several bands whose top depends on its bottom. */
static void try_bands(struct gpufilter_context *context)
{
    enum { WIDTH = 1000, HEIGHT = 900 };
    struct gpufilter_filter *filter = gpufilter_filter_new("column:1,2,1", NULL);
    gpufilter_filter_add_option(filter, "border", "wrap", NULL);
    struct block from = new_block(WIDTH, HEIGHT, GPUFILTER_GRAY, PACKED);
    struct block to = new_block(WIDTH, HEIGHT, GPUFILTER_GRAY, PACKED);
    EXPECT(!gpufilter_apply(context, filter, &from.image, &to.image, NULL), "failed");
    for (size_t i = 0; i < from.size; i++) {
        int above = from.bytes[(i + from.size - WIDTH) % from.size];
        int below = from.bytes[(i + WIDTH) % from.size];
        EXPECT(to.bytes[i] == (above + 2 * from.bytes[i] + below + 2) / 4, "byte %zu", i);
    }
    free(from.bytes);
    free(to.bytes);
    gpufilter_filter_free(filter);
}

/* Returns whether the device is there. */
static bool run_host_cases(const char *device)
{
    struct gpufilter_error error;
    struct gpufilter_context *context = gpufilter_context_new(device, NULL, &error);
    if (!context) {
        EXPECT(error.status == GPUFILTER_UNAVAILABLE && strcmp(device, "gpu") == 0, "no context");
        tap_skip_case(error.message, "%s, in host and device memory", device);
        return false;
    }
    try_every_alignment(context);
    tap_end_case("%s takes every alignment and stride in host memory", device);
    try_bands(context);
    tap_end_case("%s joins bands without a seam", device);
    gpufilter_context_free(context);
    return true;
}

static void a_changed_or_replaced_filter_is_planned_again(void)
{
    struct gpufilter_context *context = gpufilter_context_new("cpu", NULL, NULL);
    for (int i = 0; i < SAMPLE_FILTERS; i++) {
        struct sample sample = new_sample(i);
        try_on_host(context, new_trial(sample, 20, 20, GPUFILTER_RGB, PACKED, PACKED));
        try_on_host(context, new_trial(sample, 20, 20, GPUFILTER_RGBA, PACKED, PACKED));
        try_on_host(context, new_trial(sample, 20, 20, GPUFILTER_RGB, PACKED, PACKED));
        gpufilter_filter_add_option(sample.filter, "kernel", "emboss", NULL);
        try_on_host(context, new_trial(sample, 20, 20, GPUFILTER_RGB, PACKED, PACKED));
        gpufilter_filter_free(sample.filter);
    }
    gpufilter_context_free(context);
}

/* Clears the error for the next call. */
static void expect_error(struct gpufilter_error *error, enum gpufilter_status status,
                         const char *words)
{
    EXPECT(error->status == status && strstr(error->message, words), "not '%s', but %d, '%s'",
           words, error->status, error->message);
    *error = (struct gpufilter_error){0};
}

static void bad_text_is_refused(void)
{
    static const char *const options[][3] = {
        {"kernel", "blurr", "unknown filter"}, {"kernel", NULL, "needs a value"},
        {"border", "round", "border"},         {"alpha", "some", "alpha mode"},
        {"region", "5x5", "WxH+X+Y"},          {"gray", "no", "takes no value"},
        {"--gray", NULL, "choose from"},       {NULL, "wrap", "name is NULL"},
    };
    static const char *const devices[][3] = {{"tpu", NULL, "unknown device"},
                                             {"cpu", "mmx", "unknown variant"},
                                             {"cpu", "fused", "does not run on"},
                                             {"gpu", "scalar", "does not run on"}};
    struct gpufilter_error error = {0};
    struct gpufilter_filter *filter = gpufilter_filter_new("gauss5", NULL);
    for (int i = 0; i < COUNT_OF(options); i++) {
        gpufilter_filter_add_option(filter, options[i][0], options[i][1], &error);
        expect_error(&error, GPUFILTER_INVALID, options[i][2]);
    }
    for (int i = 0; i < COUNT_OF(devices); i++) {
        EXPECT(!gpufilter_context_new(devices[i][0], devices[i][1], &error), "a context");
        expect_error(&error, GPUFILTER_INVALID, devices[i][2]);
    }
    EXPECT(!gpufilter_context_new("gpu:999", NULL, &error), "a context");
    expect_error(&error, GPUFILTER_UNAVAILABLE, "GPU");
    gpufilter_filter_free(filter);
}

static void errors_have_causes_and_name_no_option(void)
{
    static const struct {
        const char *text, *words;
        enum gpufilter_cause cause;
    } steps[] =
        {
            {"posterize", "unknown filter", GPUFILTER_CAUSE_UNKNOWN_STEP},
            {"", "empty", GPUFILTER_CAUSE_UNKNOWN_STEP},
            {"adaptive:51,C=5", "in the order of the step's syntax", GPUFILTER_CAUSE_OTHER},
            {"median:3,erode:3", "several steps", GPUFILTER_CAUSE_SEVERAL_STEPS},
            {"resize:0x0,box", "resize", GPUFILTER_CAUSE_OTHER},
        },
      files[] = {
          {"These are no pixels.", "not a PNG, JPEG", GPUFILTER_CAUSE_UNKNOWN_FORMAT},
          {"P5 1000000 1000000 255 ", "past the limit of 1073741824 pixels",
           GPUFILTER_CAUSE_PIXEL_LIMIT},
      };
    struct gpufilter_error error = {0};
    for (int i = 0; i < COUNT_OF(steps); i++) {
        EXPECT(!gpufilter_filter_new(steps[i].text, &error), "a filter");
        EXPECT(gpufilter_error_cause(&error) == steps[i].cause, "%s", error.message);
        expect_error(&error, GPUFILTER_INVALID, steps[i].words);
    }
    struct gpufilter_context *context = gpufilter_context_new("cpu", NULL, NULL);
    struct gpufilter_filter *filter = gpufilter_filter_new("gauss5", NULL);
    for (int i = 0; i < COUNT_OF(files); i++) {
        struct gpufilter_file file = {NULL, files[i].text, strlen(files[i].text)};
        gpufilter_measure(context, filter, &file, 1, &(struct gpufilter_array){0}, &error);
        EXPECT(!strstr(error.message, "--"), "%s", error.message);
        EXPECT(gpufilter_error_cause(&error) == files[i].cause, "%s", error.message);
        expect_error(&error, GPUFILTER_FAILED, files[i].words);
    }
    gpufilter_filter_add_option(filter, "linear", NULL, NULL);
    gpufilter_prepare(context, filter, 4, 4, GPUFILTER_CMYK, &error);
    expect_error(&error, GPUFILTER_FAILED, "linear light does not apply to CMYK");
    gpufilter_filter_free(filter);
    gpufilter_context_free(context);
}

static void bad_images_are_refused(void)
{
    uint8_t from[64] = {1}, to[64] = {0};
    const struct {
        struct gpufilter_image image;
        const char *words;
    } destinations[] = {
        {{NULL, 4, 4, 4, GPUFILTER_GRAY}, "pixels are NULL"},
        {{to, 3, 4, 4, GPUFILTER_GRAY}, "stride is 3"},
        {{to, (size_t)-4, 4, 4, GPUFILTER_GRAY}, "stride is -4"},
        {{to, 1U << 31, 4, 4, GPUFILTER_GRAY}, "below 2^31"},
        {{to, 4, 0, 4, GPUFILTER_GRAY}, "is 0x4"},
        {{to, 4, 4, 1000001, GPUFILTER_GRAY}, "1 to 1000000"},
        {{to, 4, 4, 3, GPUFILTER_GRAY}, "destination is 4x3"},
        {{to, 16, 4, 4, 5}, "layout, 5,"},
        {{to, 16, 4, 4, GPUFILTER_RGB}, "makes gray from gray"},
        {{from, 8, 4, 4, GPUFILTER_GRAY}, "overlap"},
        {{from + 27, 4, 4, 4, GPUFILTER_GRAY}, "overlap"},
        {{from + 4, 9, 4, 4, GPUFILTER_GRAY}, "overlap"},
    };
    struct gpufilter_image source = {from, 8, 4, 4, GPUFILTER_GRAY};
    struct gpufilter_image beside = {from + 4, 8, 4, 4, GPUFILTER_GRAY};
    struct gpufilter_context *context = gpufilter_context_new(NULL, "scalar", NULL);
    struct gpufilter_filter *filter = gpufilter_filter_new("identity", NULL);
    struct gpufilter_error error = {0};
    for (int i = 0; i < COUNT_OF(destinations); i++) {
        gpufilter_apply(context, filter, &source, &destinations[i].image, &error);
        expect_error(&error, GPUFILTER_INVALID, destinations[i].words);
    }
    EXPECT(!to[0] && !from[4], "a refused call wrote pixels");
    gpufilter_apply_on_device(context, filter, &source, &beside, NULL, &error);
    expect_error(&error, GPUFILTER_INVALID, "context for 'gpu'");
    gpufilter_prepare(context, filter, -1, 4, GPUFILTER_GRAY, &error);
    expect_error(&error, GPUFILTER_INVALID, "is -1x4");

    EXPECT(!gpufilter_apply(context, filter, &source, &beside, &error) && from[4] == 1 &&
               !error.status && strcmp(gpufilter_context_variants(context), "scalar") == 0,
           "parts side by side: %s", error.message);
    gpufilter_filter_add_option(filter, "region", "2x2+4+0", NULL);
    gpufilter_apply(context, filter, &source, &beside, &error);
    expect_error(&error, GPUFILTER_FAILED, "outside the 4x4 image");
    gpufilter_apply(context, filter, &source, &source, &error);
    expect_error(&error, GPUFILTER_INVALID, "overlap");
    gpufilter_apply(context, filter, &source,
                    &(struct gpufilter_image){to, 4, 4, 3, GPUFILTER_GRAY}, &error);
    expect_error(&error, GPUFILTER_INVALID, "destination is 4x3");
    EXPECT(!*gpufilter_context_variants(context), "variants after a failure");
    gpufilter_filter_free(filter);
    gpufilter_context_free(context);
}

static void null_is_refused_everywhere(void)
{
    uint8_t pixels[2] = {0};
    struct gpufilter_image from = {pixels, 1, 1, 1, 0}, to = {pixels + 1, 1, 1, 1, 0};
    struct gpufilter_context *context = gpufilter_context_new(NULL, NULL, NULL);
    struct gpufilter_filter *filter = gpufilter_filter_new("gauss5", NULL);
    const enum gpufilter_status statuses[] = {
        gpufilter_apply(NULL, filter, &from, &to, NULL),
        gpufilter_apply(context, NULL, &from, &to, NULL),
        gpufilter_apply(context, filter, NULL, &to, NULL),
        gpufilter_apply(context, filter, &from, NULL, NULL),
        gpufilter_apply_on_device(NULL, filter, &from, &to, NULL, NULL),
        gpufilter_prepare(NULL, filter, 1, 1, GPUFILTER_GRAY, NULL),
        gpufilter_prepare(context, NULL, 1, 1, GPUFILTER_GRAY, NULL),
        gpufilter_filter_add_option(NULL, "gray", NULL, NULL),
        gpufilter_filter_result(NULL, &from, &to, NULL),
        gpufilter_filter_result(filter, NULL, &to, NULL),
        gpufilter_filter_result(filter, &from, NULL, NULL),
        gpufilter_context_set_threads(NULL, 2, NULL),
    };
    for (int i = 0; i < COUNT_OF(statuses); i++)
        EXPECT(statuses[i] == GPUFILTER_INVALID, "call %d gave %d", i, statuses[i]);
    EXPECT(!*gpufilter_filter_warnings(NULL) && !*gpufilter_context_warnings(NULL) &&
               !*gpufilter_context_variants(NULL),
           "something came of NULL");
    gpufilter_filter_free(filter);
    gpufilter_context_free(context);
}

static void each_doubtful_step_adds_a_line_of_warning(void)
{
    struct gpufilter_filter *filter = gpufilter_filter_new("gauss5", NULL);
    EXPECT(!*gpufilter_filter_warnings(filter), "a warning about gauss5");
    gpufilter_filter_add_option(filter, "kernel", "row:-1,5,-1", NULL);
    gpufilter_filter_add_option(filter, "kernel", "nonsense", NULL);
    gpufilter_filter_add_option(filter, "kernel", "row:-1,7,-1", NULL);
    const char *text = gpufilter_filter_warnings(filter);
    EXPECT(strstr(text, "row:-1,5,-1: ") == text && strstr(text, "\nrow:-1,7,-1: ") &&
               strstr(text, "divisor=sum") && text[strlen(text) - 1] == '\n',
           "%s", text);
    gpufilter_filter_free(filter);
}

static void the_result_is_told_without_pixels(void)
{
    uint8_t pixel;
    struct gpufilter_error error = {0};
    struct gpufilter_image source = {NULL, 0, 500, 375, GPUFILTER_RGBA},
                           result = {.pixels = &pixel};
    struct gpufilter_filter *filter = gpufilter_filter_new("cover:256", NULL);
    gpufilter_filter_add_option(filter, "gray", NULL, NULL);
    EXPECT(!gpufilter_filter_result(filter, &source, &result, &error) && result.pixels == &pixel &&
               result.width == 341 && result.height == 256 && result.stride == 682 &&
               result.layout == GPUFILTER_GRAY_ALPHA,
           "%dx%d: %s", result.width, result.height, error.message);
    gpufilter_filter_add_option(filter, "kernel", "crop:9x9+341+0", NULL);
    gpufilter_filter_result(filter, &source, &result, &error);
    expect_error(&error, GPUFILTER_FAILED, "outside the 341x256 image");
    source.width = 0;
    gpufilter_filter_result(filter, &source, &result, &error);
    expect_error(&error, GPUFILTER_INVALID, "is 0x375");
    gpufilter_filter_free(filter);
}

static void a_context_with_threads_gives_the_same_pixels(void)
{
    struct gpufilter_error error = {0};
    struct gpufilter_context *context = gpufilter_context_new("cpu", NULL, NULL);
    for (int threads = 0; threads <= 1025; threads += 1025) {
        gpufilter_context_set_threads(context, threads, &error);
        expect_error(&error, GPUFILTER_INVALID, "1024");
    }
    EXPECT(!gpufilter_context_set_threads(context, GPUFILTER_ALL_CPUS, &error) &&
               context->threads == processors_usable(),
           "%d threads", context->threads);
    struct sample shrinking = {gpufilter_filter_new("gauss3", NULL), "gauss3, fit", GPUFILTER_CMYK};
    gpufilter_filter_add_option(shrinking.filter, "kernel", "fit:700", NULL);
    for (int threads = 5; threads > 0; threads -= 2) {
        EXPECT(!gpufilter_context_set_threads(context, threads, &error), "%s", error.message);
        try_bands(context);
        try_on_host(context, new_trial(shrinking, 900, 1100, GPUFILTER_RGB, PACKED, PACKED));
    }
    gpufilter_filter_free(shrinking.filter);
    gpufilter_context_free(context);
}

struct errand {
    struct trial trial;
    enum gpufilter_status status;
    struct gpufilter_error error;
};

static void *run_errand(void *argument)
{
    struct errand *errand = argument;
    struct trial *trial = &errand->trial;
    struct gpufilter_context *context = gpufilter_context_new("gpu", NULL, NULL);
    if (!context)
        context = gpufilter_context_new("cpu", NULL, NULL);
    for (int i = 0; i < 20 && !errand->status; i++) {
        gpufilter_filter_free(gpufilter_filter_new("gauss:1.5", NULL));
        errand->status = gpufilter_apply(context, trial->sample.filter, &trial->source.image,
                                         &trial->destination.image, &errand->error);
    }
    gpufilter_context_free(context);
    return NULL;
}

static void threads_share_a_filter(void)
{
    enum { THREADS = 4 };
    struct sample sample = new_sample(4);
    struct errand errands[THREADS] = {0};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        errands[i].trial = new_trial(sample, 150 + i, 100, i, PACKED, PACKED);
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, run_errand, &errands[i]))
            abort();
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        end_trial(&errands[i].trial, errands[i].status, &errands[i].error);
    }
    gpufilter_filter_free(sample.filter);
}

int main(void)
{
    RUN(bad_text_is_refused);
    RUN(errors_have_causes_and_name_no_option);
    RUN(bad_images_are_refused);
    RUN(null_is_refused_everywhere);
    RUN(each_doubtful_step_adds_a_line_of_warning);
    RUN(a_changed_or_replaced_filter_is_planned_again);
    RUN(the_result_is_told_without_pixels);
    RUN(a_context_with_threads_gives_the_same_pixels);
    RUN(threads_share_a_filter);
    run_host_cases("cpu");
    run_host_cases("auto");
    if (run_host_cases("gpu")) {
#ifdef HAVE_CUDA
        run_device_cases();
#endif
    }
    return tap_finish();
}
