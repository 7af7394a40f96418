/* A fax comes over a line that drops bits. libtiff makes up the rows that it cannot decode, and
 * this tells a few of those from a page that is ruined or cut short. */
#ifndef CODEC_TIFF_FAX_H
#define CODEC_TIFF_FAX_H

#include "codec/tiff/page.h"

bool tiff_page_is_fax(const struct tiff_page *page);

/* Decodes all the `rows` of a strile, and adds the number that were made up to the page's
 * `made_up`. Fails if that has become too many. */
bool fax_decode(struct tiff_handle *handle, const struct tiff_page *page, uint32_t strile,
                uint8_t *data, int rows, int64_t *made_up, struct gpufilter_error *error);

#endif
