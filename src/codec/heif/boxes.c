#include "codec/heif/boxes.h"

#include <math.h>

/* Some boxes' contents begin with a version and flags. */
enum { VERSION_BYTES = 4, APERTURE_BYTES = 32 };

bool box_is(struct bytes box, const char *type)
{
    return bytes_begin_with(bytes_after(box, 4), text_bytes(type));
}

size_t box_size(struct bytes box)
{
    if (box.size < BOX_HEADER_BYTES)
        return 0;
    for (int i = 4; i < BOX_HEADER_BYTES; i++)
        if (box.data[i] < ' ' || box.data[i] > '~')
            return 0;
    uint64_t size = big_endian_get(box.data, 4);
    if (size == 1 && box.size >= LONG_BOX_HEADER_BYTES)
        size = (uint64_t)big_endian_get(box.data + 8, 4) << 32 | big_endian_get(box.data + 12, 4);
    return size == 0 ? SIZE_MAX : size < BOX_HEADER_BYTES ? 0 : MIN(size, SIZE_MAX / 2);
}

static bool take_box(struct bytes *boxes, struct bytes *box)
{
    *box = (struct bytes){boxes->data, MIN(box_size(*boxes), boxes->size)};
    *boxes = bytes_after(*boxes, box->size);
    return box->size > 0;
}

static struct bytes contents_of(struct bytes box)
{
    return bytes_after(box,
                       big_endian_get(box.data, 4) == 1 ? LONG_BOX_HEADER_BYTES : BOX_HEADER_BYTES);
}

/* The contents of the first of a type; empty if there is none. */
static struct bytes find_box(struct bytes boxes, const char *type)
{
    for (struct bytes box; take_box(&boxes, &box);)
        if (box_is(box, type))
            return contents_of(box);
    return bytes_after(boxes, boxes.size);
}

/* 0 past the end. */
static uint32_t take_number(struct bytes *bytes, int size)
{
    uint32_t number = bytes->size >= (size_t)size ? big_endian_get(bytes->data, size) : 0;
    *bytes = bytes_after(*bytes, size);
    return number;
}

/* The properties that crop or turn, by their index. Real files have one or two of each kind. */
enum { MAX_TRANSFORMS = 64 };
struct transforms {
    int count;
    struct {
        uint32_t index;
        struct bytes box;
    } all[MAX_TRANSFORMS];
};

/* Returns whether all of the file's pictures are monochrome. A grid does not say so itself. */
static bool survey_properties(struct bytes boxes, struct transforms *transforms)
{
    enum { AV1_FLAGS_AT = 2, AV1_MONOCHROME = 0x10, HEVC_CHROMA_AT = 16 };
    int pictures = 0, monochrome = 0;
    struct bytes box;
    for (uint32_t index = 1; take_box(&boxes, &box); index++) {
        struct bytes contents = contents_of(box);
        bool transforms_picture =
            box_is(box, "clap") ? contents.size >= APERTURE_BYTES
                                : (box_is(box, "irot") || box_is(box, "imir")) && contents.size > 0;
        if (transforms_picture && transforms->count < MAX_TRANSFORMS) {
            transforms->all[transforms->count].index = index;
            transforms->all[transforms->count++].box = box;
        } else if (box_is(box, "av1C") && contents.size > AV1_FLAGS_AT) {
            pictures++;
            monochrome += (contents.data[AV1_FLAGS_AT] & AV1_MONOCHROME) != 0;
        } else if (box_is(box, "hvcC") && contents.size > HEVC_CHROMA_AT) {
            pictures++;
            monochrome += (contents.data[HEVC_CHROMA_AT] & 3) == 0;
        }
    }
    return pictures > 0 && monochrome == pictures;
}

/* Writers must crop before they turn. */
static void add_transform(struct heif_properties *properties, struct bytes box)
{
    static const int turning_tags[] = {1, 8, 3, 6}, mirroring_tags[] = {4, 2}; /* EXIF's */
    const uint8_t *contents = contents_of(box).data;
    if (box_is(box, "clap"))
        properties->aperture = contents;
    else
        properties->turn = orientation_then(
            properties->turn,
            orientation_from_exif(box_is(box, "irot") ? turning_tags[*contents & 3]
                                                      : mirroring_tags[*contents & 1]));
}

/* Goes through an `ipma`, whose index 0 links to nothing. With a `file` it unlinks all transforms,
 * and without one it collects those of the item. Returns how many it met. */
static int visit_links(struct bytes links, const struct transforms *transforms, uint32_t item,
                       struct heif_properties *properties, uint8_t *file)
{
    uint32_t version = take_number(&links, VERSION_BYTES);
    int id_bytes = version >> 24 ? 4 : 2, index_bytes = 1 + (int)(version & 1), met = 0;
    for (uint32_t items = take_number(&links, 4); items > 0 && links.size > 0; items--) {
        bool is_wanted = take_number(&links, id_bytes) == item || file;
        for (uint32_t count = take_number(&links, 1); count > 0; count--) {
            const uint8_t *link = links.data;
            uint32_t index = take_number(&links, index_bytes) & ((1U << (8 * index_bytes - 1)) - 1);
            for (int i = 0; is_wanted && i < transforms->count; i++) {
                if (transforms->all[i].index != index)
                    continue;
                met++;
                if (file)
                    big_endian_set(file + (link - file), index_bytes, 0);
                else
                    add_transform(properties, transforms->all[i].box);
            }
        }
    }
    return met;
}

struct heif_properties heif_take_properties(uint8_t *file, size_t size)
{
    struct bytes meta = bytes_after(find_box((struct bytes){file, size}, "meta"), VERSION_BYTES);
    struct bytes primary = find_box(meta, "pitm"), all = find_box(meta, "iprp");
    int id_bytes = take_number(&primary, VERSION_BYTES) >> 24 ? 4 : 2;
    uint32_t item = take_number(&primary, id_bytes);
    struct transforms transforms = {0};
    struct heif_properties properties = {.is_monochrome =
                                             survey_properties(find_box(all, "ipco"), &transforms)};
    int met = 0;
    for (struct bytes rest = all, box; take_box(&rest, &box);)
        if (box_is(box, "ipma"))
            met += visit_links(contents_of(box), &transforms, item, &properties, NULL);
    for (struct bytes rest = all, box; met > 0 && take_box(&rest, &box);)
        if (box_is(box, "ipma"))
            visit_links(contents_of(box), &transforms, item, NULL, file);
    return properties;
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

struct rectangle heif_shown_area(const struct heif_properties *properties, int width, int height)
{
    if (!properties->aperture)
        return (struct rectangle){0, 0, width, height};
    struct interval x = aperture_along(properties->aperture, 0, width);
    struct interval y = aperture_along(properties->aperture, 1, height);
    return (struct rectangle){x.first, y.first, y.count ? x.count : 0, y.count};
}
