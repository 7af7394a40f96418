#include "codec/range.h"

/* Twelve bits in sixteen reach this level and no higher. */
enum { NEARLY_BLACK = 16 };

static void fill_levels(uint8_t *levels, unsigned last_value, double low, double high)
{
    for (unsigned value = 0; value <= last_value; value++)
        levels[value] = level_in_range(value, low, high);
}

bool sample_map_init(struct sample_map *map, struct sample_range asked, struct stored_range stored,
                     unsigned last_value, struct gpufilter_error *error)
{
    double low = 0, high = stored.highest, stated_high = stored.high > 0 ? stored.high : high;
    bool is_sound = stored.low < stated_high && stated_high <= high;
    if (asked.kind == RANGE_GIVEN)
        low = asked.low, high = asked.high;
    else if (asked.kind == RANGE_STATED && is_sound)
        low = stored.low, high = stated_high;
    map->is_full = low == 0 && high == stored.highest;
    map->is_guessed =
        asked.kind == RANGE_STATED && stored.highest > UINT8_MAX && !(is_sound && stored.high > 0);
    size_t count = (size_t)last_value + 1;
    if (!buffer_reserve(&map->memory, 2 * count, error))
        return false;
    uint8_t *full_levels = map->memory.data, *levels = full_levels + (map->is_full ? 0 : count);
    fill_levels(full_levels, last_value, 0, stored.highest);
    if (!map->is_full)
        fill_levels(levels, last_value, low, high);
    map->levels = levels;
    map->full_levels = full_levels;
    return true;
}

void sample_map_free(struct sample_map *map)
{
    buffer_free(&map->memory);
}

bool sample_map_is_in_doubt(const struct sample_map *map)
{
    return map->is_guessed && map->levels[map->greatest] <= NEARLY_BLACK;
}

bool sample_map_check(const struct sample_map *map, struct gpufilter_error *error)
{
    return !sample_map_is_in_doubt(map) || map->greatest == 0 ||
           FAIL_FOR(error, GPUFILTER_FAILED, GPUFILTER_CAUSE_NEEDS_RANGE,
                    "its deep samples reach only %u, so that next to nothing would show at 8 "
                    "bits, and it does not give their range",
                    map->greatest);
}

void sample_map_apply(const struct sample_map *map, const struct image *rows)
{
    const uint8_t *levels = map->levels;
    int step = layout_channels(rows->layout), colours = layout_colours(rows->layout);
    for (int y = 0; y < rows->height; y++) {
        uint8_t *pixel = image_row(rows, y), *end = pixel + image_row_bytes(rows);
        for (; pixel < end; pixel += step)
            for (int c = 0; c < colours; c++)
                pixel[c] = levels[pixel[c]];
    }
}
