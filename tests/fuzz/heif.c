/* Any bytes as the boxes of a HEIC or an AVIF, as far as we parse them and libheif does not. */
#include "codec/heif/repack.h"
#include "codec/heif/streams.h"
#include "codec/heif/transforms.h"
#include "target.h"

#include <stdlib.h>
#include <string.h>

/* A file that has been repacked is its own result, whatever metadata it got. */
static void check_repacking(struct bytes file)
{
    struct byte_list bare = {0}, described = {0}, again = {0};
    struct bytes none = LITERAL_BYTES("");
    struct gpufilter_error error;
    if (!avif_repack(&bare, file, none, none, &error) ||
        !avif_repack(&described, file, LITERAL_BYTES("MM"), LITERAL_BYTES("<x/>"), &error) ||
        (described.size > 0 &&
         (!avif_repack(&again, byte_list_view(&described), none, none, &error) ||
          !bytes_equal(byte_list_view(&again), byte_list_view(&bare)))))
        abort();
    free(bare.data);
    free(described.data);
    free(again.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *file = malloc(size + !size);
    if (!file)
        abort();
    memcpy(file, data, size);
    check_repacking((struct bytes){file, size});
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
