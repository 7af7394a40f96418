/* The GPU's PNG codec against the CPU's, on seeded files in mixed groups. It is built twice: for a
 * GPU, and with the kernels compiled for the host. GPUFILTER_TEST_ROUNDS scales the number of
 * files.
 */
#include "codec/deflate/levels.h"
#include "codec/png/predict.h"
#include "tests/unit/gpu_trial.h"
#include "tests/unit/png_recipes.h"
#include "tests/unit/tap.h"

#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

enum { MOST_IN_GROUP = 32, MAX_PIXELS = 1 << 24 };

static int rounds;

struct outcome {
    int sound, sound_done, damaged, damaged_sent, damaged_done;
};

/* The GPU has room for a block in each row or kilobyte. At its lowest memory levels, zlib ends one
 * after a few hundred symbols. */
static bool may_have_too_many_blocks(const struct recipe *recipe)
{
    return recipe->deflater == BY_ZLIB && recipe->zlib.memory_level <= 4 &&
           recipe_row_bytes(recipe) * recipe->height > (size_t)200
                                                           << (recipe->zlib.memory_level + 6);
}

static void judge(const struct gpu_trial *trial, const struct recipe *recipe,
                  enum trial_halves halves, struct outcome *outcome)
{
    bool is_done = gpu_trial_is_done(trial);
    const char *fault = gpu_trial_fault(trial);
    if (recipe->damage) {
        outcome->damaged++;
        outcome->damaged_sent += trial != NULL;
        outcome->damaged_done += is_done;
    } else {
        outcome->sound++;
        outcome->sound_done += is_done;
        if (!is_done && !(trial && halves & TRIAL_DECODES && may_have_too_many_blocks(recipe)))
            fault = "it was left to the CPU";
    }
    const struct zlib_manner *zlib = &recipe->zlib;
    EXPECT(
        !fault,
        "%dx%d, type %d, content %d, predictor %d, deflater %d (level %d, memory %d, strategy %d, "
        "flush %d each %zu; codes %d, distances %d, blocks of %zu), damage %d, halves %d: %s",
        recipe->width, recipe->height, recipe->colour_type, recipe->content, recipe->predictor,
        recipe->deflater, zlib->level, zlib->memory_level, zlib->strategy, zlib->flush,
        zlib->flush_bytes, recipe->odd.codes, recipe->odd.distances, recipe->odd.block_bytes,
        recipe->damage, halves, fault);
}

/* Whatever the GPU finishes must be what the CPU gives. */
static void run_group(const struct recipe *recipes, int count, enum trial_halves halves,
                      struct outcome *outcome)
{
    struct gpu_trial *trials[MOST_IN_GROUP] = {0};
    for (int i = 0; i < count; i++) {
        struct byte_list file = make_png(&recipes[i]);
        trials[i] = gpu_trial_new(byte_list_view(&file),
                                  (struct trial_plan){halves, .max_pixels = MAX_PIXELS});
        free(file.data);
    }
    gpu_trials_run(trials, count);
    for (int i = 0; i < count; i++) {
        judge(trials[i], &recipes[i], halves, outcome);
        gpu_trial_free(trials[i]);
    }
}

static void expect_all_done(const struct recipe *recipes, int count, enum trial_halves halves)
{
    struct outcome outcome = {0};
    run_group(recipes, count, halves, &outcome);
    EXPECT(outcome.sound_done == count, "%d of %d", outcome.sound_done, count);
}

/* As libpng deflates by default, but quickly. */
static struct recipe usual_recipe(int width, int height)
{
    struct recipe recipe = random_recipe(width, height);
    recipe.predictor = PREDICTOR_COUNT;
    recipe.deflater = BY_ZLIB;
    recipe.zlib = (struct zlib_manner){2, MAX_WBITS, 8, .strategy = Z_FILTERED};
    recipe.chunk_bytes = 8192;
    return recipe;
}

static struct recipe recipe_up_to(int side)
{
    int sides[2];
    for (int i = 0; i < 2; i++)
        sides[i] = random_between(1, MAX(side >> 2 * random_between(0, 2), 1));
    return random_recipe(sides[0], sides[1]);
}

/* Large cases come once, and again for each further hundred rounds. */
static int large_rounds(void)
{
    return DIVIDE_UP(rounds, 100);
}

static void every_small_size_is_exact(void)
{
    enum { SIDES = 18 }; /* past two groups of pixels */
    for (int i = 0; i < 2 * SIDES; i++) {
        struct recipe recipes[SIDES];
        for (int height = 1; height <= SIDES; height++)
            recipes[height - 1] = usual_recipe(1 + i % SIDES, height);
        expect_all_done(recipes, SIDES, i < SIDES ? TRIAL_DECODES : TRIAL_BOTH);
    }
}

/* Unfiltering takes 256 rows at a time, and changes its pace at 256 groups of 8 pixels. */
static void long_rows_and_columns_are_exact(void)
{
    static const int sizes[][2] = {{1, 20000}, {65001, 2}, {9, 255},  {9, 256},   {9, 257},
                                   {17, 513},  {2048, 3},  {2049, 3}, {2057, 259}};
    for (int round = large_rounds(); round > 0; round--) {
        struct recipe recipes[COUNT_OF(sizes)];
        for (int i = 0; i < COUNT_OF(sizes); i++)
            recipes[i] = usual_recipe(sizes[i][0], sizes[i][1]);
        expect_all_done(recipes, COUNT_OF(recipes), TRIAL_BOTH);
    }
}

static void the_longest_sides_are_exact(void)
{
    struct recipe recipes[] = {usual_recipe(1 << 16, 2), usual_recipe(1, 1 << 17)};
    expect_all_done(recipes, COUNT_OF(recipes), TRIAL_BOTH);
    struct recipe wide = usual_recipe(MAX_IMAGE_SIDE, 2), tall = usual_recipe(1, MAX_IMAGE_SIDE);
    expect_all_done(&wide, 1, TRIAL_DECODES);
    expect_all_done(&tall, 1, TRIAL_ENCODES);
}

/* The last piece is a row, the most that is left to zlib, a row more, or whole. */
static void each_content_is_encoded_exactly_in_several_pieces(void)
{
    for (int round = large_rounds(); round > 0; round--) {
        struct recipe recipes[CONTENTS];
        for (enum content content = 0; content < CONTENTS; content++) {
            struct recipe *recipe = &recipes[content];
            *recipe = usual_recipe(random_between(100, 900), 1);
            recipe->content = content;
            recipe->deflater = BY_OWN_WRITER;
            int row_bytes = (int)recipe_row_bytes(recipe), rows = piece_rows(row_bytes, -1);
            int few = (MIN_FAST_BYTES - 1) / (1 + row_bytes), rests[] = {1, few, few + 1, rows};
            recipe->height = rows + rests[(content + round) % COUNT_OF(rests)];
        }
        expect_all_done(recipes, CONTENTS, TRIAL_BOTH);
    }
}

static void odd_streams_of_many_stretches_are_decoded(void)
{
    for (int round = large_rounds(); round > 0; round--) {
        struct recipe recipes[3 * (CODES_MIXED + 1)];
        for (int i = 0; i < COUNT_OF(recipes); i++) {
            recipes[i] = usual_recipe(random_between(200, 300), 150);
            recipes[i].colour_type = COLOUR_TYPE_COLOUR;
            recipes[i].content = CONTENT_BANDS;
            recipes[i].deflater = BY_ODD_DEFLATER;
            bool is_one_block = i / 3 != CODES_MIXED && (i + round) % 2;
            recipes[i].odd =
                (struct odd_manner){i / 3, i % 3, is_one_block ? SIZE_MAX : 9000, !is_one_block};
        }
        expect_all_done(recipes, COUNT_OF(recipes), TRIAL_DECODES);
    }
}

/* Rows are long, so that many of the false blocks are whole. */
static void false_block_starts_are_passed_over(void)
{
    for (int round = large_rounds(); round > 0; round--) {
        struct recipe recipes[6];
        for (int i = 0; i < COUNT_OF(recipes); i++) {
            recipes[i] = usual_recipe(random_between(20000, 70000), 3);
            recipes[i].colour_type = 0;
            recipes[i].content = CONTENT_DEFLATED;
            recipes[i].predictor = PREDICT_NONE;
            recipes[i].deflater = i < 2 ? BY_ZLIB : BY_ODD_DEFLATER;
            recipes[i].zlib.level = 6 * i;
            recipes[i].odd = (struct odd_manner){i < 4 ? CODES_STORED : CODES_MIXED,
                                                 .block_bytes = random_between(9000, 70000)};
        }
        expect_all_done(recipes, COUNT_OF(recipes), TRIAL_DECODES);
    }
}

static void mixed_files_are_exact(void)
{
    struct outcome outcome = {0};
    for (int round = 0; round < rounds; round++) {
        struct recipe recipes[MOST_IN_GROUP];
        int count = random_between(1, MOST_IN_GROUP);
        for (int i = 0; i < count; i++)
            recipes[i] = recipe_up_to(400);
        run_group(recipes, count, TRIAL_DECODES + round % 3, &outcome);
    }
    printf("# the GPU finished %d of %d files\n", outcome.sound_done, outcome.sound);
    EXPECT(outcome.sound_done >= outcome.sound * 0.95, "too few");
}

static void damaged_files_are_exact_or_left_and_spare_their_neighbours(void)
{
    struct outcome outcome = {0};
    for (int round = 0; round < 3 * rounds; round++) {
        struct recipe recipes[MOST_IN_GROUP];
        for (int i = 0; i < MOST_IN_GROUP; i++) {
            recipes[i] = recipe_up_to(random_between(0, 20) ? 60 : 500);
            if (i % 4 != 0)
                recipes[i].damage =
                    random_between(0, 2) ? random_between(1, DAMAGES - 1) : DAMAGE_CODES_UNSEEN;
            if (recipes[i].damage == DAMAGE_SHORT_PALETTE)
                recipes[i].colour_type = COLOUR_TYPE_COLOUR | COLOUR_TYPE_PALETTE;
        }
        run_group(recipes, MOST_IN_GROUP, round % 4 == 3 ? TRIAL_BOTH : TRIAL_DECODES, &outcome);
    }
    printf("# of %d damaged files, %d reached the GPU and it finished %d\n", outcome.damaged,
           outcome.damaged_sent, outcome.damaged_done);
    EXPECT(outcome.damaged_sent > outcome.damaged / 2, "too few reached the kernels");
    EXPECT(outcome.damaged_done < outcome.damaged_sent / 2, "too little damage was seen");
}

int main(void)
{
    struct device gpu;
    struct gpufilter_error error;
    if (!gpu_open(&gpu, 0, &error)) {
        tap_skip_case(error.message, "the PNG codec on a GPU");
        return tap_finish();
    }
    rounds = test_rounds(15);
    RUN(every_small_size_is_exact);
    RUN(long_rows_and_columns_are_exact);
    if (rounds >= 100)
        RUN(the_longest_sides_are_exact);
    else
        tap_skip_case("it takes 100 rounds or more", "the_longest_sides_are_exact");
    RUN(each_content_is_encoded_exactly_in_several_pieces);
    RUN(odd_streams_of_many_stretches_are_decoded);
    RUN(false_block_starts_are_passed_over);
    RUN(mixed_files_are_exact);
    RUN(damaged_files_are_exact_or_left_and_spare_their_neighbours);
    return tap_finish();
}
