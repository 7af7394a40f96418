/* ImageMagick copies EXIF to a PNG's texts, under keywords such as exif:PixelXDimension. */
#include "codec/metadata/reframing.h"

#include <stdio.h>
#include <string.h>

static const struct geometric_property *property_of_text(const struct metadata_item *item)
{
    struct bytes name = text_bytes(item->name);
    if (!bytes_take_prefix(&name, LITERAL_BYTES("exif:")) &&
        !bytes_take_prefix(&name, LITERAL_BYTES("tiff:")))
        return NULL;
    const struct geometric_property *property = property_named(SCHEMA_TIFF, name);
    return property ? property : property_named(SCHEMA_EXIF, name);
}

bool text_reframe(struct metadata_item *item, const struct reframing *reframing,
                  struct byte_list *changed, bool *is_kept, struct gpufilter_error *error)
{
    const struct geometric_property *property = property_of_text(item);
    if (!property)
        return true;
    struct correction correction =
        correction_of(property->fact, metadata_item_bytes(item), reframing);
    *is_kept = correction.kind != CORRECTION_DROP;
    if (correction.kind == CORRECTION_SWAP_AXES)
        swap_axis_in_name((uint8_t *)item->name, strlen(item->name));
    char number[16];
    snprintf(number, sizeof number, "%d", correction.value);
    return correction.kind != CORRECTION_SET ||
           byte_list_append(changed, text_bytes(number), error);
}
