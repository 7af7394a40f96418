/* ICC profiles, through lcms2, which is loaded by the first call. */
#ifndef CODEC_ICC_ICC_H
#define CODEC_ICC_ICC_H

#include "codec/metadata.h"

/* Writes a profile that says what `space` does, for RGB or for grey, with the same bytes each time.
 * `profile` is empty at first, and stays so if the numbers describe no colours. */
bool icc_make_profile(const struct colour_space *space, bool is_gray, struct byte_list *profile,
                      struct gpufilter_error *error);

/* lcms2's perceptual rendering in sRGB. Any number of threads may run one. */
struct icc_transform;

enum icc_result {
    ICC_LEVELS, /* from bytes to three bytes */
    ICC_LIGHT,  /* from three floats to three of linear light, which are not clipped */
};

/* For the colours of `layout`, without alpha. Gives NULL, and no error, if the profile is damaged
 * or for other colours. */
bool icc_transform_open(struct icc_transform **transform, struct bytes profile,
                        enum gpufilter_layout layout, enum icc_result result,
                        struct gpufilter_error *error);

/* From L, a and b under D50, in ICC's 16 bits, to the first bytes of an RGB or RGBA pixel. */
bool icc_transform_open_lab(struct icc_transform **transform, enum gpufilter_layout layout,
                            struct gpufilter_error *error);

void icc_transform_run(struct icc_transform *transform, void *to, const void *from, int pixels);

/* Takes NULL too. */
void icc_transform_free(struct icc_transform *transform);

#endif
