/* The boxes of which a HEIF is made. Damage is left for libheif to find. */
#ifndef CODEC_HEIF_BOXES_H
#define CODEC_HEIF_BOXES_H

#include "codec/bytes.h"

/* A box is its size, its type, a size of 64 bits if the first is 1, and its contents. */
enum { BOX_HEADER_BYTES = 8, LONG_BOX_HEADER_BYTES = 16 };

/* These take a box's first bytes. The size is 0 if it is no box, and SIZE_MAX if it reaches to the
 * end of the file. */
bool box_is(struct bytes box, const char *type);
size_t box_size(struct bytes box);

/* Removes the first of `boxes`, which may be cut short. False if there is none. */
bool box_take(struct bytes *boxes, struct bytes *box);
struct bytes box_contents(struct bytes box);

/* The contents of the first of a type; empty if there is none. */
struct bytes box_find(struct bytes boxes, const char *type);

/* The parts of a file's `meta` that describe its items: pictures, tiles and metadata. */
struct heif_items {
    struct bytes file, meta;
    struct bytes properties; /* boxes, whose indices count from 1 */
    uint32_t primary;
};

struct heif_items heif_items_of(struct bytes file);

/* The content type of an item of type "mime" that holds XMP. */
#define HEIF_XMP_TYPE "application/rdf+xml"

struct heif_item_entry {
    char type[5]; /* empty if there is no such item, or it is protected */
    bool is_hidden;
};

struct heif_item_entry heif_item_entry(const struct heif_items *items, uint32_t item);

/* The pieces of an item's data. It has none if that is not in the file. */
struct heif_extents {
    int count;
    struct bytes records, within;
    uint64_t base;
    size_t index_bytes, offset_bytes, length_bytes;
};

struct heif_extents heif_item_extents(const struct heif_items *items, uint32_t item);

/* Removes the first. It is empty if it does not lie in the file. */
struct bytes heif_take_extent(struct heif_extents *extents);

/* From where an item's data begins; empty if that is not in the file. */
struct bytes heif_item_data(const struct heif_items *items, uint32_t item);

/* From an item to a property. Index 0 links to nothing. */
struct heif_link {
    uint32_t item, index;
    bool is_essential;
    struct bytes stored;
};

void heif_visit_links(const struct heif_items *items,
                      void (*visit)(void *context, struct heif_link link), void *context);

/* From an item to another. `box` gives its type. */
void heif_visit_references(const struct heif_items *items,
                           void (*visit)(void *context, struct bytes box, uint32_t from,
                                         uint32_t to),
                           void *context);

#endif
