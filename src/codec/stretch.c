#include "codec/adam7.h"
#include "codec/backend.h"

static size_t colour_samples(const struct picture *picture)
{
    return (size_t)picture->width * picture->height * layout_colours(picture->layout);
}

size_t stretch_bytes(const struct reader *reader)
{
    const struct picture *picture = &reader->picture;
    return (size_t)picture->width * picture->height * layout_channels(picture->layout) +
           (reader->map.levels ? colour_samples(picture) * sizeof(uint16_t) : 0);
}

static bool map_between(struct sample_map *map, unsigned least, unsigned greatest, unsigned highest,
                        struct gpufilter_error *error)
{
    return sample_map_init(map, range_between(least, greatest),
                           (struct stored_range){.highest = highest}, highest, error);
}

static bool stretch_levels(const struct image *whole, struct sample_map *map,
                           struct gpufilter_error *error)
{
    int channels = layout_channels(whole->layout), colours = layout_colours(whole->layout);
    unsigned least = UINT8_MAX, greatest = 0;
    const uint8_t *end = whole->pixels + image_bytes(*whole);
    for (const uint8_t *pixel = whole->pixels; pixel < end; pixel += channels) {
        for (int c = 0; c < colours; c++) {
            least = MIN(least, pixel[c]);
            greatest = MAX(greatest, pixel[c]);
        }
    }
    if (!map_between(map, least, greatest, UINT8_MAX, error))
        return false;
    sample_map_apply(map, whole);
    return true;
}

static bool stretch_record(const struct image *whole, struct sample_map *map,
                           const uint16_t *samples, size_t count, struct gpufilter_error *error)
{
    unsigned least = UINT16_MAX, greatest = 0;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, samples[i]);
        greatest = MAX(greatest, samples[i]);
    }
    if (least == greatest)
        return true;
    if (!map_between(map, least, greatest, greatest, error))
        return false;
    int channels = layout_channels(whole->layout), colours = layout_colours(whole->layout);
    for (const struct interlace_pass *pass = interlace_passes(map->is_interlaced); pass->across;
         pass++)
        for (int y = pass->y; y < whole->height; y += pass->down)
            for (int x = pass->x; x < whole->width; x += pass->across)
                for (int c = 0; c < colours; c++)
                    image_row(whole, y)[x * channels + c] = map->levels[*samples++];
    return true;
}

static bool read_whole(struct reader *reader, struct gpufilter_error *error)
{
    const struct picture *picture = &reader->picture;
    struct sample_map *map = &reader->map;
    struct image *whole = &reader->stretch.whole;
    *whole = (struct image){
        .width = picture->width, .height = picture->height, .layout = picture->layout};
    size_t count = colour_samples(picture);
    struct buffer record = {0};
    if (!image_place(whole, &reader->stretch.memory, error) ||
        (map->levels && !buffer_reserve(&record, count * sizeof(uint16_t), error)))
        return false;
    map->record = record.data;
    bool is_read = reader->methods->read(reader, whole, error);
    bool is_recorded = record.data && map->record != record.data;
    map->record = NULL;
    is_read = is_read && (is_recorded ? stretch_record(whole, map, record.data, count, error)
                                      : stretch_levels(whole, map, error));
    buffer_free(&record);
    return is_read;
}

bool stretch_read(struct reader *reader, const struct image *rows, struct gpufilter_error *error)
{
    struct stretcher *stretch = &reader->stretch;
    if (stretch->next_row == 0 && !read_whole(reader, error))
        return false;
    struct image held = image_rows(&stretch->whole, stretch->next_row, rows->height);
    image_copy(rows, &held);
    stretch->next_row += rows->height;
    return true;
}
