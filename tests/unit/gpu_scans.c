/* The GPU's decoder for JPEG of several scans against libjpeg-turbo, on seeded files in mixed
 * groups. It is built twice, as gpu_jpeg.c is. GPUFILTER_TEST_ROUNDS sets the number of groups. */
#include "codec/jpeg/segments.h"
#include "tests/unit/gpu_trial.h"
#include "tests/unit/random_areas.h"
#include "tests/unit/scan_recipes.h"
#include "tests/unit/tap.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_IN_GROUP = 24 };

enum expectation { MUST_BE_DONE, MAY_BE_LEFT, MUST_BE_LEFT };

struct group {
    int count, done, left;
    struct member {
        struct gpu_trial *trial;
        struct scan_recipe recipe;
        enum expectation expectation;
    } members[MOST_IN_GROUP];
    struct rectangle areas[MOST_IN_GROUP][MOST_AREAS];
};

/* Whatever the GPU finishes must be what the CPU gives. */
static void run_group(struct group *group)
{
    struct gpu_trial *trials[MOST_IN_GROUP] = {0};
    for (int i = 0; i < group->count; i++)
        trials[i] = group->members[i].trial;
    gpu_trials_run(trials, group->count);
    for (int i = 0; i < group->count; i++) {
        const struct scan_recipe *recipe = &group->members[i].recipe;
        bool is_done = gpu_trial_is_done(trials[i]);
        const char *fault = gpu_trial_fault(trials[i]);
        if (group->members[i].expectation == (is_done ? MUST_BE_LEFT : MUST_BE_DONE))
            fault = is_done ? "it was not left to the CPU" : "it was left to the CPU";
        EXPECT(!fault, "%dx%d, sampling %d, quality %d, content %d, script %d, restarts %d: %s",
               recipe->width, recipe->height, recipe->sampling, recipe->quality, recipe->content,
               recipe->script, recipe->restarts, fault);
        group->done += is_done;
        group->left += !is_done;
        gpu_trial_free(trials[i]);
    }
    group->count = 0;
}

/* Frees the file. */
static void add_file(struct group *group, struct scan_recipe recipe, struct byte_list file,
                     enum expectation expectation)
{
    if (group->count == MOST_IN_GROUP)
        run_group(group);
    struct trial_plan plan = {.halves = TRIAL_DECODES, .max_pixels = 1 << 22};
    if (random_between(0, 3) == 0) {
        plan.halves = TRIAL_BOTH;
        plan.keeps_coefficients = true;
        plan.is_progressive = random_between(0, 1);
        plan.changed = random_areas(group->areas[group->count], recipe.width, recipe.height);
    }
    group->members[group->count++] =
        (struct member){gpu_trial_new(byte_list_view(&file), plan), recipe, expectation};
    free(file.data);
}

static void add(struct group *group, struct scan_recipe recipe)
{
    add_file(group, recipe, make_scans(&recipe), MUST_BE_DONE);
}

static void every_script_and_sampling_is_exact_in_small_sizes(void)
{
    struct group group = {0};
    for (int sampling = 0; sampling < SCAN_SAMPLINGS; sampling++)
        for (enum scan_script script = 0; script < SCAN_SCRIPTS; script++)
            for (int most = 1; most <= 25; most += 12)
                add(&group, (struct scan_recipe){random_between(1, most), random_between(1, most),
                                                 90, sampling, script, PAINT_NOISE,
                                                 random_between(0, RESTART_KINDS - 1)});
    run_group(&group);
}

static void extreme_pictures_are_exact(void)
{
    static const struct scan_recipe recipes[] = {
        /* More blocks than one run can end. */
        {1500, 1450, 80, 0, SCRIPT_LIBJPEG, PAINT_FLAT, RESTARTS_NONE},
        {65500, 3, 80, 4, SCRIPT_LIBJPEG, PAINT_SMOOTH, RESTARTS_NONE},
        {3, 20000, 80, 3, SCRIPT_MOZJPEG, PAINT_PATCHY, RESTARTS_CHANGING},
        {200, 150, 100, 2, SCRIPT_LIBJPEG, PAINT_NOISE, RESTARTS_NONE},
        {200, 150, 100, 4, SCRIPT_PHOTOSHOP, PAINT_NOISE, RESTARTS_FIXED},
        {200, 150, 100, 4, SCRIPT_SEQUENTIAL, PAINT_NOISE, RESTARTS_NONE},
        /* Long runs that are full of corrections. */
        {400, 300, 100, 0, SCRIPT_RANDOM, PAINT_TILED, RESTARTS_NONE},
        {7, 100, 10, 4, SCRIPT_COARSE_DC, PAINT_SMOOTH, RESTARTS_NONE},
        {40, 30, 95, 4, SCRIPT_LONGEST, PAINT_NOISE, RESTARTS_NONE},
    };
    struct group group = {0};
    for (int i = 0; i < COUNT_OF(recipes); i++)
        add(&group, recipes[i]);
    run_group(&group);
}

static void mixed_files_are_exact(void)
{
    struct group group = {0};
    for (int round = test_rounds(20); round > 0; round--) {
        for (int count = random_between(1, MOST_IN_GROUP); count > 0; count--)
            add(&group, random_scan_recipe());
        run_group(&group);
    }
}

/* Where a marker is for the `number`-th time, from 0; or the file's size. */
static size_t find_marker(const struct byte_list *file, int marker, int number)
{
    size_t at = 0;
    for (; at + 1 < file->size; at++)
        if (file->data[at] == 0xff && file->data[at + 1] == marker && number-- == 0)
            return at;
    return file->size;
}

static void splice(struct byte_list *file, size_t at, size_t removed, struct bytes inserted)
{
    struct byte_list made = {0};
    struct gpufilter_error error;
    EXPECT(byte_list_append(&made, (struct bytes){file->data, at}, &error) &&
               byte_list_append(&made, inserted, &error) &&
               byte_list_append(&made, bytes_after(byte_list_view(file), at + removed), &error),
           "%s", error.message);
    free(file->data);
    *file = made;
}

/* In the data of a scan, or in the headers of one. */
static void damage(struct byte_list *file)
{
    size_t first = find_marker(file, MARKER_SOS, 0);
    size_t header =
        find_marker(file, random_between(0, 1) ? MARKER_SOS : MARKER_DHT, random_between(0, 30)) +
        random_between(0, 24);
    size_t at = header < file->size ? header : (size_t)random_between(first, file->size - 1);
    uint8_t bytes[8];
    random_bytes(bytes, sizeof bytes);
    size_t removed = random_between(0, 1) * random_between(1, sizeof bytes);
    if (random_between(0, 2))
        file->data[at] ^= 1 << random_between(0, 7);
    else
        splice(file, at, removed, (struct bytes){bytes, random_between(0, 1) ? removed : 1});
}

static void damaged_files_are_exact_or_left_and_spare_their_neighbours(void)
{
    struct group group = {0};
    for (int round = test_rounds(20); round > 0; round--) {
        struct scan_recipe recipe = random_scan_recipe();
        for (int i = 0; i < MOST_IN_GROUP; i++) {
            struct byte_list file = make_scans(&recipe);
            if (i % 4 != 0)
                damage(&file);
            add_file(&group, recipe, file, i % 4 != 0 ? MAY_BE_LEFT : MUST_BE_DONE);
            recipe = random_scan_recipe();
        }
    }
    run_group(&group);
    printf("# the GPU finished %d files, and left %d\n", group.done, group.left);
    EXPECT(group.left > 0, "no damage was seen");
}

static void what_lies_between_scans_is_taken_only_if_plain(void)
{
#define STEPS "AAAAAAAABBBBBBBBAAAAAAAABBBBBBBBAAAAAAAABBBBBBBBAAAAAAAABBBBBBBB"
    const struct {
        struct bytes inserted;
        enum expectation expectation;
    } cases[] = {
        {LITERAL_BYTES("\xff\xff"), MUST_BE_DONE},
        {LITERAL_BYTES("\xff\xdd\0\4\0\0"), MUST_BE_DONE},
        {LITERAL_BYTES("\xff\xdb\0\x43\3" STEPS), MUST_BE_DONE},
        {LITERAL_BYTES("\xff\xdb\0\x43\1" STEPS), MUST_BE_DONE}, /* for planes yet to come */
        {LITERAL_BYTES("\xff\xdb\0\x43\0" STEPS), MUST_BE_LEFT},
        {LITERAL_BYTES("\xff\xdd\0\4\0\1"), MUST_BE_LEFT},
        {LITERAL_BYTES("\xff\xfe\0\4hi"), MUST_BE_LEFT},
        {LITERAL_BYTES("\xff\xe1\0\4hi"), MUST_BE_LEFT},
        {LITERAL_BYTES("\xff\xd0"), MUST_BE_DONE},
        {LITERAL_BYTES("\xff\xd9"), MUST_BE_LEFT},
        {LITERAL_BYTES("\0"), MUST_BE_LEFT},
    };
    const struct scan_recipe recipe = {40, 30, 75, 4, SCRIPT_MOZJPEG, PAINT_FLAT, RESTARTS_NONE};
    struct group group = {0};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct byte_list file = make_scans(&recipe);
        splice(&file, find_marker(&file, MARKER_DHT, 1), 0, cases[i].inserted);
        add_file(&group, recipe, file, cases[i].expectation);
    }
    run_group(&group);
}

static void a_script_with_a_scan_missing_or_twice_is_left(void)
{
    const struct scan_recipe recipe = {40, 30, 75, 0, SCRIPT_LIBJPEG, PAINT_SMOOTH, RESTARTS_NONE};
    struct group group = {0};
    for (int i = 0; i < 2 * 6; i++) {
        struct byte_list file = make_scans(&recipe);
        size_t start = find_marker(&file, MARKER_SOS, i / 2);
        size_t size = 2 + marker_offset(bytes_after(byte_list_view(&file), start + 2));
        splice(&file, start, i % 2 * size, (struct bytes){file.data + start, i % 2 ? 0 : size});
        add_file(&group, recipe, file, MUST_BE_LEFT);
    }
    run_group(&group);
}

/* Its kernel would take too long. */
static void too_long_a_scan_is_not_packed(void)
{
    const struct scan_recipe recipe = {8, 8, 75, 0, SCRIPT_LIBJPEG, PAINT_FLAT, RESTARTS_NONE};
    for (size_t size = 1 << 20; size <= 8 << 20; size *= 8) {
        struct byte_list file = make_scans(&recipe);
        uint8_t *zeros = calloc(size, 1);
        splice(&file, file.size - 2, 0, (struct bytes){zeros, size});
        struct gpu_trial *trial =
            gpu_trial_new(byte_list_view(&file), (struct trial_plan){.halves = TRIAL_DECODES});
        EXPECT(!trial == (size == 8 << 20), "with %zu more bytes", size);
        gpu_trial_free(trial);
        free(zeros);
        free(file.data);
    }
}

int main(void)
{
    struct device gpu;
    struct gpufilter_error error;
    if (!gpu_open(&gpu, 0, &error)) {
        tap_skip_case(error.message, "JPEG of several scans on a GPU");
        return tap_finish();
    }
    RUN(every_script_and_sampling_is_exact_in_small_sizes);
    RUN(extreme_pictures_are_exact);
    RUN(mixed_files_are_exact);
    RUN(damaged_files_are_exact_or_left_and_spare_their_neighbours);
    RUN(what_lies_between_scans_is_taken_only_if_plain);
    RUN(a_script_with_a_scan_missing_or_twice_is_left);
    RUN(too_long_a_scan_is_not_packed);
    return tap_finish();
}
