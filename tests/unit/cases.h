/* Seeded random filters and pictures for the tests of the arithmetic and the variants. */
#ifndef TESTS_CASES_H
#define TESTS_CASES_H

#include "graph/runner.h"
#include "syntax/syntax.h"

#define RANDOM_CHOICE(array) ((array)[random_between(0, COUNT_OF(array) - 1)])

enum family {
    FAMILY_NAMED,     /* the fixed filters */
    FAMILY_BLUR,      /* Gaussians and boxes up to radius 100 */
    FAMILY_COMPOUND,  /* unsharp, dog and gradients, with modifiers */
    FAMILY_SEPARABLE, /* the user's taps, random and extreme */
    FAMILY_MATRIX,
    FAMILY_LONG, /* up to the limit on taps */
    CONVOLUTION_FAMILIES,
    FAMILY_SIZE = CONVOLUTION_FAMILIES, /* resizes and crops that no picture misses */
    FAMILY_MEDIAN,
    FAMILY_MORPHOLOGY,
    FAMILY_THRESHOLD, /* fixed and adaptive */
    FAMILY_BILATERAL,
    FAMILY_HIDING, /* pixelate and fill */
    FAMILY_TONE,   /* tables, statistics and hats */
    FAMILY_FRAME,  /* turns, padding, flattening and overlays */
    FAMILY_WIDE,   /* boxes and Gaussians, most of them wide enough for operations of their own */
    FAMILY_COUNT,
};

const char *family_name(enum family family);

/* The text of -k. It lasts until the next call. */
const char *random_step_text(enum family family);

/* Adds a step, and fails the current case if the text is refused. An overlay's file is named WxH,
 * and stands for a random picture of that size. */
bool add_step(struct filter *filter, const char *text);

/* Chooses border, alpha and --linear, and returns a layout that they suit. */
enum gpufilter_layout randomise_options(struct filter *filter);

/* `layout`, or RGB in place of CMYK if one of the filter's steps takes no ink. */
enum gpufilter_layout layout_taken(const struct filter *filter, enum gpufilter_layout layout);

/* What any format might need of a chain on pixels of `layout`, which is after the filter's --gray.
 */
struct format_needs random_needs(enum gpufilter_layout layout);

/* Random tables for pixels of `layout`, of each form that it can have. They last for the process.
 */
const struct profile_tables *random_profile(enum gpufilter_layout layout);

/* Runs a band of host images on the host. */
bool run_on_host(enum variant_id variant, struct request band);

/* Noise, extremes, stripes or a flat field; sometimes opaque, sometimes nearly transparent. */
void fill_randomly(const struct image *image);

/* Allocates unpadded rows, for the caller to free. */
struct image new_image(int width, int height, enum gpufilter_layout layout);

/* The options and size of a case, for a failure's message. It lasts until the next call. */
const char *describe_case(const struct filter *filter, const struct image *image);

/* Fails the current case at the first byte that differs. */
bool expect_same_pixels(const struct image *actual, const struct image *expected, const char *step,
                        const char *circumstances);

#endif
