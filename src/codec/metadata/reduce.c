/* Leaves of a picture's metadata only what it takes to show it, and perhaps whose it is. */
#include "codec/metadata.h"
#include "codec/metadata/kinds.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* With the copies of tags that ImageMagick makes. */
static const struct {
    const char *keyword, *usual;
} rights_keywords[] = {
    {"Author", "Author"},
    {"Artist", "Author"},
    {"exif:Artist", "Author"},
    {"tiff:Artist", "Author"},
    {"Copyright", "Copyright"},
    {"exif:Copyright", "Copyright"},
    {"tiff:Copyright", "Copyright"},
};

/* In a JPEG, a text is the comment "Keyword: text". */
static bool take_label(const struct metadata_item *item, const char *keyword, struct bytes *text)
{
    size_t length = strlen(keyword);
    struct bytes rest = bytes_after(metadata_item_bytes(item), length);
    bool has_label = strcasecmp(item->name, "Comment") == 0 &&
                     bytes_take_prefix(&rest, LITERAL_BYTES(": ")) &&
                     strncasecmp((const char *)item->data, keyword, length) == 0;
    if (has_label)
        *text = rest;
    return has_label;
}

static bool keep_text_of_rights(struct metadata *kept, const struct metadata_item *item,
                                struct gpufilter_error *error)
{
    struct bytes text = metadata_item_bytes(item);
    for (int i = 0; i < COUNT_OF(rights_keywords); i++)
        if (strcasecmp(item->name, rights_keywords[i].keyword) == 0 ||
            take_label(item, rights_keywords[i].keyword, &text))
            return metadata_add(kept, METADATA_TEXT, rights_keywords[i].usual, text.data, text.size,
                                error);
    return true;
}

/* `reduced` is scratch memory. */
static bool keep_part(struct metadata *kept, const struct metadata *all,
                      const struct metadata_item *item, bool keeps_rights,
                      struct byte_list *reduced, struct gpufilter_error *error)
{
    struct bytes whole = metadata_item_bytes(item);
    bool ok = true;
    reduced->size = 0;
    switch (item->kind) {
    case METADATA_ICC:
    case METADATA_PNG_COLOUR:
        return metadata_add(kept, item->kind, item->name, whole.data, whole.size, error);
    case METADATA_TEXT:
        return !keeps_rights || metadata_is_bookkeeping(all, item) ||
               keep_text_of_rights(kept, item, error);
    case METADATA_EXIF:
        ok = exif_reduce(whole, keeps_rights, reduced, error);
        break;
    case METADATA_XMP:
        ok = xmp_reduce(whole, keeps_rights, all->orientation ? 0 : metadata_xmp_orientation(all),
                        reduced, error);
        break;
    case METADATA_IPTC:
        ok = !keeps_rights || iptc_reduce_to_rights(whole, reduced, error);
        break;
    case METADATA_PATHS:
    case METADATA_GEOTIFF:
        break;
    }
    return ok && metadata_add(kept, item->kind, NULL, reduced->data, reduced->size, error);
}

bool metadata_reduce(struct metadata *metadata, bool keeps_rights, struct gpufilter_error *error)
{
    struct metadata all = *metadata;
    metadata->items = NULL;
    metadata->count = 0;
    metadata->total_size = 0;
    metadata->kinds_held = 0;
    if (metadata_pixel_aspect(metadata) == 0)
        metadata->resolution_unit = RESOLUTION_NONE;
    struct byte_list reduced = {0};
    bool ok = true;
    for (int i = 0; ok && i < all.count; i++)
        ok = keep_part(metadata, &all, &all.items[i], keeps_rights, &reduced, error);
    metadata->orientation = all.orientation;
    free(reduced.data);
    metadata_free(&all);
    return ok;
}
