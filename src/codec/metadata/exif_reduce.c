/* Makes new EXIF of a few chosen tags, so that no other byte of the old comes along. */
#include "base/common.h"
#include "codec/metadata/ifd_draft.h"
#include "codec/metadata/kinds.h"

enum {
    TAG_INTEROPERABILITY_INDEX = 0x0001,
    TAG_INTEROPERABILITY_VERSION = 0x0002,
    TAG_WHITE_POINT = 0x013e,
    TAG_PRIMARIES = 0x013f,
    TAG_EXIF_VERSION = 0x9000,
    TAG_WINDOWS_AUTHOR = 0x9c9d,
    TAG_COLOUR_SPACE = 0xa001,
    TAG_PHOTOGRAPHER = 0xa437,
    TAG_GAMMA = 0xa500,
};

/* 0 if there is none. */
static uint64_t colour_space_number(struct ifd_file tiff)
{
    struct ifd_entry entry;
    return ifd_block_descend(&tiff, TIFF_TAG_EXIF) &&
                   ifd_block_find(&tiff, TAG_COLOUR_SPACE, &entry)
               ? entry.number
               : 0;
}

bool exif_marks_adobe_rgb(struct bytes exif)
{
    enum { ADOBE_RGB = 2 }; /* some cameras' own */
    struct ifd_file tiff;
    struct ifd_entry entry;
    return ifd_block_open(&tiff, exif) &&
           (colour_space_number(tiff) == ADOBE_RGB ||
            (ifd_block_descend(&tiff, TIFF_TAG_EXIF) &&
             ifd_block_descend(&tiff, TIFF_TAG_INTEROPERABILITY) &&
             ifd_block_find(&tiff, TAG_INTEROPERABILITY_INDEX, &entry) &&
             bytes_begin_with(ifd_block_values(&tiff, &entry), LITERAL_BYTES("R03"))));
}

bool exif_states_colour(struct bytes exif)
{
    struct ifd_file tiff;
    struct ifd_entry entry;
    return exif_marks_adobe_rgb(exif) ||
           (ifd_block_open(&tiff, exif) && ifd_block_find(&tiff, TAG_PRIMARIES, &entry) &&
            colour_space_number(tiff) != EXIF_SRGB);
}

static bool read_fractions(const struct ifd_file *tiff, int tag, double *values, unsigned count)
{
    struct ifd_entry entry;
    if (!ifd_block_find(tiff, tag, &entry) || entry.type != IFD_RATIONAL || entry.count != count)
        return false;
    const uint8_t *at = ifd_block_values(tiff, &entry).data;
    for (unsigned i = 0; i < count; i++, at += 8)
        values[i] = (double)ifd_get(tiff, at, 4) / (double)MAX(ifd_get(tiff, at + 4, 4), 1);
    return true;
}

void exif_read_colour_space(struct bytes exif, struct colour_space *space)
{
    struct ifd_file tiff;
    if (!ifd_block_open(&tiff, exif))
        return;
    read_fractions(&tiff, TAG_WHITE_POINT, space->chromaticities, 2);
    read_fractions(&tiff, TAG_PRIMARIES, space->chromaticities + 2, 6);
    if (ifd_block_descend(&tiff, TIFF_TAG_EXIF) &&
        read_fractions(&tiff, TAG_GAMMA, &space->gamma, 1))
        space->transfer = TRANSFER_POWER;
}

static bool tells_colour(int pointer, int tag)
{
    if (pointer == TIFF_TAG_EXIF)
        return tag == TAG_EXIF_VERSION || tag == TAG_COLOUR_SPACE || tag == TAG_GAMMA;
    if (pointer == TIFF_TAG_INTEROPERABILITY)
        return tag == TAG_INTEROPERABILITY_INDEX || tag == TAG_INTEROPERABILITY_VERSION;
    return pointer == 0 && (tag == TAG_WHITE_POINT || tag == TAG_PRIMARIES);
}

static bool tells_rights(int pointer, int tag)
{
    if (pointer == TIFF_TAG_EXIF)
        return tag == TAG_PHOTOGRAPHER;
    return pointer == 0 &&
           (tag == TIFF_TAG_ARTIST || tag == TIFF_TAG_COPYRIGHT || tag == TAG_WINDOWS_AUTHOR);
}

static bool write_with_orientation(struct ifd_draft *draft, int orientation,
                                   struct byte_list *block, struct gpufilter_error *error)
{
    if (ifd_draft_count(draft) > 0 || draft->lacks_memory) {
        if (orientation > 1)
            ifd_draft_add_number(draft, TIFF_TAG_ORIENTATION, orientation);
        return ifd_draft_write_block(draft, block, error);
    }
    uint8_t minimal[MINIMAL_EXIF_BYTES];
    exif_make_minimal(orientation, minimal);
    return orientation <= 1 ||
           byte_list_append(block, (struct bytes){minimal, sizeof minimal}, error);
}

bool exif_reduce(struct bytes exif, bool keeps_rights, struct byte_list *reduced,
                 struct gpufilter_error *error)
{
    struct ifd_file tiff;
    if (!ifd_block_open(&tiff, exif) || ifd_block_count(&tiff, tiff.first_directory) == 0)
        return true;
    struct ifd_draft draft = {0};
    bool ok =
        (!exif_states_colour(exif) || ifd_draft_copy_block(&draft, exif, tells_colour, error)) &&
        (!keeps_rights || ifd_draft_copy_block(&draft, exif, tells_rights, error)) &&
        write_with_orientation(&draft, exif_orientation(exif), reduced, error);
    ifd_draft_free(&draft);
    return ok;
}
