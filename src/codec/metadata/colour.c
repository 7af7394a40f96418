/* Whether colour information says anything that sRGB, which a file without any implies, does not.
 */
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

/* `count` signed numbers of 4 bytes, in which `one` stands for 1. */
static bool numbers_match(struct bytes numbers, double one, const double *expected, int count)
{
    if (numbers.size < 4 * (size_t)count)
        return false;
    for (int i = 0; i < count; i++)
        if (fabs((int32_t)big_endian_get(numbers.data + 4 * i, 4) / one - expected[i]) >
            colour_tolerance)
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

static bool is_srgb_profile(struct bytes profile)
{
    static const struct {
        char colorant[5], curve[5];
        double xyz[3]; /* under D50 */
    } primaries[] = {{"rXYZ", "rTRC", {0.4361, 0.2225, 0.0139}},
                     {"gXYZ", "gTRC", {0.3851, 0.7169, 0.0971}},
                     {"bXYZ", "bTRC", {0.1431, 0.0606, 0.7141}}};
    struct bytes gray_curve = find_tag(profile, "kTRC");
    if (gray_curve.size > 0)
        return is_near_srgb_gamma(curve_gamma(gray_curve));
    for (int i = 0; i < COUNT_OF(primaries); i++)
        if (!numbers_match(bytes_after(find_tag(profile, primaries[i].colorant), 8), 1 << 16,
                           primaries[i].xyz, 3) ||
            !is_near_srgb_gamma(curve_gamma(find_tag(profile, primaries[i].curve))))
            return false;
    return true;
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

/* A profile beside cICP says the same for older programs, unless it is HDR or of narrow range. */
static bool are_code_points_lost(const uint8_t *cicp, bool keeps_profile)
{
    enum { BT709 = 1, UNSPECIFIED = 2, GAMMA_22 = 4, SRGB = 13, PQ = 16, HLG = 18 }; /* H.273 */
    int primaries = cicp[0], transfer = cicp[1], full_range = cicp[3];
    if (transfer == PQ || transfer == HLG || !full_range)
        return true;
    return !keeps_profile &&
           ((primaries != BT709 && primaries != UNSPECIFIED) ||
            (transfer != SRGB && transfer != GAMMA_22 && transfer != UNSPECIFIED));
}

/* In the order of precedence that PNG gives them. */
const char *metadata_colour_beyond_srgb(const struct metadata *metadata, bool keeps_profile,
                                        bool keeps_exif)
{
    enum { PNG_ONE = 100000 };
    static const double white_and_primaries[] = {0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06};
    const struct metadata_item *cicp = find_chunk(metadata, "cICP");
    const struct metadata_item *profile = metadata_find(metadata, METADATA_ICC);
    if (cicp)
        return are_code_points_lost(cicp->data, profile && keeps_profile) ? "cICP" : NULL;
    if (profile)
        return keeps_profile || is_srgb_profile(metadata_item_bytes(profile)) ? NULL
                                                                              : "ICC profile";
    if (find_chunk(metadata, "sRGB"))
        return NULL;
    const struct metadata_item *gamma = find_chunk(metadata, "gAMA");
    if (gamma && !is_near_srgb_gamma((double)PNG_ONE / big_endian_get(gamma->data, 4)))
        return "gAMA";
    const struct metadata_item *chromaticities = find_chunk(metadata, "cHRM");
    if (chromaticities && !numbers_match(metadata_item_bytes(chromaticities), PNG_ONE,
                                         white_and_primaries, COUNT_OF(white_and_primaries)))
        return "cHRM";
    const struct metadata_item *exif = metadata_find(metadata, METADATA_EXIF);
    return exif && !keeps_exif && exif_states_colour(metadata_item_bytes(exif))
               ? "EXIF colour space"
               : NULL;
}
