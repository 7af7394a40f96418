#include "codec/metadata/as_exif.h"

#include "codec/metadata/kinds.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* PNG counts whole pixels a metre, and so has 300 dpi as 299.9994. */
static double per_inch(double per_metre)
{
    double exact = per_metre * METRES_PER_INCH;
    return round(round(exact) / METRES_PER_INCH) == per_metre ? round(exact) : exact;
}

void ifd_draft_add_resolution(struct ifd_draft *draft, const struct metadata *metadata)
{
    double x = metadata->resolution_x, y = metadata->resolution_y;
    int unit = TIFF_NO_UNIT;
    /* Other programs take 1 of no unit, which only says that pixels are square, for 1 dpi. */
    if (metadata->resolution_unit == RESOLUTION_NONE ||
        (metadata->resolution_unit == RESOLUTION_ASPECT && x == 1 && y == 1))
        return;
    if (metadata->resolution_unit == RESOLUTION_PER_METRE) {
        unit = metadata->is_metric ? TIFF_CENTIMETRE : TIFF_INCH;
        x = metadata->is_metric ? x / 100 : per_inch(x);
        y = metadata->is_metric ? y / 100 : per_inch(y);
    }
    ifd_draft_add_fraction(draft, TIFF_TAG_X_RESOLUTION, x);
    ifd_draft_add_fraction(draft, TIFF_TAG_Y_RESOLUTION, y);
    ifd_draft_add_number(draft, TIFF_TAG_RESOLUTION_UNIT, unit);
}

/* 0 if there is none. */
static int tag_for_keyword(const char *keyword)
{
    static const struct {
        const char *keyword;
        int tag;
    } tags[] = {{"Title", 0x010d},           {"Description", 0x010e},
                {"Comment", 0x010e},         {"Software", 0x0131},
                {"Author", TIFF_TAG_ARTIST}, {"Copyright", TIFF_TAG_COPYRIGHT}};
    for (int i = 0; i < COUNT_OF(tags); i++)
        if (strcasecmp(keyword, tags[i].keyword) == 0)
            return tags[i].tag;
    return 0;
}

void ifd_draft_add_texts(struct ifd_draft *draft, const struct metadata *metadata,
                         const struct warnings *warnings)
{
    bool drops_text = false;
    for (int i = 0; i < metadata->count; i++) {
        const struct metadata_item *item = &metadata->items[i];
        if (item->kind != METADATA_TEXT || metadata_is_bookkeeping(metadata, item))
            continue;
        int tag = tag_for_keyword(item->name);
        struct bytes text = metadata_item_bytes(item);
        while (text.size > 0 && text.data[text.size - 1] == '\0')
            text.size--;
        if (tag && text.size > 0 && !ifd_draft_has(draft, tag))
            ifd_draft_add_text(draft, tag, text);
        else
            drops_text |= text.size > 0;
    }
    if (drops_text)
        warnings_add(warnings,
                     "texts are dropped that EXIF has no tag for; PNG and JPEG keep them");
}

static bool states_resolution(struct bytes exif, const struct metadata *metadata)
{
    double x, y;
    return exif_resolution(exif, &x, &y) && fabs(x - metadata->resolution_x) < 1 &&
           fabs(y - metadata->resolution_y) < 1;
}

/* IPTC may name several authors. */
static bool add_dataset(struct ifd_draft *draft, const struct metadata *metadata, int number,
                        int tag, struct gpufilter_error *error)
{
    const struct metadata_item *iptc = metadata_find(metadata, METADATA_IPTC);
    struct byte_list text = {0};
    bool ok = !iptc || iptc_join_values(metadata_item_bytes(iptc), number, &text, error);
    if (ok && text.size > 0)
        ifd_draft_add_text(draft, tag, byte_list_view(&text));
    free(text.data);
    return ok;
}

bool metadata_as_exif(const struct metadata *metadata, struct bytes *exif, struct byte_list *memory,
                      const struct warnings *warnings, struct gpufilter_error *error)
{
    const struct metadata_item *item = metadata_find(metadata, METADATA_EXIF);
    *exif = item ? metadata_item_bytes(item) : (struct bytes){0};
    struct ifd_draft draft = {0};
    bool adds_resolution =
        metadata->resolution_unit == RESOLUTION_PER_METRE && !states_resolution(*exif, metadata);
    if (adds_resolution)
        ifd_draft_add_resolution(&draft, metadata);
    bool ok = !item || ifd_draft_copy_block(&draft, *exif, any_tag, error);
    int before_texts = ifd_draft_count(&draft);
    if (ok)
        ifd_draft_add_texts(&draft, metadata, warnings);
    ok = ok && add_dataset(&draft, metadata, IPTC_BY_LINE, TIFF_TAG_ARTIST, error) &&
         add_dataset(&draft, metadata, IPTC_COPYRIGHT, TIFF_TAG_COPYRIGHT, error);
    if (ok && (adds_resolution || ifd_draft_count(&draft) > before_texts || draft.lacks_memory)) {
        ok = ifd_draft_write_block(&draft, memory, error);
        *exif = byte_list_view(memory);
    }
    ifd_draft_free(&draft);
    return ok;
}

void warn_of_photoshop_data(const struct metadata *metadata, const char *format,
                            const struct warnings *warnings)
{
    if (metadata_find(metadata, METADATA_IPTC))
        warnings_add(warnings, "IPTC is dropped, since %s has no place for it", format);
    if (metadata_find(metadata, METADATA_PATHS))
        warnings_add(warnings, "Photoshop's paths are dropped, since %s has no place for them",
                     format);
}
