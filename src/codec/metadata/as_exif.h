/* TIFF, WebP and AVIF have no place for a resolution or a text but among the tags of EXIF. */
#ifndef CODEC_METADATA_AS_EXIF_H
#define CODEC_METADATA_AS_EXIF_H

#include "codec/metadata.h"
#include "codec/metadata/ifd_draft.h"

void ifd_draft_add_resolution(struct ifd_draft *draft, const struct metadata *metadata);

/* Adds the texts that have a tag which is still free, and warns of the others. */
void ifd_draft_add_texts(struct ifd_draft *draft, const struct metadata *metadata,
                         const struct warnings *warnings);

/* Gives the picture's EXIF, with the resolution, the texts and IPTC's author and copyright in it.
 * It may be empty, and may lie in `memory`, which is empty at first. */
bool metadata_as_exif(const struct metadata *metadata, struct bytes *exif, struct byte_list *memory,
                      const struct warnings *warnings, struct gpufilter_error *error);

/* That IPTC and paths are dropped, if there are any, by a format that has no place for them. */
void warn_of_photoshop_data(const struct metadata *metadata, const char *format,
                            const struct warnings *warnings);

#endif
