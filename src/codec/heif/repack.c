#include "codec/heif/repack.h"

#include "base/common.h"
#include "codec/heif/boxes.h"

#include <stdlib.h>
#include <string.h>

/* Each item takes several passes over the `meta`. Items' numbers are written in 16 bits, and EXIF
 * and XMP take two more. */
enum { MAX_ITEMS = 2048, MAX_BYTES_PASSED = 64 << 20, MAX_ID = UINT16_MAX - 2 };
enum { MAX_PROPERTIES = 4096, MAX_LINKS = 16 };

struct item {
    uint32_t id;
    struct heif_item_entry entry;
    size_t start, size; /* in the new file's `mdat` */
    int link_count;
    struct link {
        uint16_t index;
        bool is_essential;
    } links[MAX_LINKS];
};

struct repacking {
    struct heif_items source;
    size_t bytes_passed;
    bool is_possible;
    struct property {
        struct bytes box;
        int new_index; /* 0 if it is left out */
    } properties[MAX_PROPERTIES];
    int kept_properties;
    struct item items[MAX_ITEMS + 2]; /* the pictures, and then the metadata */
    int item_count, picture_count;
    const struct item *current;
    const char *reference_type;
    struct byte_list data;

    struct byte_list *packed;
    struct gpufilter_error *error;
    bool has_failed; /* for want of memory */
};

/* Choosing what passes */

static bool is_for_showing(struct bytes property)
{
    static const char *const types[] = {"av1C", "ispe", "pixi", "pasp", "colr", "auxC", "irot",
                                        "imir", "a1op", "lsel", "a1lx", "clli", "mdcv"};
    for (int i = 0; i < COUNT_OF(types); i++)
        if (box_is(property, types[i]))
            return true;
    return false;
}

/* With an aperture, the pixels that it hides would pass too. */
static void note_link(void *context, struct heif_link link)
{
    struct repacking *repacking = context;
    struct item *item = &repacking->items[repacking->picture_count];
    if (link.item != item->id || link.index == 0)
        return;
    if (link.index >= MAX_PROPERTIES || item->link_count == MAX_LINKS) {
        repacking->is_possible = false;
        return;
    }
    struct bytes property = repacking->properties[link.index].box;
    if (is_for_showing(property))
        item->links[item->link_count++] = (struct link){link.index, link.is_essential};
    else if (link.is_essential || box_is(property, "clap"))
        repacking->is_possible = false;
}

static bool is_alpha(const struct repacking *repacking, const struct item *item)
{
    for (int i = 0; i < item->link_count; i++) {
        struct bytes property = repacking->properties[item->links[i].index].box;
        if (box_is(property, "auxC") && bytes_contain(property, LITERAL_BYTES("auxiliary:alpha\0")))
            return true;
    }
    return false;
}

static bool is_kept(const struct repacking *repacking, uint32_t id)
{
    for (int i = 0; i < repacking->picture_count; i++)
        if (repacking->items[i].id == id)
            return true;
    return false;
}

static void append(struct repacking *repacking, struct byte_list *list, struct bytes bytes)
{
    repacking->has_failed =
        repacking->has_failed || !byte_list_append(list, bytes, repacking->error);
}

/* Items that share their data could make a file far larger than the source. */
static void take_data(struct repacking *repacking, struct item *item)
{
    struct heif_extents extents = heif_item_extents(&repacking->source, item->id);
    size_t most = MIN(repacking->source.file.size, INT32_MAX);
    item->start = repacking->data.size;
    while (extents.count > 0 && repacking->is_possible) {
        struct bytes extent = heif_take_extent(&extents);
        repacking->is_possible = extent.size > 0 && repacking->data.size + extent.size <= most;
        if (repacking->is_possible)
            append(repacking, &repacking->data, extent);
    }
    item->size = repacking->data.size - item->start;
    repacking->is_possible &= item->size > 0;
}

static void add_picture(struct repacking *repacking, uint32_t id, bool only_if_alpha)
{
    repacking->bytes_passed += repacking->source.meta.size;
    repacking->is_possible &= repacking->picture_count < MAX_ITEMS && id <= MAX_ID &&
                              repacking->bytes_passed <= MAX_BYTES_PASSED;
    if (!repacking->is_possible || is_kept(repacking, id))
        return;
    struct item *item = &repacking->items[repacking->picture_count];
    *item = (struct item){.id = id, .entry = heif_item_entry(&repacking->source, id)};
    heif_visit_links(&repacking->source, note_link, repacking);
    if (only_if_alpha && !is_alpha(repacking, item))
        return;
    repacking->is_possible &=
        strcmp(item->entry.type, "av01") == 0 || strcmp(item->entry.type, "grid") == 0;
    take_data(repacking, item);
    repacking->picture_count++;
}

static void follow(void *context, struct bytes box, uint32_t from, uint32_t to)
{
    struct repacking *repacking = context;
    if (from == repacking->current->id && box_is(box, "dimg"))
        add_picture(repacking, to, false);
    else if (to == repacking->current->id && box_is(box, "auxl"))
        add_picture(repacking, from, true);
}

static int compare_ids(const void *a, const void *b)
{
    return (int)((const struct item *)a)->id - (int)((const struct item *)b)->id;
}

static void choose_pictures(struct repacking *repacking)
{
    struct bytes boxes = repacking->source.properties, box;
    for (int index = 1; index < MAX_PROPERTIES && box_take(&boxes, &box); index++)
        repacking->properties[index].box = box;
    add_picture(repacking, repacking->source.primary, false);
    for (int i = 0; i < repacking->picture_count && repacking->is_possible; i++) {
        repacking->current = &repacking->items[i];
        heif_visit_references(&repacking->source, follow, repacking);
    }
    /* Links must be listed in that order. */
    qsort(repacking->items, repacking->picture_count, sizeof *repacking->items, compare_ids);
    for (int i = 0; i < repacking->picture_count; i++) {
        const struct item *item = &repacking->items[i];
        for (int n = 0; n < item->link_count; n++) {
            struct property *property = &repacking->properties[item->links[n].index];
            if (!property->new_index)
                property->new_index = ++repacking->kept_properties;
        }
    }
    repacking->item_count = repacking->picture_count;
}

static void add_metadata(struct repacking *repacking, struct heif_item_entry entry,
                         struct bytes prefix, struct bytes data)
{
    if (data.size == 0)
        return;
    uint32_t highest = repacking->items[repacking->item_count - 1].id;
    repacking->items[repacking->item_count++] = (struct item){
        highest + 1, entry, .start = repacking->data.size, .size = prefix.size + data.size};
    append(repacking, &repacking->data, prefix);
    append(repacking, &repacking->data, data);
}

/* Writing */

static void put(struct repacking *repacking, struct bytes bytes)
{
    append(repacking, repacking->packed, bytes);
}

static void put_number(struct repacking *repacking, size_t number, int size)
{
    uint8_t bytes[4];
    big_endian_set(bytes, size, number);
    put(repacking, (struct bytes){bytes, size});
}

static void set_number(struct repacking *repacking, size_t at, size_t number, int size)
{
    if (!repacking->has_failed)
        big_endian_set(repacking->packed->data + at, size, number);
}

/* Returns its place, for end_box(). */
static size_t begin_box(struct repacking *repacking, const char *type)
{
    size_t start = repacking->packed->size;
    put_number(repacking, 0, 4);
    put(repacking, text_bytes(type));
    return start;
}

static size_t begin_full_box(struct repacking *repacking, const char *type, int version, int flags)
{
    size_t start = begin_box(repacking, type);
    put_number(repacking, version, 1);
    put_number(repacking, flags, 3);
    return start;
}

static void end_box(struct repacking *repacking, size_t start)
{
    set_number(repacking, start, repacking->packed->size - start, 4);
}

static void put_locations(struct repacking *repacking, size_t data_start)
{
    enum { OFFSETS_AND_LENGTHS_OF_4_BYTES = 0x4400 };
    size_t box = begin_full_box(repacking, "iloc", 0, 0);
    put_number(repacking, OFFSETS_AND_LENGTHS_OF_4_BYTES, 2);
    put_number(repacking, repacking->item_count, 2);
    for (int i = 0; i < repacking->item_count; i++) {
        const struct item *item = &repacking->items[i];
        put_number(repacking, item->id, 2);
        put_number(repacking, 1, 4); /* in this file, as one extent */
        put_number(repacking, data_start + item->start, 4);
        put_number(repacking, item->size, 4);
    }
    end_box(repacking, box);
}

static void put_entries(struct repacking *repacking)
{
    size_t box = begin_full_box(repacking, "iinf", 0, 0);
    put_number(repacking, repacking->item_count, 2);
    for (int i = 0; i < repacking->item_count; i++) {
        const struct item *item = &repacking->items[i];
        size_t entry = begin_full_box(repacking, "infe", 2, item->entry.is_hidden);
        put_number(repacking, item->id, 2);
        put_number(repacking, 0, 2); /* not protected */
        put(repacking, text_bytes(item->entry.type));
        put(repacking, LITERAL_BYTES("\0")); /* no name */
        if (strcmp(item->entry.type, "mime") == 0)
            put(repacking, LITERAL_BYTES(HEIF_XMP_TYPE "\0"));
        end_box(repacking, entry);
    }
    end_box(repacking, box);
}

static void put_target(void *context, struct bytes box, uint32_t from, uint32_t to)
{
    struct repacking *repacking = context;
    if (from == repacking->current->id && box_is(box, repacking->reference_type) &&
        is_kept(repacking, to))
        put_number(repacking, to, 2);
}

/* Those of one type from one item, if it has any. */
static void put_references_from(struct repacking *repacking, int index, const char *type)
{
    repacking->current = &repacking->items[index];
    repacking->reference_type = type;
    size_t box = begin_box(repacking, type);
    put_number(repacking, repacking->current->id, 2);
    put_number(repacking, 0, 2);
    size_t first = repacking->packed->size;
    if (index < repacking->picture_count)
        heif_visit_references(&repacking->source, put_target, repacking);
    else
        put_number(repacking, repacking->source.primary, 2);
    size_t count = (repacking->packed->size - first) / 2;
    repacking->is_possible &= count <= UINT16_MAX;
    set_number(repacking, first - 2, count, 2);
    end_box(repacking, box);
    if (count == 0)
        repacking->packed->size = box;
}

static void put_references(struct repacking *repacking)
{
    static const char *const among_pictures[] = {"dimg", "auxl", "prem"};
    if (repacking->item_count == 1)
        return;
    size_t box = begin_full_box(repacking, "iref", 0, 0);
    for (int i = 0; i < repacking->picture_count; i++)
        for (int type = 0; type < COUNT_OF(among_pictures); type++)
            put_references_from(repacking, i, among_pictures[type]);
    for (int i = repacking->picture_count; i < repacking->item_count; i++)
        put_references_from(repacking, i, "cdsc");
    end_box(repacking, box);
}

/* In the order of their new indices, which is that of their first links. */
static void put_properties(struct repacking *repacking)
{
    size_t box = begin_box(repacking, "ipco");
    for (int i = 0, written = 0; i < repacking->picture_count; i++) {
        const struct item *item = &repacking->items[i];
        for (int n = 0; n < item->link_count; n++) {
            const struct property *property = &repacking->properties[item->links[n].index];
            if (property->new_index <= written)
                continue;
            size_t start = repacking->packed->size;
            put(repacking, (struct bytes){property->box.data, BOX_HEADER_BYTES});
            put(repacking, box_contents(property->box));
            end_box(repacking, start);
            written++;
        }
    }
    end_box(repacking, box);
}

static void put_links(struct repacking *repacking)
{
    int size = repacking->kept_properties <= INT8_MAX ? 1 : 2;
    size_t box = begin_full_box(repacking, "ipma", 0, size - 1);
    put_number(repacking, repacking->picture_count, 4);
    for (int i = 0; i < repacking->picture_count; i++) {
        const struct item *item = &repacking->items[i];
        put_number(repacking, item->id, 2);
        put_number(repacking, item->link_count, 1);
        for (const struct link *link = item->links; link < item->links + item->link_count; link++)
            put_number(repacking,
                       repacking->properties[link->index].new_index | link->is_essential
                                                                          << (8 * size - 1),
                       size);
    }
    end_box(repacking, box);
}

/* All that comes before the items' data, which begins at `data_start`. */
static void put_header(struct repacking *repacking, size_t data_start)
{
    size_t box = begin_box(repacking, "ftyp");
    put(repacking, LITERAL_BYTES("avif\0\0\0\0avifmif1miaf"));
    end_box(repacking, box);
    size_t meta = begin_full_box(repacking, "meta", 0, 0);
    box = begin_full_box(repacking, "hdlr", 0, 0);
    put(repacking, LITERAL_BYTES("\0\0\0\0pict\0\0\0\0\0\0\0\0\0\0\0\0\0"));
    end_box(repacking, box);
    box = begin_full_box(repacking, "pitm", 0, 0);
    put_number(repacking, repacking->source.primary, 2);
    end_box(repacking, box);
    put_locations(repacking, data_start);
    put_entries(repacking);
    put_references(repacking);
    box = begin_box(repacking, "iprp");
    put_properties(repacking);
    put_links(repacking);
    end_box(repacking, box);
    end_box(repacking, meta);
    put_number(repacking, BOX_HEADER_BYTES + repacking->data.size, 4);
    put(repacking, LITERAL_BYTES("mdat"));
}

bool avif_repack(struct byte_list *packed, struct bytes file, struct bytes exif, struct bytes xmp,
                 struct gpufilter_error *error)
{
    struct repacking *repacking = calloc(1, sizeof *repacking);
    if (!repacking)
        return FAIL_NO_MEMORY(error);
    repacking->source = heif_items_of(file);
    repacking->is_possible = true;
    repacking->packed = packed;
    repacking->error = error;
    choose_pictures(repacking);
    if (repacking->is_possible) {
        add_metadata(repacking, (struct heif_item_entry){"Exif", true}, LITERAL_BYTES("\0\0\0\0"),
                     exif);
        add_metadata(repacking, (struct heif_item_entry){"mime", true}, LITERAL_BYTES(""), xmp);
        put_header(repacking, 0); /* for its size */
        size_t data_start = packed->size;
        packed->size = 0;
        put_header(repacking, data_start);
        put(repacking, byte_list_view(&repacking->data));
    }
    if (!repacking->is_possible)
        packed->size = 0;
    bool ok = !repacking->has_failed;
    free(repacking->data.data);
    free(repacking);
    return ok;
}
