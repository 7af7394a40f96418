/* Hazards of the SIMD variants' own structure: strips, rings, whole blocks and 16-bit lanes. */
#include "base/processor.h"
#include "ops/convolve/convolve.h"
#include "tests/unit/cases.h"
#include "tests/unit/tap.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LAYOUTS = GPUFILTER_RGBA + 1, BORDERS = BORDER_CONSTANT + 1 };

static enum variant_id tested;
static struct queue queue = {.device = &host_device};

enum content { NOISE, EXTREMES, FAINT_ALPHA, NEARLY_OPAQUE };

struct trial {
    const char *filter;
    int width, height;
    int first_row, rows; /* the band; all of the image if `rows` is 0 */
    enum gpufilter_layout layout;
    enum border_mode border;
    enum alpha_mode alpha;
    bool linear;
    enum content content;
};

/* An image between two pages that fault, touching one of them. */
struct fenced {
    struct image image;
    size_t size;
    void *mapping;
    size_t mapped;
};

static struct fenced fence(int width, int height, enum gpufilter_layout layout)
{
    struct fenced fenced = {.image = {.width = width, .height = height, .layout = layout}};
    size_t page = sysconf(_SC_PAGESIZE);
    fenced.image.stride = image_row_bytes(&fenced.image);
    fenced.size = (size_t)fenced.image.stride * height;
    size_t inside = ROUND_UP(fenced.size, page);
    fenced.mapped = inside + 2 * page;
    fenced.mapping = mmap(NULL, fenced.mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint8_t *start = (uint8_t *)fenced.mapping + page;
    if (fenced.mapping == MAP_FAILED || mprotect(start, inside, PROT_READ | PROT_WRITE) != 0)
        abort();
    fenced.image.pixels = start + random_between(0, 1) * (inside - fenced.size);
    return fenced;
}

static void fill(const struct fenced *source, enum content content)
{
    uint8_t *bytes = source->image.pixels;
    size_t channels = layout_channels(source->image.layout);
    random_bytes(bytes, source->size);
    for (size_t i = 0; content == EXTREMES && i < source->size; i++)
        bytes[i] = (i / 512 % 2 ? bytes[i] > 8 : bytes[i] > 127) ? 255 : 0;
    for (size_t i = channels - 1; content == FAINT_ALPHA && i < source->size; i += channels)
        bytes[i] = bytes[i] > 200 ? bytes[i] % 4 : 0;
    for (size_t i = channels - 1; content == NEARLY_OPAQUE && i < source->size; i += channels)
        bytes[i] = 255;
    if (content == NEARLY_OPAQUE && random_between(0, 3))
        bytes[random_between(1, (int)(source->size / channels)) * channels - 1] = 100;
}

static void compare(const struct trial *trial, struct convolve_plan *plan)
{
    int rows = trial->rows ? trial->rows : trial->height;
    struct fenced source = fence(trial->width, trial->height, trial->layout);
    struct fenced expected = fence(trial->width, rows, trial->layout);
    struct fenced result = fence(trial->width, rows, trial->layout);
    fill(&source, trial->content);
    struct node node = {.plan = plan};
    struct task reference = {&node,
                             {.image = source.image},
                             {.image = expected.image, .top = trial->first_row},
                             NULL,
                             false};
    struct task task = {
        &node, reference.source, {.image = result.image, .top = trial->first_row}, NULL, false};
    struct queue reference_queue = {.device = &host_device};
    struct gpufilter_error error;
    if (queue.scratch.data)
        memset(queue.scratch.data, 0xA5, queue.scratch.capacity);
    if (EXPECT(convolve_scalar.run(&reference_queue, &reference, &error) &&
                   convolve_operation.on_cpu[tested]->run(&queue, &task, &error),
               "%s", error.message))
        (void)EXPECT(memcmp(result.image.pixels, expected.image.pixels, result.size) == 0,
                     "%.60s differs on %dx%d %s, rows %d+%d, border %d, alpha %d, linear %d",
                     trial->filter, trial->width, trial->height, layout_name(trial->layout),
                     trial->first_row, rows, trial->border, trial->alpha, trial->linear);
    buffer_free(&reference_queue.scratch);
    munmap(source.mapping, source.mapped);
    munmap(expected.mapping, expected.mapped);
    munmap(result.mapping, result.mapped);
}

static void check(struct trial trial)
{
    enum { ALL_TRIALS = 300 }; /* fewer rounds than this take a sample of them */
    int rounds = test_rounds(ALL_TRIALS);
    if (rounds < ALL_TRIALS && random_between(1, ALL_TRIALS) > rounds)
        return;
    struct filter filter = {.border = trial.border,
                            .border_level = random_between(0, 255),
                            .border_transparent = random_between(0, 1),
                            .alpha = trial.alpha,
                            .linear = trial.linear};
    struct gpufilter_error error;
    struct convolve_plan plan;
    if (EXPECT(filter_add_step(&filter, trial.filter, &(struct warnings){0}, &error) &&
                   convolve_plan_init(&plan, &filter, &filter.steps->convolution, trial.layout,
                                      (struct orientation){0}, &error),
               "%s", error.message)) {
        compare(&trial, &plan);
        convolve_plan_free(&plan);
    }
    filter_free(&filter);
}

static struct trial any_trial(const char *filter, int width, int height)
{
    return (struct trial){filter,
                          width,
                          height,
                          .layout = random_between(0, LAYOUTS - 1),
                          .border = random_between(0, BORDERS - 1),
                          .alpha = random_between(ALPHA_WEIGHTED, ALPHA_STRAIGHT),
                          .linear = random_between(0, 5) == 0,
                          .content = random_between(NOISE, NEARLY_OPAQUE)};
}

/* One for each way through the kernels. */
static const char *const filters[] = {
    "gauss5",      "sharpen",     "sobel",
    "sobel-x:abs", "gauss:1.3",   "box:6,4",
    "unsharp",     "dog:1,2,abs", "matrix:.1,.7;.3,0;0,0;.2,.9",
};

static void strips_meet_without_seams(void)
{
    for (int i = 0; i < 4 * COUNT_OF(filters); i++)
        check(any_trial(filters[i % COUNT_OF(filters)], random_between(8000, 18000), 3));
    check((struct trial){"gauss5", .width = MAX_IMAGE_SIDE, .height = 1});
    check((struct trial){"gauss:1", .width = MAX_IMAGE_SIDE, .height = 1});
}

static void ragged_ends_stay_within_the_rows(void)
{
    for (int width = 1; width <= 260; width++)
        for (int i = 0; i < COUNT_OF(filters); i++)
            check(any_trial(filters[i], width, random_between(1, 3)));
}

static void rings_wrap_in_bands_of_any_parity(void)
{
    for (int i = 0; i < 60 * COUNT_OF(filters); i++) {
        struct trial trial = any_trial(filters[i % COUNT_OF(filters)], 21, 70);
        trial.first_row = random_between(0, trial.height - 1);
        trial.rows = random_between(1, trial.height - trial.first_row);
        check(trial);
    }
}

/* Every remainder of the taps and of the width, in bands that are high enough to fold. */
static void symmetric_taps_fold_exactly(void)
{
    static const char *const others[] = {
        "box:19,21",
        "box:18,21",
        "box:21,18",
        "unsharp:4",
        "gauss:0,4",
        "gauss:3,scale=-1,bias=255",
        "column:-1,2,-3,4,-5,6,-7,8,-9,8,-7,6,-5,4,-3,2,-1,bias=128",
        "sep:1,1,1,1,1,1,1,1,-9,1,1,1,1,1,1,1,1",
    };
    for (int i = 0; i < 160; i++) {
        char gauss[40];
        snprintf(gauss, sizeof gauss, "gauss:%.2f,%.2f", (random_between(1, 26) - 0.5) / 3,
                 (random_between(7, 26) - 0.5) / 3);
        const char *filter = i % 4 ? gauss : others[i / 4 % COUNT_OF(others)];
        int width = i % 50 ? random_between(190, 330) : random_between(2000, 5000);
        struct trial trial = any_trial(filter, width, 110);
        trial.rows = i % 3 ? 8 * random_between(4, 6) - i % 2 : random_between(96, trial.height);
        trial.first_row = random_between(0, trial.height - trial.rows);
        check(trial);
    }
}

static void margins_may_be_wider_than_strips(void)
{
    for (int i = 0; i < 2 * BORDERS; i++) {
        struct trial trial = any_trial(i % 2 ? "gauss:682" : "box:700,301", 330, 5);
        trial.border = i / 2;
        check(trial);
    }
}

/* Many weights are 0, so rows start and end apart and some vanish. */
static void write_matrix(char *text, size_t size, int width, int height, int largest,
                         const char *modifiers)
{
    size_t length = snprintf(text, size, "matrix:1");
    for (int i = 1; i < width * height; i++)
        length += snprintf(text + length, size - length, "%c%d", i % width ? ',' : ';',
                           random_between(0, 1) * random_between(-largest, largest));
    snprintf(text + length, size - length, "%s", modifiers);
}

static void each_matrix_row_keeps_its_own_ring(void)
{
    static char text[16000];
    for (int i = 0; i < 40; i++) {
        int side = i < 2 ? MAX_MATRIX_SIDE : 12;
        write_matrix(text, sizeof text, i < 2 ? side : random_between(1, side),
                     i < 2 ? side : random_between(2, side), 9, ",divisor=77,bias=128");
        check(any_trial(text, i < 2 ? 280 : 40, 19));
    }
}

static void sixteen_bit_lanes_never_overflow(void)
{
    static const char *const edges[] = {
        "row:64,64,divisor=128",
        "row:65,64,divisor=128",
        "row:127,127,1,divisor=256",
        "sep:1,14,1",
        "sep:1,-14,1,divisor=256,abs",
        "gauss5:bias=1",
        "gauss5:bias=-3",
        "gauss5:scale=-1,bias=255",
        "gauss5:abs",
        "row:-64,-63,-64,1,abs,divisor=128",
        "scharr",
        "scharr-y:abs,scale=-1,bias=200",
        "column:1,0,0,0,0,0,3",
        "matrix:1,2,5;2,4,10;1,2,5",
        "matrix:-1,4,-1;-2,8,-2;-1,4,-1,divisor=32,bias=64",
        "laplacian:scale=4",
        "emboss:bias=32700",
    };
    for (int i = 0; i < 8 * COUNT_OF(edges); i++) {
        struct trial trial = any_trial(edges[i % COUNT_OF(edges)], 300, 12);
        trial.content = EXTREMES;
        check(trial);
    }
    for (int i = 0; i < 600; i++) {
        char modifiers[80], text[400];
        snprintf(modifiers, sizeof modifiers, ",divisor=%d,bias=%d.%d%s", 1 << random_between(0, 9),
                 random_between(-300, 300), random_between(0, 9), i % 3 ? "" : ",abs");
        write_matrix(text, sizeof text, random_between(1, 7), random_between(1, 7),
                     1 << random_between(0, 6), modifiers);
        check(any_trial(text, 70, 9));
    }
}

/* The kernels divide in floating point and then correct the quotient. */
static void weighted_colour_is_divided_exactly(void)
{
    for (enum content content = NOISE; content <= NEARLY_OPAQUE; content++) {
        check((struct trial){"gauss:0.6", 500, 200, .layout = GPUFILTER_RGBA, .content = content});
        check((struct trial){"unsharp:0.6,200", 500, 200, .layout = GPUFILTER_GRAY_ALPHA,
                             .content = content});
    }
}

static void scratch_does_not_grow_with_the_image(void)
{
    buffer_free(&queue.scratch);
    check((struct trial){"gauss:3", .width = 60000, .height = 2});
    check((struct trial){"gauss:3", .width = 2, .height = 60000});
    check((struct trial){"gauss5", .width = 400000, .height = 2});
    (void)EXPECT(queue.scratch.capacity < 1 << 20, "%zu bytes", queue.scratch.capacity);
}

/* Resizing, tones, turning and conversions load more than their pixels wherever there is room. */
static void other_operations_stay_within_the_rows(void)
{
    for (int round = 0; round < 1500; round++) {
        struct filter filter = {.gray = random_between(0, 2) == 0};
        struct shape shape = {random_between(1, 80), random_between(1, 40),
                              randomise_options(&filter),
                              orientation_from_exif(random_between(1, 8)), false};
        struct format_needs needs = random_needs(filter_layout(&filter, shape.layout));
        needs.profile = round % 4 == 2 ? random_profile(shape.layout) : NULL;
        const char *step =
            round % 2 ? random_step_text(round % 4 == 1 ? FAMILY_SIZE : FAMILY_TONE) : "";
        struct chain chain;
        struct gpufilter_error error;
        bool is_added = !*step || add_step(&filter, step);
        shape.layout = layout_taken(&filter, shape.layout);
        if (!is_added ||
            !EXPECT(chain_init(&chain, &filter, shape, &needs, &error), "%s", error.message))
            continue;
        struct fenced source = fence(shape.width, shape.height, shape.layout);
        struct fenced result = fence(chain.output.width, chain.output.height, chain.output.layout);
        struct image expected =
            new_image(result.image.width, result.image.height, result.image.layout);
        fill(&source, random_between(NOISE, NEARLY_OPAQUE));
        if (run_on_host(
                VARIANT_SCALAR,
                (struct request){&chain, {.image = source.image}, {.image = expected}, 0}) &&
            run_on_host(tested, (struct request){
                                    &chain, {.image = source.image}, {.image = result.image}, 0}))
            expect_same_pixels(&result.image, &expected, step,
                               describe_case(&filter, &source.image));
        munmap(source.mapping, source.mapped);
        munmap(result.mapping, result.mapped);
        free(expected.pixels);
        chain_free(&chain);
    }
}

static void test_variant(const char *variant, const char *why_not)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"strips meet without seams", strips_meet_without_seams},
        {"ragged ends stay within the rows", ragged_ends_stay_within_the_rows},
        {"rings wrap in bands of any parity", rings_wrap_in_bands_of_any_parity},
        {"symmetric taps fold exactly", symmetric_taps_fold_exactly},
        {"margins may be wider than strips", margins_may_be_wider_than_strips},
        {"each matrix row keeps its own ring", each_matrix_row_keeps_its_own_ring},
        {"16-bit lanes never overflow", sixteen_bit_lanes_never_overflow},
        {"weighted colour is divided exactly", weighted_colour_is_divided_exactly},
        {"other operations stay within the rows", other_operations_stay_within_the_rows},
        {"scratch does not grow with the image", scratch_does_not_grow_with_the_image},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        if (why_not) {
            tap_skip_case(why_not, "%s: %s", variant, cases[i].name);
            continue;
        }
        cases[i].run();
        tap_end_case("%s: %s", variant, cases[i].name);
    }
    buffer_free(&queue.scratch);
}

int main(void)
{
    tested = VARIANT_AVX2;
    test_variant("avx2", avx2_unusable());
    tested = VARIANT_AVX512;
    test_variant("avx512", avx512_unusable());
    tested = VARIANT_NEON;
    test_variant("neon", neon_unusable());
    return tap_finish();
}
