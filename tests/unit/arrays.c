/* The library's batches and lists, at any strides, against its call for one packed image.
 * GPUFILTER_TEST_ROUNDS sets the cases in each family. */
#include "array_cases.h"
#include "cases.h"
#include "library/handles.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ARRAYS = 70 };

static struct gpufilter_context *reference;

static void filter_packed(const struct gpufilter_filter *filter,
                          const struct gpufilter_array *source,
                          const struct gpufilter_array *destination)
{
    struct image in = new_image(source->width, source->height, source->layout);
    struct image out = new_image(destination->width, destination->height, destination->layout);
    struct gpufilter_image from = {in.pixels, in.stride, in.width, in.height, in.layout};
    struct gpufilter_image to = {out.pixels, out.stride, out.width, out.height, out.layout};
    for (int item = 0; item < source->items; item++) {
        struct gpufilter_error error;
        gather_item(&from, source, item);
        EXPECT(!gpufilter_apply(reference, filter, &from, &to, &error), "%s", error.message);
        scatter_item(destination, item, &to);
    }
    free(in.pixels);
    free(out.pixels);
}

/* The limits of one call's random arrays. */
struct load {
    int arrays, least_items, most_items, width, height;
};

static void compare(const struct site *site, const struct gpufilter_filter *filter,
                    struct load load, const char *what)
{
    static const enum gpufilter_layout layouts[] = {GPUFILTER_GRAY, GPUFILTER_GRAY_ALPHA,
                                                    GPUFILTER_RGB,  GPUFILTER_RGB,
                                                    GPUFILTER_RGB,  GPUFILTER_RGBA};
    struct stored_array in[MOST_ARRAYS], out[MOST_ARRAYS], expected[MOST_ARRAYS];
    struct gpufilter_array sources[MOST_ARRAYS], destinations[MOST_ARRAYS];
    struct gpufilter_error error;
    for (int i = 0; i < load.arrays; i++) {
        struct gpufilter_image shape = {.width = random_between(1, load.width),
                                        .height = random_between(1, load.height),
                                        .layout = RANDOM_CHOICE(layouts)},
                               result = shape;
        if (random_between(0, 3) == 0)
            shape.width = ROUND_UP(shape.width, 16);
        EXPECT(!gpufilter_filter_result(filter, &shape, &result, &error), "%s", error.message);
        int items = random_between(load.least_items, load.most_items);
        enum storage storage = random_between(0, STORAGES - 1);
        in[i] = new_array(items, shape, storage);
        out[i] = new_array(items, result,
                           random_between(0, 2) ? storage
                                                : (enum storage)random_between(0, STORAGES - 1));
        if (random_between(0, 15) == 0)
            *(random_between(0, 1) ? &in[i].array.row_stride : &in[i].array.item_stride) = 0;
        expected[i] = array_clone(&out[i]);
        filter_packed(filter, &in[i].array, &expected[i].array);
        sources[i] = array_at(site, &in[i]);
        destinations[i] = array_at(site, &out[i]);
    }
    enum gpufilter_status status =
        site->gpu ? gpufilter_apply_arrays_on_device(site->context, filter, sources, destinations,
                                                     load.arrays, NULL, &error)
                  : gpufilter_apply_arrays(site->context, filter, sources, destinations,
                                           load.arrays, &error);
    EXPECT(status == GPUFILTER_OK, "%.300s: %s", what, error.message);
    for (int i = 0; i < load.arrays; i++) {
        char both[512];
        snprintf(both, sizeof both, "%.200s, from %p by %td, %td, %td and %td", what,
                 sources[i].pixels, sources[i].item_stride, sources[i].row_stride,
                 sources[i].pixel_stride, sources[i].channel_stride);
        expect_block(site, &out[i], &expected[i], both);
        array_free(&in[i]);
        array_free(&out[i]);
        array_free(&expected[i]);
    }
}

static void compare_step(const struct site *site, const char *step, struct load load)
{
    static const char *const options[][2] = {
        {"border", "reflect101"}, {"border", "wrap"},    {"border", "constant:90"},
        {"alpha", "straight"},    {"alpha", "keep"},     {"linear", NULL},
        {"gray", NULL},           {"kernel", "sharpen"}, {"region", "9x30+0+0"},
        {"kernel", "equalize"}};
    struct gpufilter_error error;
    struct gpufilter_filter *filter = gpufilter_filter_new(NULL, &error);
    if (!EXPECT(filter, "%s", error.message))
        return;
    add_step(&filter->definition, step);
    struct gpufilter_image shape = {NULL, 0, 9, 9, GPUFILTER_RGB};
    char what[256];
    snprintf(what, sizeof what, "%.200s", step);
    if (random_between(0, 1)) {
        const char *const *option = RANDOM_CHOICE(options);
        snprintf(what, sizeof what, "%.200s --%s=%s", step, option[0], option[1] ? option[1] : "");
        EXPECT(!gpufilter_filter_add_option(filter, option[0], option[1], &error), "%s",
               error.message);
    }
    /* A region cannot come before a change of size. */
    if (gpufilter_filter_result(filter, &shape, &shape, NULL) != GPUFILTER_INVALID)
        compare(site, filter, load, what);
    gpufilter_filter_free(filter);
}

static void test_filtering(const struct site *site, int rounds)
{
    static const struct load loads[] = {{1, 1, 5, 70, 50},
                                        {1, 1, 1, 600, 40},
                                        {4, 1, 1, 50, 50},
                                        {3, 1, 3, 40, 40},
                                        {1, 1, 2, 40, 400}};
    for (enum family family = 0; family < FAMILY_COUNT; family++)
        for (int round = 0; round < (family == FAMILY_LONG ? 1 : rounds); round++)
            compare_step(site, random_step_text(family), loads[round % COUNT_OF(loads)]);
    tap_end_case("%s filters arrays of any strides", site->name);

    static const char *const usual[] = {"gauss5", "gauss:2", "median:3", "fit:20",
                                        "autocontrast:2"};
    for (int i = 0; i < COUNT_OF(usual); i++) {
        compare_step(site, usual[i], (struct load){MOST_ARRAYS, 1, 1, 40, 40});
        compare_step(site, usual[i], (struct load){3, 1, 2, 1100, 500});
    }
    compare_step(site, "gauss5", (struct load){1, MAX_BATCH_ITEMS + 1, MAX_BATCH_ITEMS + 9, 2, 1});
    tap_end_case("%s filters long lists and batches, and large pictures", site->name);
}

static struct gpufilter_array random_slice(uint8_t *middle)
{
    struct gpufilter_array array = {middle + random_between(-40, 40),
                                    2,
                                    3,
                                    2,
                                    GPUFILTER_GRAY_ALPHA,
                                    random_between(-90, 90),
                                    random_between(-30, 30),
                                    random_between(-8, 8),
                                    random_between(-2, 2)};
    return array;
}

/* Returns whether a sample lay on a byte that had `conflict`. */
static bool mark_samples(const struct gpufilter_array *array, uint8_t mark, uint8_t conflict)
{
    bool has_met = false;
    for (int i = 0; i < 24; i++) {
        uint8_t *sample = sample_at(array, i / 12, i / 6 % 2, i / 2 % 3, i % 2);
        has_met |= *sample & conflict;
        *sample |= mark;
    }
    return has_met;
}

static void overlap_is_refused_and_interleaving_is_not(void)
{
    enum { READ = 1, WRITTEN = 2, CASES = 20000 };
    struct gpufilter_filter *filter = gpufilter_filter_new("identity", NULL);
    int taken = 0, refused = 0;
    for (int i = 0; i < CASES; i++) {
        uint8_t memory[400] = {0};
        struct gpufilter_array source = random_slice(memory + 200),
                               destination = random_slice(memory + 200);
        bool folds = mark_samples(&destination, WRITTEN, WRITTEN);
        bool overlaps = mark_samples(&source, READ, WRITTEN);
        struct gpufilter_error error = {0};
        gpufilter_apply_arrays(reference, filter, &source, &destination, 1, &error);
        if (strstr(error.message, "overlap itself"))
            continue;
        EXPECT(error.status == (folds || overlaps ? GPUFILTER_INVALID : GPUFILTER_OK),
               "case %d: %s", i, error.message);
        *(overlaps ? &refused : &taken) += 1;
    }
    EXPECT(MIN(taken, refused) > CASES / 50, "%d taken and %d refused", taken, refused);
    gpufilter_filter_free(filter);
}

static void expect_refusal(const struct gpufilter_array *sources,
                           const struct gpufilter_array *destinations, const char *cause)
{
    struct gpufilter_filter *filter = gpufilter_filter_new("threshold:0", NULL);
    struct gpufilter_error error = {0};
    gpufilter_apply_arrays(reference, filter, sources, destinations, 2, &error);
    EXPECT(error.status == GPUFILTER_INVALID && strstr(error.message, cause), "%s", error.message);
    EXPECT(gpufilter_context_culprit(reference) == 1, "%s: the wrong culprit", cause);
    EXPECT(*(uint8_t *)destinations->pixels == 7, "%s: the first was written", cause);
    gpufilter_filter_free(filter);
}

static void a_bad_array_is_named_and_nothing_is_written(void)
{
    uint8_t memory[4][16];
    memset(memory, 7, sizeof memory);
    struct gpufilter_array sound[4], all[4];
    for (int i = 0; i < 4; i++)
        sound[i] = (struct gpufilter_array){memory[i], 2, 4, 2, GPUFILTER_GRAY, 8, 4, 1, 0};
#define EXPECT_REFUSAL(change, cause)                                                              \
    (memcpy(all, sound, sizeof all), (change), expect_refusal(all, all + 2, cause))
    EXPECT_REFUSAL(all[3].items = 1, "has 2 items");
    EXPECT_REFUSAL(all[1].items = -1, "-1 items");
    EXPECT_REFUSAL(all[3].width = 3, "is 3x2");
    EXPECT_REFUSAL(all[1].pixels = NULL, "NULL");
    EXPECT_REFUSAL(all[1].row_stride = INT32_MIN, "2^31");
    EXPECT_REFUSAL(all[1].item_stride = PTRDIFF_MAX, "end of memory");
    EXPECT_REFUSAL(all[3].item_stride = 0, "itself");
    EXPECT_REFUSAL(all[3].pixels = memory[2] + 15, "two destinations");
    EXPECT_REFUSAL(all[3].pixels = memory[0], "the source and the destination");
}

/* Comparing every two of these sources would take minutes. */
static void an_overlap_is_found_among_many_sources_that_share_memory(void)
{
    enum { COUNT = 300000 };
    static uint8_t memory[1 + COUNT];
    struct gpufilter_array *sources = calloc(COUNT, 2 * sizeof *sources);
    if (!sources)
        abort();
    struct gpufilter_array *destinations = sources + COUNT;
    for (int i = 0; i < COUNT; i++) {
        sources[i] = (struct gpufilter_array){memory, 1, 1, 1, .layout = GPUFILTER_GRAY};
        destinations[i] =
            (struct gpufilter_array){memory + 1 + i, 1, 1, 1, .layout = GPUFILTER_GRAY};
    }
    sources[COUNT / 2].pixels = destinations[COUNT - 2].pixels;
    struct gpufilter_filter *filter = gpufilter_filter_new("identity", NULL);
    EXPECT(gpufilter_apply_arrays(reference, filter, sources, destinations, COUNT, NULL) ==
                   GPUFILTER_INVALID &&
               gpufilter_context_culprit(reference) == COUNT - 2,
           "the overlap was missed");
    gpufilter_filter_free(filter);
    free(sources);
}

static void nothing_to_do_is_no_failure(void)
{
    struct gpufilter_filter *filter = gpufilter_filter_new("gauss5", NULL);
    struct gpufilter_array empty = {.width = 5, .height = 5};
    EXPECT(!gpufilter_apply_arrays(reference, filter, NULL, NULL, 0, NULL), "an empty list");
    EXPECT(!gpufilter_apply_arrays(reference, filter, &empty, &empty, 1, NULL), "an empty batch");
    EXPECT(!gpufilter_read(reference, filter, NULL, 0, &empty, 1, NULL), "no files");
    EXPECT(gpufilter_context_culprit(reference) == -1, "a culprit");
    gpufilter_filter_free(filter);
}

static void test_site(const char *name, const char *device, bool in_gpu_memory, int rounds)
{
    struct gpufilter_error error;
    struct device gpu;
    struct site site = {name, gpufilter_context_new(device, NULL, &error), NULL};
    if (!site.context) {
        tap_skip_case(error.message, "%s", name);
        return;
    }
    if (in_gpu_memory && gpu_open(&gpu, 0, &error))
        site.gpu = gpu.methods->new_queue(&gpu, &error);
    EXPECT(in_gpu_memory == (site.gpu != NULL) &&
               !gpufilter_context_set_threads(site.context, 5, &error),
           "%s", error.message);
    test_filtering(&site, rounds);
    test_reading(&site);
    queue_free(site.gpu);
    gpufilter_context_free(site.context);
}

int main(void)
{
    int rounds = test_rounds(20);
    reference = gpufilter_context_new("cpu", NULL, NULL);
    test_site("the CPU", "cpu", false, rounds);
    test_site("the GPU, in host memory,", "gpu", false, DIVIDE_UP(rounds, 4));
    test_site("the GPU, in its own memory,", "gpu", true, rounds);
    RUN(overlap_is_refused_and_interleaving_is_not);
    RUN(a_bad_array_is_named_and_nothing_is_written);
    RUN(an_overlap_is_found_among_many_sources_that_share_memory);
    RUN(nothing_to_do_is_no_failure);
    gpufilter_context_free(reference);
    return tap_finish();
}
