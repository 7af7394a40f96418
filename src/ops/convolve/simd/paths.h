/* What the SIMD variants share. The three paths (separable, matrix and narrow) are plain C: they
 * walk the image and hand runs of samples to kernels, which kernels.h builds for each
 * instruction set. A sample is one channel of one pixel; channels stay interleaved throughout. */
#ifndef OPS_CONVOLVE_SIMD_PATHS_H
#define OPS_CONVOLVE_SIMD_PATHS_H

#include "ops/convolve/narrow.h"

/* Kernels work in whole blocks, but write only the samples of their target. */
enum {
    SIMD_BLOCK = 64,  /* samples in the largest block: a vector of bytes, or four of 32-bit sums */
    SIMD_SLACK = 128, /* samples past its count that pair_samples may touch */
};

/* Two int16 in a 32-bit lane, as pmaddwd takes them. */
typedef int32_t sample_pair;

/* Some rows of a strip's results, and the source bytes that they replace. */
struct result_rows {
    const struct convolve_plan *plan;
    const uint8_t *source;
    uint8_t *destination;
    ptrdiff_t source_stride, destination_stride;
    int samples, rows;
};

enum { QUAD_TAPS = 4 };

/* A term's row taps, for a paired line: one that holds each sample with that of the next pixel.
 * For a line of quads, each byte with those of the next three pixels, `pairs` has two words for
 * each four taps: their signed low bytes, then their high bytes. */
struct row_taps {
    sample_pair *pairs;
    int count;
    int offset;               /* of the first tap's sample in the line */
    int first_high, end_high; /* the quads outside these have no high bytes */
};

/* The row pass of one term over two paired lines. */
struct row_pass {
    const struct pixel_rule *rule;
    const sample_pair *upper, *lower;
    struct row_taps taps;
    int samples;
    const uint8_t *upcoming[2]; /* source to prefetch */
};

/* The taps that one pair of rows has in the upper and in the lower of two results. */
struct column_taps {
    sample_pair upper, lower;
};

/* A term's row passes, two rows to a slot, and the taps that its column pass gives them. */
struct ring {
    sample_pair *slots;
    ptrdiff_t pitch, size; /* of a slot, and of all */
    ptrdiff_t oldest;      /* the slot that the first taps weigh, for the target's first row */
    struct column_taps *taps;
    int tap_count;
};

/* Pairs of results that share the slots brought into the nearest cache. */
enum { BATCH_PAIRS = 4 };

/* Taken from row results that are not negative, it lets the sum of two fit int16. */
enum { FOLD_BIAS = 1 << 14 };

/* A column pass with symmetric taps, over a ring of rows that lack FOLD_BIAS. */
struct fold {
    int radius;
    const sample_pair **slots; /* those of a batch, from the one before its oldest */
    struct column_taps *taps;  /* the middle tap alone, then the others in pairs, outwards */
    uint32_t bias_sum;         /* what the bias takes from a sum, modulo 2^32 */
};

/* A term with a single column tap. */
struct matrix_row {
    struct row_taps taps;
    int line;           /* which of the lines it reads, for the target's first row */
    sample_pair weight; /* the column tap, and 0 */
};

/* Where a target's 32-bit sums come from: either `rings`, or `rows` and their paired `lines`. */
struct sum_pass {
    int term_count;
    const struct ring *rings;
    const struct matrix_row *rows;
    const sample_pair *const *lines;
};

enum { MAX_BYTE_PAIRS = DIVIDE_UP(NARROW_TAPS * NARROW_TAPS, 2) };

/* A weighted sum of bytes, modulo 2^16, taken two at a time. */
struct byte_sum {
    int count;
    struct byte_pair {
        int lines[2], offsets[2];
        int32_t weights; /* their two int8, twice over */
    } pairs[MAX_BYTE_PAIRS];
};

/* A finish within 16 bits: (sum, or its magnitude times the rule's sign) + offset >> shift. */
struct word_finish {
    int offset, shift;
    bool is_signed;
};

/* How the narrow path sums lines of bytes. Line 0 is the highest that the target's top needs. */
struct narrow_pass {
    struct byte_sum sums[2]; /* the second is for COMBINE_MAGNITUDE */
    int top, line_count;     /* the lines of one result: the first's offset, and how many */
    /* If set, sums[0] is only a row pass, the 3 or 5 lines take binomial weights, and the finish is
     * unsigned and takes no magnitude. */
    bool binomial;
    /* If set, the sums are finished in 32 bits, and not by `finish`. */
    bool widened;
    struct word_finish finish;
    int shift, lowest; /* those of the narrow_plan */
};

struct simd_kernels {
    bool (*is_opaque)(const struct pixel_rule *rule, const uint8_t *bytes, int count);
    /* Reads one pixel more than `count` samples. `words` is scratch for as many. */
    void (*pair_samples)(const struct convolve_plan *plan, const uint8_t *bytes, int count,
                         uint16_t *words, sample_pair *pairs);
    void (*filter_rows)(const struct row_pass *pass, sample_pair *slot);
    void (*sum_terms)(const struct sum_pass *pass, const struct result_rows *target);
    /* Prefetches from one line more than the target needs. */
    void (*filter_narrow)(const struct narrow_pass *pass, const uint8_t *const *lines,
                          const struct result_rows *target);
    /* As pair_samples and filter_rows, for lines of quads; NULL where the layer lacks them. */
    void (*group_quads)(const struct convolve_plan *plan, const uint8_t *bytes, int count,
                        sample_pair *quads);
    void (*filter_quad_rows)(const struct row_pass *pass, sample_pair *slot);
    /* As filter_rows less FOLD_BIAS, and sum_terms for a batch; NULL where the layer lacks them. */
    void (*filter_biased_rows)(const struct row_pass *pass, sample_pair *slot);
    void (*sum_folded)(const struct fold *fold, const struct result_rows *target);
};

/* As an implementation's cost, for a layer that takes `per_tap` seconds for each tap. */
double simd_cost(const struct convolve_plan *plan, double per_tap);

/* Chooses among the paths below. */
bool simd_run(const struct simd_kernels *kernels, struct buffer *scratch,
              const struct convolve_task *task, struct gpufilter_error *error);

/* Takes every plan. */
bool simd_run_separable(const struct simd_kernels *kernels, struct buffer *scratch,
                        const struct convolve_task *task, struct gpufilter_error *error);

bool simd_takes_matrix(const struct convolve_plan *plan);
bool simd_run_matrix(const struct simd_kernels *kernels, struct buffer *scratch,
                     const struct convolve_task *task, struct gpufilter_error *error);

/* False if the narrow path does not take the plan. */
bool simd_prepare_narrow(const struct convolve_plan *plan, struct narrow_pass *pass);
bool simd_run_narrow(const struct simd_kernels *kernels, struct buffer *scratch,
                     const struct convolve_task *task, const struct narrow_pass *pass,
                     struct gpufilter_error *error);

#endif
