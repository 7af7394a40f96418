/* What becomes of each fact about a picture's geometry when it is turned, scaled or cropped, and
 * of those about its colours when they become sRGB. EXIF, XMP and ImageMagick's texts state the
 * same facts, so one table serves them all. */
#ifndef CODEC_METADATA_REFRAMING_H
#define CODEC_METADATA_REFRAMING_H

#include "codec/metadata.h"

enum fact {
    FACT_COLOUR_SPACE, /* EXIF's number for it */
    FACT_COLOUR_DETAIL,
    FACT_ORIENTATION,
    FACT_WIDTH,
    FACT_HEIGHT,
    FACT_RESOLUTION,        /* along X or Y */
    FACT_SENSOR_RESOLUTION, /* likewise, in pixels for a length of the sensor */
    FACT_PIXEL_PLACE,
    FACT_TAGGED_AREAS,   /* such as faces, in fractions of the picture */
    FACT_MIXED_AREAS,    /* in fractions or in pixels, as each says */
    FACT_PANORAMA_WIDTH, /* this and the rest are a panorama's */
    FACT_PANORAMA_HEIGHT,
    FACT_PANORAMA_LEFT, /* where in the panorama the picture lies */
    FACT_PANORAMA_TOP,
    FACT_COVERED_WIDTH, /* how much of the panorama it covers */
    FACT_COVERED_HEIGHT,
};

enum xmp_schema {
    SCHEMA_TIFF,
    SCHEMA_EXIF,
    SCHEMA_PANORAMA,
    SCHEMA_MWG_REGIONS,
    SCHEMA_DIMENSIONS,
    SCHEMA_MICROSOFT_PHOTO,
    SCHEMA_IPTC_EXTENSION,
    SCHEMA_PHOTOSHOP,
    SCHEMA_COUNT,
};

struct geometric_property {
    enum fact fact;
    enum xmp_schema schema;
    const char *name;
    int tag, crossed_tag; /* in EXIF, or 0; the second is that for the other axis */
};

/* NULL for any other property. */
const struct geometric_property *property_with_tag(int tag);
const struct geometric_property *property_named(enum xmp_schema schema, struct bytes name);

struct correction {
    enum { CORRECTION_NONE, CORRECTION_SET, CORRECTION_DROP, CORRECTION_SWAP_AXES } kind;
    int value; /* to set */
};

/* `text` is the property's old value, where it is written as text. */
struct correction correction_of(enum fact fact, struct bytes text,
                                const struct reframing *reframing);

/* Whether places that are given in fractions of the picture change. */
bool reframing_moves(const struct reframing *reframing);

/* Turns the X in the name of a resolution to Y, or the reverse. */
void swap_axis_in_name(uint8_t *name, size_t size);

/* These take what a cleaner has written. The first two work in place; paths_reframe() is false, and
 * leaves them spoilt, if a point goes out of range. */
void exif_reframe(uint8_t *exif, size_t size, const struct reframing *reframing);
bool paths_reframe(uint8_t *resources, size_t size, const struct reframing *reframing);
bool xmp_reframe(struct bytes xmp, const struct reframing *reframing, struct byte_list *result,
                 const struct warnings *warnings, struct gpufilter_error *error);

/* May rename the item. Any new text goes to `changed`; `is_kept` is cleared if it is stale. */
bool text_reframe(struct metadata_item *item, const struct reframing *reframing,
                  struct byte_list *changed, bool *is_kept, struct gpufilter_error *error);

#endif
