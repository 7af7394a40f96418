/* What a picture's samples mean, as its metadata states it. */
#ifndef CODEC_METADATA_COLOUR_H
#define CODEC_METADATA_COLOUR_H

#include "codec/bytes.h"

struct metadata;

/* From a sample to linear light. */
enum transfer { TRANSFER_UNKNOWN, TRANSFER_POWER, TRANSFER_SRGB, TRANSFER_BT709 };

/* One that is given by numbers, and not by a profile. */
struct colour_space {
    double chromaticities[8]; /* x and y of white, red, green and blue */
    double gamma;             /* of TRANSFER_POWER */
    enum transfer transfer;   /* unknown also if the primaries are */
    bool is_narrow;           /* black is 16, and white 235 */
};

extern const struct colour_space srgb_colour_space;

/* From 0 to 1. */
double colour_space_light(const struct colour_space *space, int level);

/* The places of PNG's cICP, in which any format's code points of H.273 are kept, and some values.
 */
enum { CICP_PRIMARIES, CICP_TRANSFER, CICP_MATRIX, CICP_FULL_RANGE, CICP_BYTES };
enum { H273_BT709 = 1, H273_UNSPECIFIED = 2, H273_SRGB = 13 };

struct colour_statement {
    enum { COLOUR_UNSTATED, COLOUR_BY_PROFILE, COLOUR_BY_CHUNKS, COLOUR_BY_EXIF } source;
    const char *name;          /* of that, for messages */
    const char *hdr_name;      /* "PQ" or "HLG", for which no profile can stand in; else NULL */
    struct bytes profile;      /* in the metadata */
    struct colour_space space; /* where there is no profile */
    /* So near to sRGB's that nothing is lost if they go unsaid. */
    bool has_usual_curve, has_usual_primaries;
};

/* By the precedence that PNG gives, and EXIF last. Plain sRGB counts as unstated. */
struct colour_statement metadata_colour(const struct metadata *metadata);

/* Of a cICP alone. What is unspecified is taken for sRGB's. */
struct colour_statement colour_of_code_points(const uint8_t *cicp);

/* Its cICP, or NULL. */
const uint8_t *metadata_code_points(const struct metadata *metadata);

#endif
