#include "codec/metadata/colour.h"

#include "base/common.h"
#include "codec/metadata.h"
#include "codec/metadata/kinds.h"

#include <math.h>
#include <string.h>

/* Wide enough for the many ways to round sRGB, and for a gamma of 2.2; too narrow for 2.0 or 2.4,
 * and for Display P3. */
static const double gamma_tolerance = 0.1, colour_tolerance = 0.01;

static bool is_near_srgb_gamma(double gamma)
{
    return fabs(gamma - 2.2) <= gamma_tolerance;
}

/* Signed numbers of 4 bytes, in which `one` stands for 1. False if there are too few. */
static bool read_numbers(struct bytes bytes, double one, double *numbers, int count)
{
    if (bytes.size < 4 * (size_t)count)
        return false;
    for (int i = 0; i < count; i++)
        numbers[i] = (int32_t)big_endian_get(bytes.data + 4 * i, 4) / one;
    return true;
}

static bool numbers_match(const double *numbers, const double *expected, int count)
{
    for (int i = 0; i < count; i++)
        if (fabs(numbers[i] - expected[i]) > colour_tolerance)
            return false;
    return true;
}

/* From a tag's data to the end of the profile; empty if there is no such tag. */
static struct bytes find_tag(struct bytes profile, const char *name)
{
    enum { COUNT_AT = 128, ENTRY_BYTES = 12 };
    struct bytes table = bytes_after(profile, COUNT_AT + 4);
    for (uint32_t left = table.size ? big_endian_get(profile.data + COUNT_AT, 4) : 0;
         left > 0 && table.size >= ENTRY_BYTES; left--, table = bytes_after(table, ENTRY_BYTES))
        if (memcmp(table.data, name, 4) == 0)
            return bytes_after(profile, big_endian_get(table.data + 4, 4));
    return bytes_after(profile, profile.size);
}

/* The power law that meets an ICC curve at half of full scale, or 0. */
static double curve_gamma(struct bytes curve)
{
    enum { VALUES_AT = 12, ONE = 1 << 16 };
    struct bytes values = bytes_after(curve, VALUES_AT);
    if (values.size < 2)
        return 0;
    if (bytes_begin_with(curve, LITERAL_BYTES("para"))) { /* (a x + b) to the power of g */
        double g_a_b[3] = {0, 1, 0};
        size_t count = big_endian_get(curve.data + 8, 2) == 0 ? 1 : 3;
        for (size_t i = 0; i < MIN(count, values.size / 4); i++)
            g_a_b[i] = (int32_t)big_endian_get(values.data + 4 * i, 4) / (double)ONE;
        return -g_a_b[0] * log2(g_a_b[1] / 2 + g_a_b[2]);
    }
    size_t count = big_endian_get(curve.data + 8, 4);
    if (count == 0 || count > values.size / 2)
        return 0;
    if (count == 1)
        return big_endian_get(values.data, 2) / 256.0;
    double middle = big_endian_get(values.data + (count - 1) / 2 * 2, 2) +
                    big_endian_get(values.data + count / 2 * 2, 2);
    return -log2(middle / 2 / ONE);
}

static struct colour_statement by_profile(struct bytes profile)
{
    static const struct {
        char colorant[5], curve[5];
        double xyz[3]; /* under D50 */
    } primaries[] = {{"rXYZ", "rTRC", {0.4361, 0.2225, 0.0139}},
                     {"gXYZ", "gTRC", {0.3851, 0.7169, 0.0971}},
                     {"bXYZ", "bTRC", {0.1431, 0.0606, 0.7141}}};
    struct colour_statement stated = {COLOUR_BY_PROFILE, "ICC profile", .profile = profile,
                                      .has_usual_curve = true, .has_usual_primaries = true};
    struct bytes gray_curve = find_tag(profile, "kTRC");
    if (gray_curve.size > 0)
        stated.has_usual_curve = is_near_srgb_gamma(curve_gamma(gray_curve));
    for (int i = 0; i < COUNT_OF(primaries) && gray_curve.size == 0; i++) {
        double xyz[3];
        stated.has_usual_primaries &=
            read_numbers(bytes_after(find_tag(profile, primaries[i].colorant), 8), 1 << 16, xyz,
                         3) &&
            numbers_match(xyz, primaries[i].xyz, 3);
        stated.has_usual_curve &=
            is_near_srgb_gamma(curve_gamma(find_tag(profile, primaries[i].curve)));
    }
    return stated;
}

#define D65 0.3127, 0.329
#define ILLUMINANT_C 0.31, 0.316
#define SRGB_PRIMARIES 0.64, 0.33, 0.3, 0.6, 0.15, 0.06
#define NTSC_PRIMARIES 0.63, 0.34, 0.31, 0.595, 0.155, 0.07
#define P3_PRIMARIES 0.68, 0.32, 0.265, 0.69, 0.15, 0.06

const struct colour_space srgb_colour_space = {{D65, SRGB_PRIMARIES}, .transfer = TRANSFER_SRGB};

double colour_space_light(const struct colour_space *space, int level)
{
    double v = space->is_narrow ? fmin(fmax(level - 16, 0) / 219, 1) : level / 255.0;
    if (space->transfer == TRANSFER_SRGB)
        return v <= 0.04045 ? v / 12.92 : pow((v + 0.055) / 1.055, 2.4);
    if (space->transfer == TRANSFER_BT709)
        return v < 0.081 ? v / 4.5 : pow((v + 0.099) / 1.099, 1 / 0.45);
    return pow(v, space->gamma);
}

static struct colour_statement by_numbers(struct colour_space space, const char *name)
{
    const double least_gamma = 0.05, greatest_gamma = 20;
    if (space.transfer == TRANSFER_POWER &&
        !(space.gamma >= least_gamma && space.gamma <= greatest_gamma))
        space.transfer = TRANSFER_UNKNOWN;
    bool is_srgb_curve = space.transfer == TRANSFER_SRGB && !space.is_narrow;
    struct colour_statement stated = {
        COLOUR_BY_CHUNKS, name, .space = space,
        .has_usual_curve = is_srgb_curve || (space.transfer == TRANSFER_POWER && !space.is_narrow &&
                                             is_near_srgb_gamma(space.gamma)),
        .has_usual_primaries = numbers_match(space.chromaticities, srgb_colour_space.chromaticities,
                                             COUNT_OF(space.chromaticities))};
    return is_srgb_curve && stated.has_usual_primaries ? (struct colour_statement){0} : stated;
}

struct colour_statement colour_of_code_points(const uint8_t *cicp)
{
    enum { PQ = 16, HLG = 18 };
    static const double primaries[][8] = {
        [H273_BT709] = {D65, SRGB_PRIMARIES},
        [H273_UNSPECIFIED] = {D65, SRGB_PRIMARIES},
        [4] = {ILLUMINANT_C, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08},
        [5] = {D65, 0.64, 0.33, 0.29, 0.6, 0.15, 0.06},
        [6] = {D65, NTSC_PRIMARIES},
        [7] = {D65, NTSC_PRIMARIES},
        [8] = {ILLUMINANT_C, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049},
        [9] = {D65, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046},
        [11] = {0.314, 0.351, P3_PRIMARIES},
        [12] = {D65, P3_PRIMARIES},
        [22] = {D65, 0.63, 0.34, 0.295, 0.605, 0.155, 0.077},
    };
    static const struct colour_space transfers[] = {
        [H273_BT709] = {.transfer = TRANSFER_BT709},
        [H273_UNSPECIFIED] = {.transfer = TRANSFER_SRGB},
        [4] = {.transfer = TRANSFER_POWER, .gamma = 2.2},
        [5] = {.transfer = TRANSFER_POWER, .gamma = 2.8},
        [6] = {.transfer = TRANSFER_BT709},
        [8] = {.transfer = TRANSFER_POWER, .gamma = 1},
        [11] = {.transfer = TRANSFER_BT709},
        [12] = {.transfer = TRANSFER_BT709},
        [H273_SRGB] = {.transfer = TRANSFER_SRGB},
        [14] = {.transfer = TRANSFER_BT709},
        [15] = {.transfer = TRANSFER_BT709},
    };
    int gamut = cicp[CICP_PRIMARIES], transfer = cicp[CICP_TRANSFER];
    struct colour_space space = {0};
    if (gamut < COUNT_OF(primaries) && primaries[gamut][0] > 0 && transfer < COUNT_OF(transfers)) {
        space = transfers[transfer];
        memcpy(space.chromaticities, primaries[gamut], sizeof space.chromaticities);
    }
    space.is_narrow = !cicp[CICP_FULL_RANGE];
    struct colour_statement stated = by_numbers(space, "cICP");
    stated.hdr_name = transfer == PQ ? "PQ" : transfer == HLG ? "HLG" : NULL;
    return stated;
}

/* Either may be NULL. Writers give one gamma for sRGB, to serve programs that know no better. */
static struct colour_statement by_png_numbers(const struct metadata_item *gamma,
                                              const struct metadata_item *chromaticities)
{
    enum { PNG_ONE = 100000, SRGB_GAMMA = 45455 };
    struct colour_space space = srgb_colour_space;
    uint32_t stored = gamma ? big_endian_get(gamma->data, 4) : SRGB_GAMMA;
    if (chromaticities)
        read_numbers(metadata_item_bytes(chromaticities), PNG_ONE, space.chromaticities,
                     COUNT_OF(space.chromaticities));
    bool has_srgb_gamma = stored == SRGB_GAMMA || stored == SRGB_GAMMA - 1;
    if (has_srgb_gamma && by_numbers(space, "").source == COLOUR_UNSTATED)
        return (struct colour_statement){0};
    space.transfer = gamma ? TRANSFER_POWER : TRANSFER_SRGB;
    space.gamma = (double)PNG_ONE / stored;
    return by_numbers(space, gamma && !is_near_srgb_gamma(space.gamma) ? "gAMA"
                             : chromaticities                          ? "cHRM"
                                                                       : "gAMA");
}

static struct colour_statement by_exif(struct bytes exif)
{
    static const struct colour_space adobe_rgb = {{D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06},
                                                  .transfer = TRANSFER_POWER,
                                                  .gamma = 563 / 256.0};
    struct colour_space space = srgb_colour_space;
    if (exif_marks_adobe_rgb(exif))
        space = adobe_rgb;
    else if (exif_states_colour(exif))
        exif_read_colour_space(exif, &space);
    struct colour_statement stated = by_numbers(space, "EXIF colour space");
    if (stated.source != COLOUR_UNSTATED)
        stated.source = COLOUR_BY_EXIF;
    return stated;
}

/* The reader has checked each chunk's size. */
static const struct metadata_item *find_chunk(const struct metadata *metadata, const char *name)
{
    for (int i = 0; i < metadata->count; i++)
        if (metadata->items[i].kind == METADATA_PNG_COLOUR &&
            strcmp(metadata->items[i].name, name) == 0)
            return &metadata->items[i];
    return NULL;
}

const uint8_t *metadata_code_points(const struct metadata *metadata)
{
    const struct metadata_item *cicp = find_chunk(metadata, "cICP");
    return cicp ? cicp->data : NULL;
}

struct colour_statement metadata_colour(const struct metadata *metadata)
{
    const uint8_t *cicp = metadata_code_points(metadata);
    const struct metadata_item *profile = metadata_find(metadata, METADATA_ICC);
    const struct metadata_item *exif = metadata_find(metadata, METADATA_EXIF);
    const struct metadata_item *gamma = find_chunk(metadata, "gAMA");
    const struct metadata_item *chromaticities = find_chunk(metadata, "cHRM");
    struct colour_statement stated = {0};
    if (cicp) {
        /* A profile beside it is for programs to which it means nothing. */
        stated = colour_of_code_points(cicp);
        if (!profile || stated.hdr_name || stated.source == COLOUR_UNSTATED ||
            stated.space.transfer != TRANSFER_UNKNOWN)
            return stated;
    }
    if (profile)
        return by_profile(metadata_item_bytes(profile));
    if (find_chunk(metadata, "sRGB"))
        return stated;
    if (gamma || chromaticities)
        stated = by_png_numbers(gamma, chromaticities);
    return stated.source == COLOUR_UNSTATED && exif ? by_exif(metadata_item_bytes(exif)) : stated;
}
