#include "codec/metadata.h"

#include "codec/metadata/kinds.h"
#include "codec/metadata/reframing.h"
#include "codec/metadata/xml.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What an item counts for against the limit, so that a flood of empty ones is refused too. */
static size_t footprint(size_t size)
{
    return sizeof(struct metadata_item) + size;
}

static size_t copy_whole(struct bytes bytes, uint8_t *copy, bool *drops_private_data)
{
    (void)drops_private_data;
    memcpy(copy, bytes.data, bytes.size);
    return bytes.size;
}

static size_t clean_xmp(struct bytes xmp, uint8_t *clean, bool *drops_private_data)
{
    size_t size = xmp_clean(xmp, clean);
    *drops_private_data |= size == 0;
    return size;
}

static size_t clean_iptc(struct bytes iptc, uint8_t *clean, bool *drops_private_data)
{
    (void)drops_private_data;
    return iptc_clean(iptc, clean);
}

static const struct {
    size_t (*clean)(struct bytes bytes, uint8_t *clean, bool *drops_private_data);
    size_t slack;
    bool repeats;
} kinds[] = {
    [METADATA_ICC] = {.clean = copy_whole},
    [METADATA_PNG_COLOUR] = {.clean = copy_whole, .repeats = true},
    [METADATA_EXIF] = {.clean = exif_clean, .slack = EXIF_SLACK},
    [METADATA_XMP] = {.clean = clean_xmp},
    [METADATA_IPTC] = {.clean = clean_iptc},
    [METADATA_PATHS] = {.clean = paths_clean},
    [METADATA_TEXT] = {.clean = copy_whole, .repeats = true},
    [METADATA_GEOTIFF] = {.clean = copy_whole},
};

/* The array doubles whenever the count is a power of two. */
static bool make_room(struct metadata *metadata, struct gpufilter_error *error)
{
    int count = metadata->count;
    if (count & (count - 1))
        return true;
    struct metadata_item *items = realloc(metadata->items, MAX(2 * count, 1) * sizeof *items);
    if (!items)
        return FAIL_NO_MEMORY(error);
    metadata->items = items;
    return true;
}

bool metadata_add(struct metadata *metadata, enum metadata_kind kind, const char *name,
                  const void *data, size_t size, struct gpufilter_error *error)
{
    if (size > MAX_METADATA_BYTES || metadata->total_size + footprint(size) > MAX_METADATA_BYTES)
        return FAIL_TOO_MUCH_METADATA(error);
    if (!kinds[kind].repeats && (size == 0 || metadata->kinds_held & 1U << kind))
        return true;
    if (!make_room(metadata, error))
        return false;
    struct metadata_item item = {.kind = kind,
                                 .data = calloc(1, size + CLEANING_SLACK + kinds[kind].slack)};
    if (!item.data)
        return FAIL_NO_MEMORY(error);
    item.size = size ? kinds[kind].clean((struct bytes){data, size}, item.data,
                                         &metadata->drops_private_data)
                     : 0;
    if (item.size == 0 && !kinds[kind].repeats) {
        free(item.data);
        return true;
    }
    snprintf(item.name, sizeof item.name, "%s", name ? name : "");
    if (kind == METADATA_EXIF)
        metadata->orientation = exif_orientation(metadata_item_bytes(&item));
    metadata->items[metadata->count++] = item;
    metadata->total_size += footprint(item.size);
    metadata->kinds_held |= 1U << kind;
    return true;
}

bool metadata_merge(struct metadata *metadata, const struct metadata *other,
                    struct gpufilter_error *error)
{
    if (other && other->resolution_unit != RESOLUTION_NONE) {
        metadata->resolution_unit = other->resolution_unit;
        metadata->resolution_x = other->resolution_x;
        metadata->resolution_y = other->resolution_y;
        metadata->is_metric = other->is_metric;
        metadata->is_for_paper = other->is_for_paper;
    }
    for (int i = 0; other && i < other->count; i++) {
        const struct metadata_item *item = &other->items[i];
        if (!metadata_add(metadata, item->kind, item->name, item->data, item->size, error))
            return false;
    }
    return true;
}

const struct metadata_item *metadata_find(const struct metadata *metadata, enum metadata_kind kind)
{
    for (int i = 0; i < metadata->count; i++)
        if (metadata->items[i].kind == kind)
            return &metadata->items[i];
    return NULL;
}

struct bytes metadata_bytes(const struct metadata *metadata, enum metadata_kind kind)
{
    const struct metadata_item *item = metadata_find(metadata, kind);
    return item ? metadata_item_bytes(item) : (struct bytes){0};
}

int metadata_xmp_orientation(const struct metadata *metadata)
{
    static const char name[] = "tiff:Orientation";
    const struct metadata_item *xmp = metadata_find(metadata, METADATA_XMP);
    if (!xmp)
        return 0;
    struct bytes rest = metadata_item_bytes(xmp);
    for (const uint8_t *found; (found = memmem(rest.data, rest.size, name, strlen(name)));) {
        rest = bytes_after(rest, found - rest.data + strlen(name));
        struct bytes value = xml_skip_space(rest);
        if (bytes_take_prefix(&value, LITERAL_BYTES("=")))
            value = bytes_after(xml_skip_space(value), 1); /* and its quote */
        else if (!bytes_take_prefix(&value, LITERAL_BYTES(">")))
            continue;
        value = xml_skip_space(value);
        if (value.size > 0 && value.data[0] >= '1' && value.data[0] <= '8')
            return value.data[0] - '0';
    }
    return 0;
}

static bool keyword_begins(const char *keyword, const char *prefix)
{
    return strncasecmp(keyword, prefix, strlen(prefix)) == 0;
}

bool metadata_is_bookkeeping(const struct metadata *metadata, const struct metadata_item *text)
{
    static const char *const prefixes[] = {"date:", "icc:", "jpeg:", "JPEG-", "png:"};
    for (int i = 0; i < COUNT_OF(prefixes); i++)
        if (keyword_begins(text->name, prefixes[i]))
            return true;
    return keyword_begins(text->name, "exif:") && (metadata->kinds_held & 1U << METADATA_EXIF);
}

void metadata_take_exif_resolution(struct metadata *metadata)
{
    if (exif_resolution(metadata_bytes(metadata, METADATA_EXIF), &metadata->resolution_x,
                        &metadata->resolution_y))
        metadata->resolution_unit = RESOLUTION_PER_METRE;
}

void metadata_roundable_resolution(const struct metadata *metadata, double *x, double *y)
{
    enum { LARGER_TERM = 60000 }; /* which JFIF can hold, and small numbers divide */
    *x = metadata->resolution_x, *y = metadata->resolution_y;
    if (metadata->resolution_unit != RESOLUTION_ASPECT || (*x == round(*x) && *y == round(*y)))
        return;
    double scale = (*x == *y ? 1 : LARGER_TERM) / fmax(*x, *y);
    *x *= scale, *y *= scale;
}

double metadata_pixel_aspect(const struct metadata *metadata)
{
    static const double least_ratio = 1.002, greatest_ratio = 100; /* else rounding, or nonsense */
    double x = metadata->resolution_x, y = metadata->resolution_y;
    if (!metadata->is_for_paper || metadata->resolution_unit == RESOLUTION_NONE)
        return 0;
    double ratio = fmax(x, y) / fmin(x, y);
    return ratio >= least_ratio && ratio <= greatest_ratio ? y / x : 0;
}

/* `unwanted` has a bit for each kind. */
static void remove_kinds(struct metadata *metadata, unsigned unwanted)
{
    int kept = 0;
    for (int i = 0; i < metadata->count; i++) {
        struct metadata_item item = metadata->items[i];
        if (unwanted & 1U << item.kind) {
            metadata->total_size -= footprint(item.size);
            free(item.data);
        } else {
            metadata->items[kept++] = item;
        }
    }
    metadata->count = kept;
    metadata->kinds_held &= ~unwanted;
}

void metadata_change_layout(struct metadata *metadata, enum gpufilter_layout from,
                            enum gpufilter_layout to)
{
    if (layout_colours(from) != layout_colours(to))
        remove_kinds(metadata, 1U << METADATA_ICC);
}

bool metadata_set_profile(struct metadata *metadata, struct bytes profile,
                          struct gpufilter_error *error)
{
    remove_kinds(metadata, 1U << METADATA_ICC);
    return metadata_add(metadata, METADATA_ICC, NULL, profile.data, profile.size, error);
}

bool metadata_mark_srgb(struct metadata *metadata, struct gpufilter_error *error)
{
    static const struct reframing recolouring = {
        .x = {1, 1, 0, 1}, .y = {1, 1, 0, 1}, .only_recolours = true};
    remove_kinds(metadata, 1U << METADATA_ICC | 1U << METADATA_PNG_COLOUR);
    return metadata_reframe(metadata, &recolouring, &(struct warnings){0}, error);
}

/* Leaves an item that is to be dropped without data. */
static bool reframe_item(struct metadata_item *item, const struct reframing *reframing,
                         const struct warnings *warnings, struct gpufilter_error *error)
{
    struct byte_list changed = {0};
    bool ok = true, is_kept = true;
    if (item->kind == METADATA_EXIF) {
        exif_reframe(item->data, item->size, reframing);
    } else if (item->kind == METADATA_XMP) {
        ok = xmp_reframe(metadata_item_bytes(item), reframing, &changed, warnings, error);
        is_kept = changed.size > 0;
    } else if (item->kind == METADATA_TEXT) {
        ok = text_reframe(item, reframing, &changed, &is_kept, error);
    } else if (item->kind == METADATA_PATHS && !paths_reframe(item->data, item->size, reframing)) {
        warnings_add(warnings, "Photoshop's paths are dropped, since they reach too far beyond the "
                               "cropped picture");
        is_kept = false;
    } else if (item->kind == METADATA_GEOTIFF) {
        is_kept = !reframing_moves(reframing) && reframing->x.size == reframing->x.source_size &&
                  reframing->y.size == reframing->y.source_size;
    }
    if (!is_kept) {
        free(changed.data);
        changed = (struct byte_list){0};
    }
    if (changed.data || !is_kept) {
        free(item->data);
        item->data = changed.data;
        item->size = changed.size;
    }
    return ok;
}

bool metadata_reframe(struct metadata *metadata, const struct reframing *reframing,
                      const struct warnings *warnings, struct gpufilter_error *error)
{
    if (reframing->is_upright)
        metadata->orientation = MIN(metadata->orientation, 1);
    if (reframing->turn.transposed) {
        double x = metadata->resolution_x;
        metadata->resolution_x = metadata->resolution_y;
        metadata->resolution_y = x;
    }
    if (reframing->pixel_aspect > 0) {
        double finer = fmax(metadata->resolution_x, metadata->resolution_y);
        metadata->resolution_x = finer / fmax(reframing->pixel_aspect, 1);
        metadata->resolution_y = finer * fmin(reframing->pixel_aspect, 1);
    }
    bool ok = true;
    int kept = 0;
    metadata->kinds_held = 0;
    for (int i = 0; i < metadata->count; i++) {
        struct metadata_item item = metadata->items[i];
        metadata->total_size -= footprint(item.size);
        ok = ok && reframe_item(&item, reframing, warnings, error);
        if (item.data) {
            metadata->items[kept++] = item;
            metadata->total_size += footprint(item.size);
            metadata->kinds_held |= 1U << item.kind;
        }
    }
    metadata->count = kept;
    return ok;
}

void metadata_free(struct metadata *metadata)
{
    remove_kinds(metadata, ~0U);
    free(metadata->items);
    *metadata = (struct metadata){0};
}
