#include "library/overlap.h"

#include "base/image.h"

#include <stdlib.h>

enum { AXES = 5 };

/* The offsets 0, stride, ... up to `steps` strides. */
struct axis {
    ptrdiff_t stride, steps;
};

/* The sums of one offset from each axis. The strides are positive, and fall. */
struct lattice {
    int count;
    struct axis axes[2 * AXES];
    ptrdiff_t extent; /* the greatest sum */
};

/* An array's bytes: those of the lattice, from `first` on. */
struct footprint {
    uintptr_t first;
    struct lattice lattice;
    size_t index;
    bool is_written;
    const struct footprint *next_written; /* by address, or the end of all */
};

static void add_axis(struct lattice *lattice, struct axis axis)
{
    int i = lattice->count++;
    for (; i > 0 && lattice->axes[i - 1].stride < axis.stride; i--)
        lattice->axes[i] = lattice->axes[i - 1];
    lattice->axes[i] = axis;
    lattice->extent += axis.stride * axis.steps;
}

static struct footprint footprint_of(const struct gpufilter_array *array, int sample_size,
                                     size_t index, bool is_written)
{
    struct footprint footprint = {(uintptr_t)array->pixels, .index = index,
                                  .is_written = is_written};
    const struct axis axes[AXES] = {{array->item_stride, array->items - 1},
                                    {array->row_stride, array->height - 1},
                                    {array->pixel_stride, array->width - 1},
                                    {array->channel_stride, layout_channels(array->layout) - 1},
                                    {1, sample_size - 1}};
    for (const struct axis *axis = axes; axis < axes + AXES; axis++) {
        if (axis->steps == 0)
            continue;
        footprint.first += (uintptr_t)(MIN(axis->stride, 0) * axis->steps);
        add_axis(&footprint.lattice, (struct axis){labs(axis->stride), axis->steps});
    }
    return footprint;
}

/* Each axis must step over all the finer ones, as in any slice or transpose of a dense array. */
static bool folds_on_itself(const struct lattice *lattice)
{
    ptrdiff_t finer = lattice->extent;
    for (const struct axis *axis = lattice->axes; axis < lattice->axes + lattice->count; axis++) {
        finer -= axis->stride * axis->steps;
        if (axis->stride <= finer)
            return true;
    }
    return false;
}

/* Joins each axis to the next finer one where their sums leave no gaps, and drops those of stride
 * 0. The search is then short for two parts of one array. */
static void join_axes(struct lattice *lattice)
{
    struct lattice joined = {0};
    struct axis finer = {0};
    for (int i = lattice->count - 1; i >= 0; i--) {
        struct axis axis = lattice->axes[i];
        if (finer.stride && axis.stride % finer.stride == 0 &&
            axis.stride / finer.stride <= finer.steps + 1) {
            finer.steps += axis.stride / finer.stride * axis.steps;
            continue;
        }
        if (finer.stride)
            add_axis(&joined, finer);
        finer = axis;
    }
    if (finer.stride)
        add_axis(&joined, finer);
    *lattice = joined;
}

/* Whether `sum`, from 0 to `extent`, is one of those of the axes from `axis` on. Also true once the
 * patience has run out. */
// NOLINTNEXTLINE(misc-no-recursion): once for each axis
static bool may_hold(const struct axis *axis, ptrdiff_t extent, ptrdiff_t sum, int *patience)
{
    if (extent == 0 || --*patience < 0)
        return true;
    ptrdiff_t finer = extent - axis->stride * axis->steps;
    for (ptrdiff_t step = MIN(sum / axis->stride, axis->steps);
         step >= 0 && sum - step * axis->stride <= finer; step--)
        if (may_hold(axis + 1, finer, sum - step * axis->stride, patience))
            return true;
    return false;
}

/* `a` begins no later than `b`, and ends no sooner than that begins. They meet where an offset from
 * the first byte of one and an offset from the last byte of the other add up to the distance. */
static bool may_share_a_byte(const struct footprint *a, const struct footprint *b)
{
    /* Enough to decide for any two images of interleaved rows. */
    int patience = 4 * MAX_IMAGE_SIDE;
    struct lattice both = a->lattice;
    for (int i = 0; i < b->lattice.count; i++)
        add_axis(&both, b->lattice.axes[i]);
    join_axes(&both);
    return may_hold(both.axes, both.extent, (ptrdiff_t)(b->first - a->first) + b->lattice.extent,
                    &patience);
}

static int by_address(const void *a, const void *b)
{
    uintptr_t one = ((const struct footprint *)a)->first,
              other = ((const struct footprint *)b)->first;
    return (one > other) - (one < other);
}

/* Sources may overlap, as the patches of one picture do by the thousand. */
static const struct footprint *next_to_compare(const struct footprint *with,
                                               const struct footprint *latest)
{
    return with->is_written ? latest + 1 : latest->next_written;
}

static bool check_footprints(struct footprint *all, size_t count, size_t *culprit,
                             struct gpufilter_error *error)
{
    qsort(all, count, sizeof *all, by_address);
    const struct footprint *written = all + count;
    for (size_t i = count; i-- > 0;) {
        all[i].next_written = written;
        written = all[i].is_written ? &all[i] : written;
    }
    for (const struct footprint *a = all; a < all + count; a++) {
        if (a->is_written && folds_on_itself(&a->lattice)) {
            *culprit = a->index;
            return FAIL(error, GPUFILTER_INVALID,
                        "the destination's strides make it overlap itself");
        }
        for (const struct footprint *b = next_to_compare(a, a);
             b < all + count && b->first - a->first <= (uintptr_t)a->lattice.extent;
             b = next_to_compare(a, b)) {
            if (may_share_a_byte(a, b)) {
                *culprit = b->is_written ? b->index : a->index;
                return FAIL(error, GPUFILTER_INVALID, "%s overlap; filter into other memory",
                            a->is_written == b->is_written ? "two destinations"
                                                           : "the source and the destination");
            }
        }
    }
    return true;
}

bool check_apart(const struct gpufilter_array *sources, const struct gpufilter_array *destinations,
                 const int *sample_sizes, size_t count, size_t *culprit,
                 struct gpufilter_error *error)
{
    struct footprint *all = calloc(MAX(count, 1), 2 * sizeof *all), *end = all;
    if (!all)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        if (destinations[i].items > 0)
            *end++ = footprint_of(&destinations[i], sample_sizes ? sample_sizes[i] : 1, i, true);
        if (sources[i].items > 0)
            *end++ = footprint_of(&sources[i], 1, i, false);
    }
    bool are_apart = check_footprints(all, end - all, culprit, error);
    free(all);
    return are_apart;
}
