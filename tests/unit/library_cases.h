/* Filters and guarded images for the tests of the library, made through its public header alone. */
#ifndef TESTS_LIBRARY_CASES_H
#define TESTS_LIBRARY_CASES_H

#include "base/common.h"
#include "gpufilter.h"
#include "tap.h"

/* Cycles through filters that between them use every option, and every kind of step. */
enum { SAMPLE_FILTERS = 12 };

struct sample {
    struct gpufilter_filter *filter;
    const char *name;
    enum gpufilter_layout last_layout; /* of those that it takes */
};

struct sample new_sample(int index);

/* An image that begins some way into a block, and ends with it. The rest is random too. */
struct block {
    uint8_t *bytes;
    size_t size;
    struct gpufilter_image image;
};

/* `padding` is added to a row's bytes. With ALIGNED_ROWS the stride is a multiple of 16. */
enum { ALIGNED_ROWS = -1 };

struct placement {
    int offset, padding;
};

struct block new_block(int width, int height, enum gpufilter_layout layout, struct placement place);

/* A source, a destination, and what all of the destination's block must become. */
struct trial {
    struct sample sample;
    struct block source, destination;
    uint8_t *expected;
};

struct trial new_trial(struct sample sample, int width, int height, enum gpufilter_layout layout,
                       struct placement source, struct placement destination);

/* Fails the current case unless `status` is success and the destination is as expected. Frees the
 * images, but not the filter. */
void end_trial(struct trial *trial, enum gpufilter_status status,
               const struct gpufilter_error *error);

/* Applies the filter in host memory, and ends the trial. */
void try_on_host(struct gpufilter_context *context, struct trial trial);

#endif
