/* The GPU's JPEG codec against libjpeg-turbo, on seeded files in mixed groups. It is built twice:
 * for a GPU, and with the kernels compiled for the host. GPUFILTER_TEST_ROUNDS sets the number of
 * groups.
 */
#include "codec/jpeg/encoder.h"
#include "codec/jpeg/gpu/passes.h"
#include "tests/unit/gpu_trial.h"
#include "tests/unit/random_areas.h"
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

/* Of the encoders. */
enum { STANDARD, OPTIMISED, PROGRESSIVE, KINDS };

static struct trial_plan plan_for(enum trial_halves halves, int kind)
{
    return (struct trial_plan){halves, .optimizes = kind == OPTIMISED,
                               .is_progressive = kind == PROGRESSIVE};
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
    static struct rectangle areas[MOST_IN_GROUP][MOST_AREAS];
    for (int i = 0; i < count; i++) {
        struct byte_list file = make_file(&recipes[i]);
        if (damages && i % 4 != 0)
            damage(&file);
        static const enum trial_halves choices[] = {TRIAL_ENCODES, TRIAL_DECODES, TRIAL_BOTH,
                                                    TRIAL_BOTH};
        enum trial_halves halves = choices[random_between(damages, 3)];
        plans[i] = plan_for(halves, damages && i % 3 ? STANDARD : random_between(0, KINDS - 1));
        plans[i].keeps_coefficients = halves == TRIAL_BOTH && random_between(0, 1);
        if (plans[i].keeps_coefficients)
            plans[i].changed = random_areas(areas[i], recipes[i].width, recipes[i].height);
        else
            plans[i].quality = random_between(0, 1) * random_between(1, 100);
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
        EXPECT(!fault,
               "%dx%d, sampling %s, quality %d to %d, content %d, interval %d, optimised %d, "
               "progressive %d, kept %d but for %d areas: %s",
               recipe->width, recipe->height, samplings[recipe->sampling], recipe->quality,
               plans[i].quality, recipe->content, recipe->restart_interval, plans[i].optimizes,
               plans[i].is_progressive, plans[i].keeps_coefficients, plans[i].changed.count, fault);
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
    enum { SIDES = 18, CASES = COUNT_OF(samplings) * SIDES }; /* the first is past an MCU */
    enum { STRIDE = 37, ROUND_CASES = 8 }; /* a prime, so that a few rounds meet all samplings */
    struct outcome outcome = {0};
    for (int n = 0; n < MIN(CASES, ROUND_CASES * test_rounds(CASES)); n++) {
        int i = n * STRIDE % CASES;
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

/* As one group, in which the GPU must finish each. */
static void expect_exact(struct gpu_trial **trials, int count)
{
    gpu_trials_run(trials, count);
    for (int i = 0; i < count; i++) {
        const char *fault =
            gpu_trial_is_done(trials[i]) ? gpu_trial_fault(trials[i]) : "it was left to the CPU";
        EXPECT(!fault, "picture %d: %s", i, fault);
        gpu_trial_free(trials[i]);
    }
}

static void noise_and_dithers_fit_with_tables_of_their_own(void)
{
    struct gpu_trial *trials[8];
    for (int i = 0; i < COUNT_OF(trials); i++) {
        struct recipe recipe = {200, 160, 100, i % 2 * 2,
                                .content = i / 2 % 2 ? CONTENT_NOISE : CONTENT_DITHER};
        struct byte_list file = make_file(&recipe);
        trials[i] =
            gpu_trial_new(byte_list_view(&file), plan_for(TRIAL_ENCODES, OPTIMISED + i / 4));
        free(file.data);
    }
    expect_exact(trials, COUNT_OF(trials));
}

static void a_full_group_of_small_pictures_is_exact(void)
{
    struct gpu_trial *trials[MAX_GROUP_PICTURES];
    for (int i = 0; i < COUNT_OF(trials); i++) {
        struct recipe recipe = {1 + i % 37, 1 + i % 23, 1 + i % 100, i % COUNT_OF(samplings),
                                .content = i % CONTENTS};
        struct byte_list file = make_file(&recipe);
        static const struct rectangle corner = {0, 0, 1, 1};
        struct trial_plan plan = plan_for(TRIAL_BOTH, OPTIMISED + i % 2);
        plan.keeps_coefficients = true;
        plan.changed = (struct areas){&corner, 1};
        trials[i] = gpu_trial_new(byte_list_view(&file), plan);
        free(file.data);
    }
    expect_exact(trials, COUNT_OF(trials));
}

/* A grey file with steps of 1, of blocks that `fill` is given in turn, zeroed. */
static struct gpu_trial *
trial_of_levels(int across, int down, void (*fill)(JCOEF *block, int index), struct trial_plan plan)
{
    struct jpeg_coding coding = {1, JCS_GRAYSCALE, {{1, 1, 0, {0}}}};
    for (int k = 0; k < DCTSIZE2; k++)
        coding.components[0].quantisation[k] = 1;
    struct image whole = {
        .width = across * DCTSIZE, .height = down * DCTSIZE, .layout = GPUFILTER_GRAY};
    struct blocks blocks =
        blocks_for(&coding, whole.width, whole.height, (struct interval){0, whole.height});
    blocks.data = calloc(1, blocks_bytes(&blocks));
    for (int i = 0; i < across * down; i++)
        fill(blocks.data[i], i);
    struct buffer file = {0};
    struct jpeg_encoder encoder;
    struct gpufilter_error error;
    jpeg_encoder_init(&encoder, &coding, JPEG_RESTARTS, whole, &file);
    EXPECT(jpeg_encoder_add_blocks(&encoder, &blocks, 0, &error), "%s", error.message);
    plan.max_pixels = whole.width * whole.height;
    plan.keeps_coefficients = plan.halves == TRIAL_BOTH;
    struct gpu_trial *trial = gpu_trial_new((struct bytes){file.data, encoder.size}, plan);
    jpeg_encoder_free(&encoder);
    buffer_free(&file);
    free(blocks.data);
    return trial;
}

static void fill_one_block(JCOEF *block, int index)
{
    block[1] = block[9] = index == 3 ? 99 : 0;
}

static void runs_of_empty_blocks_end_at_their_limit(void)
{
    enum { SIDE = 182 }; /* for over 0x7fff blocks */
    struct gpu_trial *trial =
        trial_of_levels(SIDE, SIDE, fill_one_block, plan_for(TRIAL_ENCODES, PROGRESSIVE));
    expect_exact(&trial, 1);
}

/* Levels that the first scans show, so that later ones only correct them, but for a few. */
static void fill_with_corrections(JCOEF *block, int index)
{
    static int most;
    if (index % 256 == 0)
        most = random_between(0, 1) ? DCTSIZE2 : random_between(1, 30);
    for (int count = random_between(most / 2, most); count > 0; count--)
        block[random_between(1, DCTSIZE2 - 1)] =
            (JCOEF)(random_between(4, 11) * (count % 2 ? 1 : -1));
    for (int k = 1; index % 256 > 230 && k < DCTSIZE2; k++)
        block[k] = (JCOEF)random_between(4, 7);
    if (random_between(0, 60) == 0)
        block[random_between(0, 1) ? DCTSIZE2 - 1 : random_between(1, DCTSIZE2 - 1)] =
            (JCOEF)random_between(-3, 3);
}

/* Each symbol is some 1.7 times as common as the next, for a tree that is over 16 deep. */
static void fill_with_skew(JCOEF *block, int index)
{
    (void)index;
    for (int z = 1; z < DCTSIZE2; z++) {
        int symbol = 0;
        while (symbol < 40 && random_between(0, 99) < 58)
            symbol++;
        z += symbol / 10;
        if (z < DCTSIZE2)
            block[natural_index(z)] = (JCOEF)(1 << symbol % 10);
    }
}

static void fill_with_extremes(JCOEF *block, int index)
{
    block[0] = (JCOEF)(index % 8 * 1000 * (index / 8 % 2 ? -1 : 1));
    block[random_between(1, DCTSIZE2 - 1)] = index % 2 ? 1023 : -1023;
}

static void levels_that_reach_libjpegs_limits_are_exact(void)
{
    for (int round = test_rounds(100); round > 0; round -= 100) {
        struct gpu_trial *trials[] = {
            trial_of_levels(64, 64, fill_with_corrections, plan_for(TRIAL_BOTH, PROGRESSIVE)),
            trial_of_levels(48, 64, fill_with_skew, plan_for(TRIAL_BOTH, OPTIMISED)),
            trial_of_levels(48, 64, fill_with_skew, plan_for(TRIAL_BOTH, PROGRESSIVE)),
            trial_of_levels(8, 2, fill_with_extremes, plan_for(TRIAL_BOTH, STANDARD)),
            trial_of_levels(8, 2, fill_with_extremes, plan_for(TRIAL_BOTH, OPTIMISED)),
            trial_of_levels(8, 2, fill_with_extremes, plan_for(TRIAL_BOTH, PROGRESSIVE)),
        };
        expect_exact(trials, COUNT_OF(trials));
    }
}

/* So many bits are ones that stuffing adds a quarter. */
static void fill_with_ones(JCOEF *block, int index)
{
    (void)index;
    for (int k = 1; k < DCTSIZE2; k++)
        block[k] = 1023;
}

static void a_picture_that_outgrows_its_room_spares_its_neighbours(void)
{
    struct trial_plan plan = plan_for(TRIAL_BOTH, OPTIMISED);
    struct gpu_trial *trials[] = {trial_of_levels(8, 2, fill_with_skew, plan),
                                  trial_of_levels(4, 200, fill_with_ones, plan),
                                  trial_of_levels(4, 2, fill_with_ones, plan)};
    gpu_trials_run(trials, COUNT_OF(trials));
    for (int i = 0; i < COUNT_OF(trials); i++) {
        EXPECT(trials[i] && gpu_trial_is_done(trials[i]) == (i != 1) && !gpu_trial_fault(trials[i]),
               "picture %d", i);
        gpu_trial_free(trials[i]);
    }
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
    RUN(noise_and_dithers_fit_with_tables_of_their_own);
    RUN(a_full_group_of_small_pictures_is_exact);
    RUN(runs_of_empty_blocks_end_at_their_limit);
    RUN(levels_that_reach_libjpegs_limits_are_exact);
    RUN(a_picture_that_outgrows_its_room_spares_its_neighbours);
    RUN(mixed_files_are_exact);
    RUN(damaged_files_are_exact_or_left_and_spare_their_neighbours);
    return tap_finish();
}
