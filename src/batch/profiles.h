/* The tables that take a profile's colours to sRGB. The process keeps those that it has built, so
 * that pictures with one profile share them. Any thread may call these. */
#ifndef BATCH_PROFILES_H
#define BATCH_PROFILES_H

#include "codec/bytes.h"
#include "ops/colour/profile.h"

struct known_profile {
    bool is_usable; /* it is sound, and for these colours */
    bool is_srgb;   /* its tables would move no colour by more than a level */
    struct profile_tables tables;
};

/* For pixels of `layout`. The result lasts until it is released. */
const struct known_profile *profile_acquire(struct bytes profile, enum gpufilter_layout layout,
                                            struct gpufilter_error *error);

/* These two take NULL too. The first gives the memory of the tables. */
size_t profile_bytes(const struct known_profile *known);
void profile_release(const struct known_profile *known);

#endif
