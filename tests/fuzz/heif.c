/* Any bytes as the boxes of a HEIC or an AVIF, as far as we parse them and libheif does not. */
#include "codec/heif/streams.h"
#include "codec/heif/transforms.h"
#include "target.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *file = malloc(size + !size);
    if (!file)
        abort();
    memcpy(file, data, size);
    heif_survey_streams((struct bytes){file, size});
    struct heif_transforms transforms = heif_take_transforms(file, size);
    struct rectangle whole = {0, 0, 64, 48}, shown = heif_shown_area(&transforms, 64, 48);
    if (shown.width > 0 && !rectangle_equals(rectangle_intersection(shown, whole), shown))
        abort();
    transforms = heif_take_transforms(file, size);
    if (transforms.aperture || !orientation_is_upright(transforms.turn))
        abort();
    free(file);
    return 0;
}
