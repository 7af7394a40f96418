#include "library/draws.h"

#include "base/hash.h"

#include <math.h>

enum purpose { FOR_ORDER, FOR_CROP, FOR_FLIP };

struct dice {
    uint64_t key, throws;
};

static struct dice dice_for(const struct gpufilter_loading *how, uint64_t epoch,
                            enum purpose purpose, size_t file)
{
    return (struct dice){hash_mix(hash_mix(hash_mix(hash_mix(0, how->seed), epoch), purpose), file),
                         0};
}

/* At least 0, and below 1. */
static double throw_fraction(struct dice *dice)
{
    return (double)(hash_mix(dice->key, dice->throws++) >> 11) * 0x1p-53;
}

static double throw_between(struct dice *dice, double low, double high)
{
    return low + (high - low) * throw_fraction(dice);
}

static size_t throw_below(struct dice *dice, size_t end)
{
    return hash_mix(dice->key, dice->throws++) % end;
}

static bool crops(const struct gpufilter_loading *how)
{
    return how->crop_scale[1] != 0 || how->crop_ratio[1] != 0;
}

static bool is_range(const double range[2])
{
    return range[0] >= 0 && range[0] <= range[1] && range[1] > 0 && isfinite(range[1]);
}

static int world_size(const struct gpufilter_loading *how)
{
    return MAX(how->world_size, 1);
}

bool draws_check(const struct gpufilter_loading *how, struct gpufilter_error *error)
{
    if (how->world_size < 0 || how->rank < 0 || how->rank >= world_size(how))
        return FAIL(error, GPUFILTER_INVALID,
                    "there is no rank %d in a world of size %d; they count from 0", how->rank,
                    how->world_size);
    if (crops(how) &&
        !(is_range(how->crop_scale) && is_range(how->crop_ratio) && how->crop_ratio[0] > 0))
        return FAIL(
            error, GPUFILTER_INVALID,
            "a random crop's scale and ratio are each two positive numbers, the lesser first");
    return (how->flip_chance >= 0 && how->flip_chance <= 1) ||
           FAIL(error, GPUFILTER_INVALID, "the chance of a flip must be from 0 to 1");
}

size_t draws_per_rank(const struct gpufilter_loading *how)
{
    return DIVIDE_UP(how->count, (size_t)world_size(how));
}

/* The ranks take turns, and begin the order again to come out even. */
void draw_order(const struct gpufilter_loading *how, uint64_t epoch, size_t *order)
{
    if (how->count == 0)
        return;
    struct dice dice = dice_for(how, epoch, FOR_ORDER, 0);
    for (size_t i = 0; i < how->count; i++) {
        size_t other = how->shuffles ? throw_below(&dice, i + 1) : i;
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
    size_t count = draws_per_rank(how), ranks = world_size(how);
    size_t last = order[((count - 1) * ranks + how->rank) % how->count];
    for (size_t i = 0; i < count - 1; i++)
        order[i] = order[i * ranks + how->rank];
    order[count - 1] = last;
}

/* The rule is that of torchvision's RandomResizedCrop. */
struct rectangle draw_crop(const struct gpufilter_loading *how, uint64_t epoch, size_t file,
                           int width, int height)
{
    enum { TRIES = 10 };
    struct rectangle crop = {0, 0, width, height};
    if (!crops(how))
        return crop;
    const double *scale = how->crop_scale, *ratio = how->crop_ratio;
    struct dice dice = dice_for(how, epoch, FOR_CROP, file);
    for (int i = 0; i < TRIES; i++) {
        double area = (double)width * height * throw_between(&dice, scale[0], scale[1]);
        double aspect = exp(throw_between(&dice, log(ratio[0]), log(ratio[1])));
        double across = rint(sqrt(area * aspect)), down = rint(sqrt(area / aspect));
        if (across >= 1 && across <= width && down >= 1 && down <= height) {
            crop = (struct rectangle){0, 0, (int)across, (int)down};
            crop.y = (int)throw_below(&dice, height - crop.height + 1);
            crop.x = (int)throw_below(&dice, width - crop.width + 1);
            return crop;
        }
    }
    if ((double)width / height < ratio[0])
        crop.height = MAX((int)rint(width / ratio[0]), 1);
    else if ((double)width / height > ratio[1])
        crop.width = MAX((int)rint(height * ratio[1]), 1);
    crop.x = (width - crop.width) / 2;
    crop.y = (height - crop.height) / 2;
    return crop;
}

bool draw_flip(const struct gpufilter_loading *how, uint64_t epoch, size_t file)
{
    struct dice dice = dice_for(how, epoch, FOR_FLIP, file);
    return throw_fraction(&dice) < how->flip_chance;
}
