#include "codec/metadata.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool metadata_add(struct metadata *metadata, enum metadata_kind kind, const char *name,
                  const void *data, size_t size, struct gpufilter_error *error)
{
    if (size > MAX_METADATA_BYTES - metadata->total_size)
        return FAIL(error, GPUFILTER_FAILED, "the metadata is past the limit of 64 MiB");
    struct metadata_item *items = realloc(metadata->items, (metadata->count + 1) * sizeof *items);
    if (!items)
        return FAIL_NO_MEMORY(error);
    metadata->items = items;
    struct metadata_item item = {.kind = kind, .data = malloc(size + 1), .size = size};
    if (!item.data)
        return FAIL_NO_MEMORY(error);
    memcpy(item.data, data, size);
    snprintf(item.name, sizeof item.name, "%s", name ? name : "");
    items[metadata->count++] = item;
    metadata->total_size += size;
    return true;
}

const struct metadata_item *metadata_find(const struct metadata *metadata, enum metadata_kind kind)
{
    for (int i = 0; i < metadata->count; i++)
        if (metadata->items[i].kind == kind)
            return &metadata->items[i];
    return NULL;
}

static void keep_kinds(struct metadata *metadata, enum metadata_kind first, enum metadata_kind last)
{
    int kept = 0;
    for (int i = 0; i < metadata->count; i++) {
        struct metadata_item item = metadata->items[i];
        if (item.kind >= first && item.kind <= last) {
            metadata->items[kept++] = item;
        } else {
            metadata->total_size -= item.size;
            free(item.data);
        }
    }
    metadata->count = kept;
}

bool metadata_strip(struct metadata *metadata, struct gpufilter_error *error)
{
    (void)error;
    keep_kinds(metadata, METADATA_ICC, METADATA_PNG_COLOUR);
    metadata->resolution_unit = RESOLUTION_NONE;
    return true;
}

void metadata_change_layout(struct metadata *metadata, enum gpufilter_layout from,
                            enum gpufilter_layout to)
{
    if (layout_channels(from) - layout_has_alpha(from) !=
        layout_channels(to) - layout_has_alpha(to))
        keep_kinds(metadata, METADATA_PNG_COLOUR, METADATA_TEXT);
}

void metadata_free(struct metadata *metadata)
{
    for (int i = 0; i < metadata->count; i++)
        free(metadata->items[i].data);
    free(metadata->items);
    *metadata = (struct metadata){0};
}
