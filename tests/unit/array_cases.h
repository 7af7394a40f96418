/* Arrays of random strides, in the host's memory or a GPU's, for the tests of the library. */
#ifndef TESTS_ARRAY_CASES_H
#define TESTS_ARRAY_CASES_H

#include "device/device.h"
#include "tap.h"

/* Where a test's arrays lie, and what filters them. */
struct site {
    const char *name;
    struct gpufilter_context *context;
    struct queue *gpu; /* if they lie in its memory */
};

enum storage { PACKED, PADDED, PLANAR, ANY_STRIDES, STORAGES };

/* An array in a block of random bytes that ends where it does, so that a sanitizer sees overruns.
 */
struct stored_array {
    struct gpufilter_array array;
    uint8_t *block, *twin; /* the second is on the GPU */
    size_t size;
};

struct stored_array new_array(int items, struct gpufilter_image shape, enum storage storage);
void array_free(struct stored_array *stored);

uint8_t *sample_at(const struct gpufilter_array *array, int item, int y, int x, int channel);

/* Between one item and an image without padding. */
void gather_item(const struct gpufilter_image *to, const struct gpufilter_array *from, int item);
void scatter_item(const struct gpufilter_array *to, int item, const struct gpufilter_image *from);

/* Gives the array as the site needs it, which may be a copy on the GPU. */
struct gpufilter_array array_at(const struct site *site, struct stored_array *stored);

/* Brings back any such copy, and fails the current case unless all the block is as `expected`. */
void expect_block(const struct site *site, struct stored_array *stored,
                  const struct stored_array *expected, const char *what);

/* The same bytes and strides in another block. */
struct stored_array array_clone(const struct stored_array *stored);

void test_reading(const struct site *site);

#endif
