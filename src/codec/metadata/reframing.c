#include "codec/metadata/reframing.h"

#include "codec/metadata/kinds.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

static const struct geometric_property properties[] = {
    {FACT_COLOUR_SPACE, SCHEMA_EXIF, "ColorSpace", .tag = 0xa001},
    {FACT_COLOUR_DETAIL, SCHEMA_EXIF, "InteroperabilityIndex", .tag = 0x0001},
    {FACT_COLOUR_DETAIL, SCHEMA_EXIF, "Gamma", .tag = 0xa500},
    {FACT_COLOUR_DETAIL, SCHEMA_TIFF, "TransferFunction", .tag = 0x012d},
    {FACT_COLOUR_DETAIL, SCHEMA_TIFF, "WhitePoint", .tag = 0x013e},
    {FACT_COLOUR_DETAIL, SCHEMA_TIFF, "PrimaryChromaticities", .tag = 0x013f},
    {FACT_COLOUR_DETAIL, SCHEMA_PHOTOSHOP, .name = "ICCProfile"},
    {FACT_COLOUR_DETAIL, SCHEMA_PHOTOSHOP, .name = "ColorMode"},
    {FACT_ORIENTATION, SCHEMA_TIFF, "Orientation", .tag = 0x0112},
    {FACT_WIDTH, SCHEMA_TIFF, "ImageWidth", .tag = 0x0100},
    {FACT_HEIGHT, SCHEMA_TIFF, "ImageLength", .tag = 0x0101},
    {FACT_HEIGHT, SCHEMA_TIFF, .name = "ImageHeight"},
    {FACT_RESOLUTION, SCHEMA_TIFF, "XResolution", 0x011a, 0x011b},
    {FACT_RESOLUTION, SCHEMA_TIFF, "YResolution", 0x011b, 0x011a},
    {FACT_WIDTH, SCHEMA_EXIF, "PixelXDimension", .tag = 0xa002},
    {FACT_HEIGHT, SCHEMA_EXIF, "PixelYDimension", .tag = 0xa003},
    {FACT_WIDTH, SCHEMA_EXIF, .name = "ExifImageWidth"},
    {FACT_HEIGHT, SCHEMA_EXIF, .name = "ExifImageLength"},
    {FACT_WIDTH, SCHEMA_EXIF, "RelatedImageWidth", .tag = 0x1001},
    {FACT_HEIGHT, SCHEMA_EXIF, "RelatedImageLength", .tag = 0x1002},
    {FACT_SENSOR_RESOLUTION, SCHEMA_EXIF, "FocalPlaneXResolution", 0xa20e, 0xa20f},
    {FACT_SENSOR_RESOLUTION, SCHEMA_EXIF, "FocalPlaneYResolution", 0xa20f, 0xa20e},
    {FACT_PIXEL_PLACE, SCHEMA_EXIF, "SubjectArea", .tag = 0x9214},
    {FACT_PIXEL_PLACE, SCHEMA_EXIF, "SubjectLocation", .tag = 0xa214},
    {FACT_PANORAMA_WIDTH, SCHEMA_PANORAMA, .name = "FullPanoWidthPixels"},
    {FACT_PANORAMA_HEIGHT, SCHEMA_PANORAMA, .name = "FullPanoHeightPixels"},
    {FACT_PANORAMA_LEFT, SCHEMA_PANORAMA, .name = "CroppedAreaLeftPixels"},
    {FACT_PANORAMA_TOP, SCHEMA_PANORAMA, .name = "CroppedAreaTopPixels"},
    {FACT_COVERED_WIDTH, SCHEMA_PANORAMA, .name = "CroppedAreaImageWidthPixels"},
    {FACT_COVERED_HEIGHT, SCHEMA_PANORAMA, .name = "CroppedAreaImageHeightPixels"},
    {FACT_PIXEL_PLACE, SCHEMA_PANORAMA, .name = "LargestValidInteriorRectLeft"},
    {FACT_PIXEL_PLACE, SCHEMA_PANORAMA, .name = "LargestValidInteriorRectTop"},
    {FACT_PIXEL_PLACE, SCHEMA_PANORAMA, .name = "LargestValidInteriorRectWidth"},
    {FACT_PIXEL_PLACE, SCHEMA_PANORAMA, .name = "LargestValidInteriorRectHeight"},
    {FACT_TAGGED_AREAS, SCHEMA_MWG_REGIONS, .name = "Regions"},
    {FACT_WIDTH, SCHEMA_DIMENSIONS, .name = "w"},
    {FACT_HEIGHT, SCHEMA_DIMENSIONS, .name = "h"},
    {FACT_TAGGED_AREAS, SCHEMA_MICROSOFT_PHOTO, .name = "RegionInfo"},
    {FACT_MIXED_AREAS, SCHEMA_IPTC_EXTENSION, .name = "ImageRegion"},
};

const struct geometric_property *property_with_tag(int tag)
{
    for (int i = 0; i < COUNT_OF(properties) && tag != 0; i++)
        if (properties[i].tag == tag)
            return &properties[i];
    return NULL;
}

const struct geometric_property *property_named(enum xmp_schema schema, struct bytes name)
{
    for (int i = 0; i < COUNT_OF(properties); i++)
        if (properties[i].schema == schema && bytes_equal(name, text_bytes(properties[i].name)))
            return &properties[i];
    return NULL;
}

bool reframing_moves(const struct reframing *reframing)
{
    return !orientation_is_upright(reframing->turn) || reframing->x.kept != 1 ||
           reframing->y.kept != 1 || reframing->x.start != 0 || reframing->y.start != 0;
}

/* The result's pixels for each of the source's. */
static double scale_of(const struct reframed_axis *axis)
{
    return axis->size / (axis->kept * axis->source_size);
}

static bool is_scaled(const struct reframed_axis *axis)
{
    return fabs(axis->kept * axis->source_size - axis->size) > 1e-6; /* past rounding errors */
}

static struct correction set_to(int value)
{
    return (struct correction){CORRECTION_SET, value};
}

static struct correction drop_if(bool is_stale)
{
    return (struct correction){.kind = is_stale ? CORRECTION_DROP : CORRECTION_NONE};
}

/* Digits, perhaps with a sign, and a fraction that is ignored. Not strtod(), which has a locale. */
static bool read_number(struct bytes text, double *number)
{
    while (text.size > 0 && isspace(text.data[0]))
        text = bytes_after(text, 1);
    int sign = bytes_take_prefix(&text, LITERAL_BYTES("-")) ? -1 : 1;
    size_t digits = 0;
    for (*number = 0; digits < text.size && isdigit(text.data[digits]); digits++)
        *number = *number * 10 + sign * (text.data[digits] - '0');
    return digits > 0;
}

/* The whole panorama is scaled with the picture, which keeps its place in it. */
static struct correction in_panorama(struct bytes text, double offset, double scale)
{
    double old;
    if (!read_number(text, &old))
        return drop_if(false);
    double value = round((old + offset) * scale);
    return fabs(value) <= INT32_MAX ? set_to((int)value) : drop_if(true);
}

struct correction correction_of(enum fact fact, struct bytes text,
                                const struct reframing *reframing)
{
    const struct reframed_axis *x = &reframing->x, *y = &reframing->y;
    bool scales = is_scaled(x) || is_scaled(y), moves = reframing_moves(reframing);
    struct correction along_axis = {.kind = reframing->turn.transposed ? CORRECTION_SWAP_AXES
                                                                       : CORRECTION_NONE};
    if (reframing->is_rearranged && fact >= FACT_PANORAMA_WIDTH)
        return drop_if(true);
    if (reframing->only_recolours != (fact <= FACT_COLOUR_DETAIL))
        return drop_if(false);
    switch (fact) {
    case FACT_COLOUR_SPACE:
        return set_to(EXIF_SRGB);
    case FACT_COLOUR_DETAIL:
        return drop_if(true);
    case FACT_ORIENTATION:
        return reframing->is_upright ? set_to(1) : drop_if(false);
    case FACT_WIDTH:
        return set_to(x->size);
    case FACT_HEIGHT:
        return set_to(y->size);
    case FACT_RESOLUTION:
        return reframing->pixel_aspect > 0 ? drop_if(true) : along_axis;
    case FACT_SENSOR_RESOLUTION:
        return scales ? drop_if(true) : along_axis;
    case FACT_PIXEL_PLACE:
        return drop_if(moves || scales);
    case FACT_TAGGED_AREAS:
        return drop_if(moves);
    case FACT_MIXED_AREAS:
        return drop_if(moves || (scales && bytes_contain(text, LITERAL_BYTES("pixel"))));
    case FACT_PANORAMA_WIDTH:
        return in_panorama(text, 0, scale_of(x));
    case FACT_PANORAMA_HEIGHT:
        return in_panorama(text, 0, scale_of(y));
    case FACT_PANORAMA_LEFT:
        return in_panorama(text, x->start * x->source_size, scale_of(x));
    case FACT_PANORAMA_TOP:
        return in_panorama(text, y->start * y->source_size, scale_of(y));
    case FACT_COVERED_WIDTH:
        return in_panorama(text, 0, x->kept * scale_of(x));
    case FACT_COVERED_HEIGHT:
        return in_panorama(text, 0, y->kept * scale_of(y));
    }
    return drop_if(false);
}

void swap_axis_in_name(uint8_t *name, size_t size)
{
    uint8_t *axis = name + size - strlen("XResolution");
    *axis = *axis == 'X' ? 'Y' : 'X';
}
