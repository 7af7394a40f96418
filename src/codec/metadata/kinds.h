/* What is known about the insides of EXIF, XMP, IPTC and Photoshop's resources. */
#ifndef CODEC_METADATA_KINDS_H
#define CODEC_METADATA_KINDS_H

#include "codec/metadata/colour.h"

/* What stands before each kind in a JPEG segment. */
#define EXIF_PREFIX "Exif\0\0"
#define XMP_PREFIX "http://ns.adobe.com/xap/1.0/\0"
#define PHOTOSHOP_PREFIX "Photoshop 3.0\0"

/* A cleaner writes its input, less previews and claims that filtering makes false, to `clean`:
 * zeroed memory, CLEANING_SLACK longer than the input. It returns the size, or 0 if nothing can be
 * kept. `drops_private_data` is as in struct metadata, and is never cleared. */
enum { CLEANING_SLACK = 4, EXIF_SLACK = 16 << 10 /* more, for directories that have to move */ };
size_t exif_clean(struct bytes exif, uint8_t *clean, bool *drops_private_data);
size_t xmp_clean(struct bytes xmp, uint8_t *clean);
size_t iptc_clean(struct bytes iptc, uint8_t *clean);
size_t paths_clean(struct bytes resources, uint8_t *clean, bool *drops_private_data);

/* Whether the bytes are Photoshop resources. Removes any prefix. */
bool photoshop_take_resources(struct bytes *bytes);

/* The IPTC records among them, which may be none. */
struct bytes photoshop_find_iptc(struct bytes resources);

/* Whether there is no first directory to read, not even an empty one. */
bool exif_is_damaged(struct bytes exif);

/* 1 to 8, or 0 if there is none. */
int exif_orientation(struct bytes exif);

#define METRES_PER_INCH 0.0254

/* In pixels a metre. False if there is none. */
bool exif_resolution(struct bytes exif, double *x, double *y);

/* Whether it gives colours another meaning than sRGB does, as cameras mark Adobe RGB. */
bool exif_states_colour(struct bytes exif);
bool exif_marks_adobe_rgb(struct bytes exif);
enum { EXIF_SRGB = 1 }; /* as a ColorSpace */

/* Sets whichever of the white point, the primaries and the gamma it gives. */
void exif_read_colour_space(struct bytes exif, struct colour_space *space);

/* A reducer takes what a cleaner has written. To `reduced`, which is empty at first and may stay
 * so, it writes anew what a viewer needs, and with `keeps_rights` the author and the copyright. */
bool exif_reduce(struct bytes exif, bool keeps_rights, struct byte_list *reduced,
                 struct gpufilter_error *error);
/* `orientation` is stated too, if it is above 1. */
bool xmp_reduce(struct bytes xmp, bool keeps_rights, int orientation, struct byte_list *reduced,
                struct gpufilter_error *error);
bool iptc_reduce_to_rights(struct bytes iptc, struct byte_list *reduced,
                           struct gpufilter_error *error);

/* Appends the values of the datasets with a number in record 2, with semicolons between. */
enum { IPTC_BY_LINE = 80, IPTC_COPYRIGHT = 116 };
bool iptc_join_values(struct bytes iptc, int number, struct byte_list *text,
                      struct gpufilter_error *error);

/* EXIF that holds an orientation and nothing else. */
enum { MINIMAL_EXIF_BYTES = 26 };
void exif_make_minimal(int orientation, uint8_t exif[MINIMAL_EXIF_BYTES]);

/* What a photo may have beside its picture, other than previews. */
enum attachment {
    ATTACHMENT_NONE,
    ATTACHMENT_PICTURE,
    ATTACHMENT_SOUND,
    ATTACHMENT_DEPTH_MAP,
    ATTACHMENT_GAIN_MAP,
    ATTACHMENT_VIDEO,
};

/* The last in that order that the packet announces. */
enum attachment xmp_attachment(struct bytes xmp);

/* What precedes IPTC records of `size` bytes as a Photoshop resource, padded to be even. */
enum { IPTC_RESOURCE_HEADER_BYTES = 12 };
void iptc_make_resource_header(size_t size, uint8_t header[IPTC_RESOURCE_HEADER_BYTES]);

#endif
