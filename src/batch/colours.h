/* Decides how a picture's colours reach its output: as they are stated, under a profile that is
 * made for them, or converted to sRGB. */
#ifndef BATCH_COLOURS_H
#define BATCH_COLOURS_H

#include "batch/profiles.h"
#include "codec/codec.h"

struct colour_request {
    bool wants_srgb;
    /* FORMAT_NONE for an array, whose samples are left alone unless sRGB is wanted. */
    enum format format;
    enum gpufilter_layout layout; /* of the output */
    struct warnings warnings;
};

/* Gives the profile whose tables must be applied, for the caller to release, or NULL. Corrects the
 * input's metadata to match. Fails for HDR that the output cannot state. */
bool colours_plan(const struct known_profile **conversion, struct picture *input,
                  const struct colour_request *request, struct gpufilter_error *error);

#endif
