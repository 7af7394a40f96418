/* A page's metadata, from and to its tags. Those that describe the picture travel as EXIF. */
#ifndef CODEC_TIFF_TAGS_H
#define CODEC_TIFF_TAGS_H

#include "codec/metadata/ifd_draft.h"
#include "codec/tiff/page.h"

/* Fills the picture's metadata, and notes as a loss what is left. `pages` are those of the file. */
bool tiff_tags_read(const struct ifd *ifd, const struct tiff_page *page, int pages,
                    struct picture *picture, const struct warnings *warnings,
                    struct gpufilter_error *error);

bool tiff_tags_write(struct ifd_draft *draft, const struct metadata *metadata,
                     const struct warnings *warnings, struct gpufilter_error *error);

#endif
