/* Any bytes as the boxes of a HEIC or an AVIF, as far as we parse them and libheif does not. */
#include "codec/heif/boxes.h"
#include "target.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *file = malloc(size + !size);
    if (!file)
        abort();
    memcpy(file, data, size);
    struct heif_properties properties = heif_take_properties(file, size);
    struct rectangle whole = {0, 0, 64, 48}, shown = heif_shown_area(&properties, 64, 48);
    if (shown.width > 0 && !rectangle_equals(rectangle_intersection(shown, whole), shown))
        abort();
    properties = heif_take_properties(file, size);
    if (properties.aperture || !orientation_is_upright(properties.turn))
        abort();
    free(file);
    return 0;
}
