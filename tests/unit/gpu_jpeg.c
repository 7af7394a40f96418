/* The GPU's JPEG codec against libjpeg-turbo, on seeded files in mixed groups. It is built twice:
 * for a GPU, and with the kernels compiled for the host. GPUFILTER_TEST_ROUNDS sets the number of
 * groups.
 */
#include "codec/jpeg/gpu/passes.h"
#include "codec/jpeg/guard.h"
#include "tests/unit/gpu_trial.h"
#include "tests/unit/tap.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_IN_GROUP = 24 };

enum content {
    CONTENT_SMOOTH,
    CONTENT_BLOCKS,
    CONTENT_NOISE,
    CONTENT_DITHER,
    CONTENT_FLAT,
    CONTENTS
};

struct recipe {
    int width, height, quality;
    int sampling; /* a row of the table; the first two are grey */
    int restart_interval;
    enum content content;
    bool has_own_codes, has_own_steps, swaps_tables, shares_tables;
};

static const char samplings[][7] = {"11",     "22",     "111111", "211111", "221111", "121111",
                                    "221212", "222121", "222112", "112222", "212121", "122112"};

static struct recipe random_recipe(void)
{
    static const int sides[] = {4, 20, 70, 500};
    return (struct recipe){
        .width = random_between(1, sides[random_between(0, 3)]),
        .height = random_between(1, sides[random_between(0, 3)]),
        .quality = random_between(0, 5) ? random_between(1, 100) : 100,
        .sampling = random_between(0, random_between(0, 2) ? 5 : COUNT_OF(samplings) - 1),
        .restart_interval = random_between(0, 1) * random_between(1, 1 << random_between(0, 8)),
        .content = random_between(0, CONTENTS - 1),
        .has_own_codes = random_between(0, 1),
        .has_own_steps = random_between(0, 3) == 0,
        .shares_tables = random_between(0, 5) == 0,
        .swaps_tables = random_between(0, 5) == 0,
    };
}

static void paint_row(uint8_t *row, int size, int y, enum content content, int phase)
{
    random_bytes(row, size);
    for (int i = 0; i < size && content != CONTENT_NOISE; i++)
        row[i] = content == CONTENT_SMOOTH
                     ? abs((i * (1 + i % 3) / 4 + y + phase) % 480 - 240) + row[i] % 16
                 : content == CONTENT_BLOCKS ? (i / 39 + y / 11 + i % 3 * phase) % 2 * 255
                 : content == CONTENT_DITHER ? row[i] % 2 * 255
                                             : phase;
}

static void configure(j_compress_ptr codec, const struct recipe *recipe)
{
    const char *factors = samplings[recipe->sampling];
    codec->image_width = recipe->width;
    codec->image_height = recipe->height;
    codec->input_components = (int)strlen(factors) / 2;
    codec->in_color_space = codec->input_components == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, recipe->quality, random_between(0, 1));
    codec->restart_interval = recipe->restart_interval;
    codec->optimize_coding = recipe->has_own_codes;
    for (int c = 0; c < MIN(codec->input_components, MAX_PLANES); c++) {
        jpeg_component_info *info = &codec->comp_info[c];
        info->h_samp_factor = factors[2 * c] - '0';
        info->v_samp_factor = factors[2 * c + 1] - '0';
        if (recipe->swaps_tables) {
            info->dc_tbl_no = random_between(0, recipe->has_own_codes ? 3 : 1);
            info->ac_tbl_no = (c + 1) % (recipe->has_own_codes ? 3 : 2);
        }
        if (recipe->shares_tables)
            info->dc_tbl_no = info->ac_tbl_no = 0;
        if (recipe->has_own_steps) {
            unsigned steps[DCTSIZE2];
            for (int k = 0; k < DCTSIZE2; k++)
                steps[k] = random_between(1, 3 * (101 - recipe->quality));
            info->quant_tbl_no = c + 1;
            jpeg_add_quant_table(codec, c + 1, steps, 100, FALSE);
        }
    }
}

static void ignore_message(j_common_ptr codec)
{
    (void)codec;
}

/* free() the data. */
static struct byte_list make_file(const struct recipe *recipe)
{
    struct jpeg_error_mgr manager;
    struct jpeg_compress_struct codec = {.err = jpeg_std_error(&manager)};
    uint8_t *data = NULL, *row = malloc(3 * recipe->width);
    unsigned long size = 0;
    manager.output_message = ignore_message;
    jpeg_create_compress(&codec);
    jpeg_mem_dest(&codec, &data, &size);
    configure(&codec, recipe);
    jpeg_start_compress(&codec, TRUE);
    for (int y = 0, phase = random_between(0, 255); y < recipe->height; y++) {
        paint_row(row, recipe->width * codec.input_components, y, recipe->content, phase);
        jpeg_write_scanlines(&codec, &row, 1);
    }
    jpeg_finish_compress(&codec);
    jpeg_destroy_compress(&codec);
    free(row);
    return (struct byte_list){data, size, size};
}

/* Mostly in the scan, and sometimes anywhere. */
static void damage(struct byte_list *file)
{
    const uint8_t *scan = memmem(file->data, file->size, "\xff\xda", 2);
    int size = (int)file->size;
    int at = random_between(random_between(0, 3) ? (int)(scan - file->data) : 2, size - 1);
    int most = 1 << random_between(0, 6), count = random_between(1, MIN(size - at, most));
    switch (random_between(0, 4)) {
    case 0:
        random_bytes(file->data + at, count);
        break;
    case 1:
        memset(file->data + at, random_between(0, 1) * 0xff, count);
        break;
    case 2:
        memmove(file->data + at, file->data + at + count, size - at - count);
        file->size -= count;
        break;
    default:
        file->data[at] ^= 1 << random_between(0, 7);
    }
}

struct outcome {
    int files, done;
};

/* Whatever the GPU finishes must be what the CPU gives. */
static void run_group(const struct recipe *recipes, int count, bool damages,
                      struct outcome *outcome)
{
    struct gpu_trial *trials[MOST_IN_GROUP] = {0};
    struct trial_plan plans[MOST_IN_GROUP];
    for (int i = 0; i < count; i++) {
        struct byte_list file = make_file(&recipes[i]);
        if (damages && i % 4 != 0)
            damage(&file);
        static const enum trial_halves choices[] = {TRIAL_ENCODES, TRIAL_DECODES, TRIAL_BOTH,
                                                    TRIAL_BOTH};
        enum trial_halves halves = choices[random_between(damages, 3)];
        int scans = random_between(0, 2);
        plans[i] = (struct trial_plan){halves, random_between(0, 1) * random_between(1, 100),
                                       .optimizes = scans == 1, .is_progressive = scans == 2};
        trials[i] = gpu_trial_new(byte_list_view(&file), plans[i]);
        EXPECT(trials[i] || (damages && i % 4 != 0), "a sound file was not taken");
        free(file.data);
    }
    gpu_trials_run(trials, count);
    outcome->files += count;
    for (int i = 0; i < count; i++) {
        const struct recipe *recipe = &recipes[i];
        const char *fault = gpu_trial_fault(trials[i]);
        bool is_sound = !damages || i % 4 == 0;
        /* Noise may settle too slowly, or overflow. */
        bool is_ordinary = recipe->content != CONTENT_NOISE && recipe->content != CONTENT_DITHER;
        if (!gpu_trial_is_done(trials[i]) && is_sound && is_ordinary)
            fault = "it was left to the CPU";
        EXPECT(!fault, "%dx%d, sampling %s, quality %d to %d, content %d, interval %d: %s",
               recipe->width, recipe->height, samplings[recipe->sampling], recipe->quality,
               plans[i].quality, recipe->content, recipe->restart_interval, fault);
        outcome->done += gpu_trial_is_done(trials[i]);
        gpu_trial_free(trials[i]);
    }
}

static struct outcome run_random_groups(bool damages)
{
    struct outcome outcome = {0};
    for (int round = test_rounds(100); round > 0; round--) {
        struct recipe recipes[MOST_IN_GROUP];
        int count = random_between(1, MOST_IN_GROUP);
        for (int i = 0; i < count; i++)
            recipes[i] = random_recipe();
        run_group(recipes, count, damages, &outcome);
    }
    printf("# the GPU finished %d of %d files\n", outcome.done, outcome.files);
    return outcome;
}

static void every_small_size_and_sampling_is_exact(void)
{
    enum { SIDES = 18 }; /* past an MCU */
    struct outcome outcome = {0};
    for (int i = 0; i < COUNT_OF(samplings) * SIDES; i++) {
        struct recipe recipes[SIDES];
        for (int height = 1; height <= SIDES; height++)
            recipes[height - 1] =
                (struct recipe){1 + i % SIDES, height, 90, i / SIDES, .content = CONTENT_NOISE};
        run_group(recipes, SIDES, false, &outcome);
    }
    EXPECT(outcome.done == outcome.files, "%d of %d", outcome.done, outcome.files);
}

static void long_rows_and_columns_are_exact(void)
{
    struct recipe recipes[] = {{65500, 3, 80, 4, .content = CONTENT_SMOOTH},
                               {3, 65500, 80, 3, 1, .content = CONTENT_SMOOTH},
                               {16000, 16, 95, 2, 65535, .content = CONTENT_SMOOTH}};
    run_group(recipes, COUNT_OF(recipes), false, &(struct outcome){0});
}

static void a_long_scan_with_one_pair_of_tables_settles(void)
{
    struct recipe recipes[MOST_IN_GROUP / 4];
    for (int i = 0; i < COUNT_OF(recipes); i++)
        recipes[i] =
            (struct recipe){512, 512, 96, 2 + i, .content = CONTENT_SMOOTH, .shares_tables = true};
    run_group(recipes, COUNT_OF(recipes), false, &(struct outcome){0});
}

static void mixed_files_are_exact(void)
{
    struct outcome outcome = run_random_groups(false);
    EXPECT(outcome.done >= outcome.files * 0.95, "too few");
}

static void damaged_files_are_exact_or_left_and_spare_their_neighbours(void)
{
    struct outcome outcome = run_random_groups(true);
    EXPECT(outcome.done < outcome.files, "no damage was seen");
}

int main(void)
{
    struct device gpu;
    struct gpufilter_error error;
    if (!gpu_open(&gpu, 0, &error)) {
        tap_skip_case(error.message, "the JPEG codec on a GPU");
        return tap_finish();
    }
    RUN(every_small_size_and_sampling_is_exact);
    RUN(long_rows_and_columns_are_exact);
    RUN(a_long_scan_with_one_pair_of_tables_settles);
    RUN(mixed_files_are_exact);
    RUN(damaged_files_are_exact_or_left_and_spare_their_neighbours);
    return tap_finish();
}
