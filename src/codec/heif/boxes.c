#include "codec/heif/boxes.h"

#include "base/common.h"

#include <string.h>

/* Some boxes' contents begin with a version, in one byte, and flags. */
enum { VERSION_BYTES = 4, VERSION_SHIFT = 24 };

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

bool box_take(struct bytes *boxes, struct bytes *box)
{
    *box = (struct bytes){boxes->data, MIN(box_size(*boxes), boxes->size)};
    *boxes = bytes_after(*boxes, box->size);
    return box->size > 0;
}

struct bytes box_contents(struct bytes box)
{
    return bytes_after(box,
                       big_endian_get(box.data, 4) == 1 ? LONG_BOX_HEADER_BYTES : BOX_HEADER_BYTES);
}

struct bytes box_find(struct bytes boxes, const char *type)
{
    for (struct bytes box; box_take(&boxes, &box);)
        if (box_is(box, type))
            return box_contents(box);
    return bytes_after(boxes, boxes.size);
}

/* Of 0 to 8 bytes; 0 past the end. */
static uint64_t take_number(struct bytes *bytes, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; size <= bytes->size && i < size; i++)
        number = number << 8 | bytes->data[i];
    *bytes = bytes_after(*bytes, size);
    return number;
}

static int take_version(struct bytes *contents)
{
    return (int)(take_number(contents, VERSION_BYTES) >> VERSION_SHIFT);
}

struct heif_items heif_items_of(struct bytes file)
{
    struct bytes meta = bytes_after(box_find(file, "meta"), VERSION_BYTES);
    struct bytes primary = box_find(meta, "pitm");
    int id_bytes = take_version(&primary) ? 4 : 2;
    return (struct heif_items){file, meta, box_find(box_find(meta, "iprp"), "ipco"),
                               take_number(&primary, id_bytes)};
}

struct heif_item_entry heif_item_entry(const struct heif_items *items, uint32_t item)
{
    enum { HIDDEN = 1, TYPE_BYTES = 4 };
    struct heif_item_entry entry = {0};
    struct bytes boxes = box_find(items->meta, "iinf");
    size_t count_bytes = take_version(&boxes) ? 4 : 2;
    boxes = bytes_after(boxes, count_bytes);
    for (struct bytes box; box_take(&boxes, &box);) {
        struct bytes rest = box_contents(box);
        uint64_t flags = take_number(&rest, VERSION_BYTES), version = flags >> VERSION_SHIFT;
        if (version >= 2 && take_number(&rest, version > 2 ? 4 : 2) == item &&
            take_number(&rest, 2) == 0 && rest.size >= TYPE_BYTES) {
            memcpy(entry.type, rest.data, TYPE_BYTES);
            entry.is_hidden = flags & HIDDEN;
        }
    }
    return entry;
}

struct heif_extents heif_item_extents(const struct heif_items *items, uint32_t item)
{
    enum { IN_FILE, IN_IDAT };
    struct bytes rest = box_find(items->meta, "iloc");
    int version = take_version(&rest), id_bytes = version < 2 ? 2 : 4;
    size_t sizes = take_number(&rest, 2), base_bytes = sizes >> 4 & 15;
    struct heif_extents extents = {.index_bytes = version ? sizes & 15 : 0,
                                   .offset_bytes = sizes >> 12,
                                   .length_bytes = sizes >> 8 & 15};
    size_t record_bytes = extents.index_bytes + extents.offset_bytes + extents.length_bytes;
    for (uint64_t left = take_number(&rest, id_bytes); left > 0 && rest.size > 0; left--) {
        bool is_wanted = take_number(&rest, id_bytes) == item;
        uint64_t method = take_number(&rest, version ? 2 : 0) & 15;
        bool is_here = take_number(&rest, 2) == 0 && method <= IN_IDAT;
        extents.base = take_number(&rest, base_bytes);
        size_t count = take_number(&rest, 2);
        if (is_wanted && is_here && count > 0) {
            extents.count = (int)count;
            extents.records = rest;
            extents.within = method == IN_FILE ? items->file : box_find(items->meta, "idat");
            break;
        }
        rest = bytes_after(rest, count * record_bytes);
    }
    return extents;
}

/* From where the first begins. */
static struct bytes take_extent_start(struct heif_extents *extents)
{
    take_number(&extents->records, extents->index_bytes);
    uint64_t at = extents->base + take_number(&extents->records, extents->offset_bytes);
    return bytes_after(extents->within, MIN(at, extents->within.size));
}

/* A length of 0 means all the rest. */
struct bytes heif_take_extent(struct heif_extents *extents)
{
    struct bytes data = take_extent_start(extents);
    uint64_t length = take_number(&extents->records, extents->length_bytes);
    extents->count--;
    return (struct bytes){data.data, length > data.size ? 0 : length ? length : data.size};
}

struct bytes heif_item_data(const struct heif_items *items, uint32_t item)
{
    struct heif_extents extents = heif_item_extents(items, item);
    return extents.count ? take_extent_start(&extents) : bytes_after(items->file, items->file.size);
}

void heif_visit_links(const struct heif_items *items,
                      void (*visit)(void *context, struct heif_link link), void *context)
{
    for (struct bytes boxes = box_find(items->meta, "iprp"), box; box_take(&boxes, &box);) {
        if (!box_is(box, "ipma"))
            continue;
        struct bytes rest = box_contents(box);
        uint64_t version = take_number(&rest, VERSION_BYTES);
        size_t id_bytes = version >> VERSION_SHIFT ? 4 : 2, size = 1 + (version & 1);
        for (uint64_t left = take_number(&rest, 4); left > 0 && rest.size > 0; left--) {
            struct heif_link link = {.item = take_number(&rest, id_bytes)};
            for (uint64_t count = take_number(&rest, 1); count > 0 && rest.size >= size; count--) {
                link.stored = (struct bytes){rest.data, size};
                link.is_essential = *rest.data & 0x80;
                link.index = take_number(&rest, size) & ((1U << (8 * size - 1)) - 1);
                visit(context, link);
            }
        }
    }
}

void heif_visit_references(const struct heif_items *items,
                           void (*visit)(void *context, struct bytes box, uint32_t from,
                                         uint32_t to),
                           void *context)
{
    struct bytes boxes = box_find(items->meta, "iref");
    size_t id_bytes = take_version(&boxes) ? 4 : 2;
    for (struct bytes box; box_take(&boxes, &box);) {
        struct bytes rest = box_contents(box);
        uint32_t from = take_number(&rest, id_bytes);
        for (uint64_t left = take_number(&rest, 2); left > 0 && rest.size >= id_bytes; left--)
            visit(context, box, from, take_number(&rest, id_bytes));
    }
}
