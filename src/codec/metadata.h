/* What a picture carries beside its pixels, in a form that belongs to no one format. Only these
 * kinds are ever carried, and a reader removes previews before it stores them here. */
#ifndef CODEC_METADATA_H
#define CODEC_METADATA_H

#include "base/image.h"
#include "codec/bytes.h"
#include "codec/metadata/colour.h"

enum { MAX_METADATA_BYTES = 64 << 20 };

enum metadata_kind {
    METADATA_ICC,        /* the profile itself */
    METADATA_PNG_COLOUR, /* gAMA, cHRM, sRGB, cICP and the like: the chunk's data, under its name */
    METADATA_EXIF,       /* from the TIFF header on */
    METADATA_XMP,        /* the packet */
    METADATA_IPTC,       /* the IIM records */
    METADATA_PATHS,      /* Photoshop's resources for paths and the clipping path's name, whole */
    METADATA_TEXT,       /* under its keyword; a JPEG comment's is "Comment" */
    METADATA_GEOTIFF,    /* the tags that place it on a map, as a TIFF without a picture */
};

struct metadata_item {
    enum metadata_kind kind;
    char name[80];
    uint8_t *data;
    size_t size;
};

static inline struct bytes metadata_item_bytes(const struct metadata_item *item)
{
    return (struct bytes){item->data, item->size};
}

enum resolution_unit { RESOLUTION_NONE, RESOLUTION_ASPECT, RESOLUTION_PER_METRE };

/* Zeroed, it is empty. */
struct metadata {
    int count;
    struct metadata_item *items;
    size_t total_size;
    unsigned kinds_held;     /* a bit for each kind among the items */
    int orientation;         /* EXIF's tag, or 0 */
    bool drops_private_data; /* maker notes or unknown data were left out; previews do not count */
    enum resolution_unit resolution_unit;
    double resolution_x, resolution_y;
    bool is_metric;    /* a TIFF gave the resolution by the centimetre */
    bool is_for_paper; /* likewise a TIFF gave it, whose readers shape the pixels by it */
};

#define FAIL_TOO_MUCH_METADATA(error)                                                              \
    FAIL(error, GPUFILTER_FAILED, "the metadata is past the limit of %d MiB",                      \
         MAX_METADATA_BYTES >> 20)

/* Stores a copy, cleaned of previews, or nothing if the data is too damaged to clean or is a second
 * one of a kind other than text and PNG's colour. EXIF may keep its "Exif" prefix, and also sets
 * `orientation`; IPTC may be, and paths are, among other Photoshop resources. `name` may be NULL.
 * Fails past MAX_METADATA_BYTES. */
bool metadata_add(struct metadata *metadata, enum metadata_kind kind, const char *name,
                  const void *data, size_t size, struct gpufilter_error *error);

/* Adds copies of the items of `other`, which may be NULL, and takes any resolution from it. */
bool metadata_merge(struct metadata *metadata, const struct metadata *other,
                    struct gpufilter_error *error);

/* The first item of a kind, or NULL. */
const struct metadata_item *metadata_find(const struct metadata *metadata, enum metadata_kind kind);

/* Its bytes, of which there are then none. */
struct bytes metadata_bytes(const struct metadata *metadata, enum metadata_kind kind);

/* The orientation that XMP states, as an attribute or an element, or 0. */
int metadata_xmp_orientation(const struct metadata *metadata);

/* ImageMagick and GraphicsMagick leave dozens of texts in a PNG, about the file that it was made
 * from and repeating its other metadata. As comments they would bury the real one, and keep a
 * position that someone later clears from the EXIF. */
bool metadata_is_bookkeeping(const struct metadata *metadata, const struct metadata_item *text);

/* For a format that has no other place for a resolution. */
void metadata_take_exif_resolution(struct metadata *metadata);

/* The resolution, for a format that rounds it: an aspect with fractions is scaled up. */
void metadata_roundable_resolution(const struct metadata *metadata, double *x, double *y);

/* The width of a stored pixel on paper over its height, as of a fax; 0 unless that is oblong. */
double metadata_pixel_aspect(const struct metadata *metadata);

/* Keeps only colour information, the orientation and the resolution of oblong pixels, and with
 * `keeps_rights` the author and the copyright. */
bool metadata_reduce(struct metadata *metadata, bool keeps_rights, struct gpufilter_error *error);

/* Drops what no longer holds once the pixels go from one layout to another, such as an RGB profile
 * on a grey picture. */
void metadata_change_layout(struct metadata *metadata, enum gpufilter_layout from,
                            enum gpufilter_layout to);

/* Puts a profile in the place of any other. */
bool metadata_set_profile(struct metadata *metadata, struct bytes profile,
                          struct gpufilter_error *error);

/* Drops or corrects all that gives the colours another meaning than sRGB does. */
bool metadata_mark_srgb(struct metadata *metadata, struct gpufilter_error *error);

/* One axis of the upright picture. */
struct reframed_axis {
    int source_size, size; /* in pixels, before and after */
    double start, kept; /* the part that is left, in fractions of the source; padding adds to it */
};

/* How a picture was turned, and then scaled, cropped and padded. */
struct reframing {
    struct orientation turn;
    bool is_upright;    /* false if no orientation was known, so that any other still holds */
    bool is_rearranged; /* it was padded, or turned otherwise than upright */
    struct reframed_axis x, y;
    bool only_recolours; /* nothing has moved, but the colours have become sRGB */
    double pixel_aspect; /* that oblong pixels have been given; 0 if they are as they were */
};

/* Corrects what states the orientation, the size or a place in the picture, or else drops it. Warns
 * where that is someone's work, such as tagged faces. */
bool metadata_reframe(struct metadata *metadata, const struct reframing *reframing,
                      const struct warnings *warnings, struct gpufilter_error *error);

void metadata_free(struct metadata *metadata);

#endif
