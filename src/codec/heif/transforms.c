#include "codec/heif/transforms.h"

#include "codec/heif/boxes.h"

#include <math.h>
#include <string.h>

/* Real files have one or two of each kind. */
enum { MAX_TRANSFORMS = 64, APERTURE_BYTES = 32 };

struct search {
    struct heif_items items;
    uint8_t *file;
    int count;
    struct {
        uint32_t index;
        struct bytes box;
    } listed[MAX_TRANSFORMS];
    struct heif_transforms found;
    bool has_found;
};

static void list_transforms(struct search *search)
{
    struct bytes boxes = search->items.properties, box;
    for (uint32_t index = 1; search->count < MAX_TRANSFORMS && box_take(&boxes, &box); index++) {
        size_t size = box_contents(box).size;
        if (box_is(box, "clap") ? size >= APERTURE_BYTES
                                : (box_is(box, "irot") || box_is(box, "imir")) && size > 0) {
            search->listed[search->count].index = index;
            search->listed[search->count++].box = box;
        }
    }
}

static const struct bytes *linked_transform(const struct search *search, struct heif_link link)
{
    for (int i = 0; i < search->count; i++)
        if (search->listed[i].index == link.index)
            return &search->listed[i].box;
    return NULL;
}

/* Writers must crop before they turn. */
static void collect(void *context, struct heif_link link)
{
    static const int turning_tags[] = {1, 8, 3, 6}, mirroring_tags[] = {4, 2}; /* EXIF's */
    struct search *search = context;
    const struct bytes *box = linked_transform(search, link);
    if (!box || link.item != search->items.primary)
        return;
    search->has_found = true;
    const uint8_t *contents = box_contents(*box).data;
    if (box_is(*box, "clap"))
        search->found.aperture = contents;
    else
        search->found.turn = orientation_then(
            search->found.turn,
            orientation_from_exif(box_is(*box, "irot") ? turning_tags[*contents & 3]
                                                       : mirroring_tags[*contents & 1]));
}

static void unlink_transform(void *context, struct heif_link link)
{
    struct search *search = context;
    if (linked_transform(search, link))
        memset(search->file + (link.stored.data - search->file), 0, link.stored.size);
}

struct heif_transforms heif_take_transforms(uint8_t *file, size_t size)
{
    struct search search = {heif_items_of((struct bytes){file, size}), .file = file};
    list_transforms(&search);
    heif_visit_links(&search.items, collect, &search);
    if (search.has_found)
        heif_visit_links(&search.items, unlink_transform, &search);
    return search.found;
}

static double fraction_at(const uint8_t *data)
{
    uint32_t denominator = big_endian_get(data + 4, 4);
    return denominator ? (int32_t)big_endian_get(data, 4) / (double)denominator : NAN;
}

/* An aperture is a width, a height, and its centre's distances from the picture's. */
static struct interval aperture_along(const uint8_t *aperture, int axis, int whole)
{
    double length = round(fraction_at(aperture + 8 * axis));
    double first = floor(fraction_at(aperture + 16 + 8 * axis) + (whole - length) / 2);
    return length >= 1 && first >= 0 && first + length <= whole
               ? (struct interval){(int)first, (int)length}
               : (struct interval){0};
}

struct rectangle heif_shown_area(const struct heif_transforms *transforms, int width, int height)
{
    if (!transforms->aperture)
        return (struct rectangle){0, 0, width, height};
    struct interval x = aperture_along(transforms->aperture, 0, width);
    struct interval y = aperture_along(transforms->aperture, 1, height);
    return (struct rectangle){x.first, y.first, y.count ? x.count : 0, y.count};
}
