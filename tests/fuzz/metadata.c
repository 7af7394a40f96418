/* Any bytes as a profile, EXIF, XMP, IPTC or Photoshop resources, and an index of pictures. */
#include "codec/jpeg/attachments.h"
#include "target.h"

#include <stdlib.h>

/* Turns by the input's size, since its own orientation is seldom valid. */
static void reframe(struct metadata *metadata, size_t size)
{
    struct gpufilter_error error;
    struct reframing reframing = {orientation_from_exif(size % 9), true,
                                  .x = {4000, 70000, 0.25, size % 2 ? 0.5 : 0.01},
                                  .y = {3000, 9, 0, 1}};
    if (!metadata_reframe(metadata, &reframing, &(struct warnings){0}, &error))
        abort();
    const struct metadata_item *exif = metadata_find(metadata, METADATA_EXIF);
    if (exif && (exif_orientation(metadata_item_bytes(exif)) > 1 ||
                 exif_is_damaged(metadata_item_bytes(exif))))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct gpufilter_error error;
    struct metadata metadata = {0};
    for (enum metadata_kind kind = METADATA_EXIF; kind <= METADATA_PATHS; kind++)
        if (!metadata_add(&metadata, kind, NULL, data, size, &error))
            abort();
    if (metadata.orientation < 0 || metadata.orientation > 8)
        abort();
    metadata_colour(&metadata);
    if (!metadata_add(&metadata, METADATA_ICC, NULL, data, size, &error))
        abort();
    metadata_colour(&metadata);
    double x, y;
    exif_resolution((struct bytes){data, size}, &x, &y);
    xmp_attachment((struct bytes){data, size});
    picture_index_read((struct bytes){data, size});
    if (!metadata_add(&metadata, METADATA_TEXT, "exif:XResolution", data, size, &error))
        abort();
    reframe(&metadata, size);
    if (!metadata_mark_srgb(&metadata, &error) || !metadata_reduce(&metadata, size % 3, &error))
        abort();
    metadata_free(&metadata);
    return 0;
}
