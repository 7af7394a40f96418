/* Any bytes as a profile, EXIF, XMP, IPTC or Photoshop resources, and an index of pictures. */
#include "codec/jpeg/attachments.h"
#include "target.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct gpufilter_error error;
    struct metadata metadata = {0};
    for (enum metadata_kind kind = METADATA_EXIF; kind <= METADATA_PATHS; kind++)
        if (!metadata_add(&metadata, kind, NULL, data, size, &error))
            abort();
    if (metadata.orientation < 0 || metadata.orientation > 8)
        abort();
    if (!metadata_add(&metadata, METADATA_ICC, NULL, data, size, &error))
        abort();
    metadata_colour_beyond_srgb(&metadata, false);
    double x, y;
    exif_resolution((struct bytes){data, size}, &x, &y);
    xmp_attachment((struct bytes){data, size});
    picture_index_read((struct bytes){data, size});
    metadata_free(&metadata);
    return 0;
}
