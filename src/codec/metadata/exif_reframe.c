/* Only directories are written to. In cleaned EXIF they share their bytes with nothing, whereas the
 * values outside them may overlap. */
#include "codec/metadata/ifd.h"
#include "codec/metadata/reframing.h"

#include <string.h>

enum { TYPE_AT = 2, COUNT_AT = 4, VALUE_AT = 8 };

/* A SHORT stays one if the value fits. */
static void set_value(const struct ifd_file *tiff, uint8_t *entry, int tag, uint32_t value)
{
    bool is_short = tag == TIFF_TAG_ORIENTATION ||
                    (ifd_get(tiff, entry + TYPE_AT, 2) == IFD_SHORT && value <= UINT16_MAX);
    ifd_set(tiff, entry + TYPE_AT, 2, is_short ? IFD_SHORT : IFD_LONG);
    ifd_set(tiff, entry + COUNT_AT, 4, 1);
    memset(entry + VALUE_AT, 0, TIFF_INLINE_BYTES);
    ifd_set(tiff, entry + VALUE_AT, is_short ? 2 : 4, value);
}

/* Gives an entry the tag of the other axis. Two of a pair are neighbours, and change places so that
 * the tags stay in order. */
static void swap_axes(const struct ifd_file *tiff, uint8_t *entry, bool is_first,
                      const struct geometric_property *property)
{
    ifd_set(tiff, entry, 2, property->crossed_tag);
    if (is_first || property->crossed_tag > property->tag)
        return;
    uint8_t *previous = entry - TIFF_ENTRY_BYTES, held[TIFF_ENTRY_BYTES];
    if ((int)ifd_get(tiff, previous, 2) == property->tag) {
        memcpy(held, previous, sizeof held);
        memcpy(previous, entry, sizeof held);
        memcpy(entry, held, sizeof held);
    }
}

static void correct_directory(const struct ifd_file *tiff, uint8_t *exif,
                              const struct reframing *reframing)
{
    int count = ifd_block_count(tiff, tiff->first_directory), kept = 0;
    uint8_t *entries = exif + tiff->first_directory + 2;
    for (int i = 0; i < count; i++) {
        uint8_t *entry = entries + kept * TIFF_ENTRY_BYTES;
        memmove(entry, entries + i * TIFF_ENTRY_BYTES, TIFF_ENTRY_BYTES);
        const struct geometric_property *property = property_with_tag(ifd_get(tiff, entry, 2));
        struct correction correction = {0};
        if (property)
            correction = correction_of(property->fact, LITERAL_BYTES(""), reframing);
        if (correction.kind == CORRECTION_SET)
            set_value(tiff, entry, property->tag, correction.value);
        else if (correction.kind == CORRECTION_SWAP_AXES)
            swap_axes(tiff, entry, kept == 0, property);
        kept += correction.kind != CORRECTION_DROP;
    }
    /* The link moves up, and is zero like the one that it replaces. */
    memset(entries + kept * TIFF_ENTRY_BYTES, 0, (size_t)(count - kept) * TIFF_ENTRY_BYTES);
    ifd_set(tiff, exif + tiff->first_directory, 2, kept);
}

void exif_reframe(uint8_t *exif, size_t size, const struct reframing *reframing)
{
    static const uint16_t path[] = {TIFF_TAG_EXIF, TIFF_TAG_INTEROPERABILITY};
    struct ifd_file tiff;
    if (!ifd_block_open(&tiff, (struct bytes){exif, size}))
        return;
    correct_directory(&tiff, exif, reframing);
    for (int i = 0; i < COUNT_OF(path); i++)
        if (ifd_block_descend(&tiff, path[i]))
            correct_directory(&tiff, exif, reframing);
}
