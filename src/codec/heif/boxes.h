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

/* From where an item's data begins; empty if that is not in the file. */
struct bytes heif_item_data(const struct heif_items *items, uint32_t item);

/* From an item to a property. Index 0 links to nothing. */
struct heif_link {
    uint32_t item, index;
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
