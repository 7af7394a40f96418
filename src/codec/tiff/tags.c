#include "codec/tiff/tags.h"

#include "codec/metadata/as_exif.h"
#include "codec/metadata/kinds.h"

#include <stdlib.h>
#include <string.h>

enum tag_role {
    TAG_PRIVATE,     /* it may hold offsets or a preview, so it cannot be carried */
    TAG_STORAGE,     /* says how the pixels are stored, or leads to other tags */
    TAG_DESCRIPTION, /* carried in EXIF */
    TAG_BLOCK,       /* a kind of metadata of its own */
    TAG_GEOTIFF,
    TAG_LAYERS,
    TAG_IMAGEJ,
    TAG_RAW, /* DNG's */
};

static enum tag_role role_of(int tag)
{
    /* The first match counts. */
    static const struct {
        uint16_t first, last;
        enum tag_role role;
    } ranges[] = {
        {269, 272, TAG_DESCRIPTION},     /* document, description, make, model */
        {274, 274, TAG_DESCRIPTION},     /* orientation */
        {285, 287, TAG_DESCRIPTION},     /* the page's name and position */
        {305, 306, TAG_DESCRIPTION},     /* software, date */
        {315, 316, TAG_DESCRIPTION},     /* artist, host */
        {318, 319, TAG_DESCRIPTION},     /* white point, primaries */
        {337, 337, TAG_DESCRIPTION},     /* printer */
        {254, 532, TAG_STORAGE},         /* the rest of TIFF 6 and of fax */
        {700, 700, TAG_BLOCK},           /* XMP */
        {18246, 18249, TAG_DESCRIPTION}, /* rating */
        {32995, 32998, TAG_STORAGE},     /* SGI's forerunners of some of those */
        {33432, 33437, TAG_DESCRIPTION}, /* copyright, exposure */
        {33550, 33550, TAG_GEOTIFF},     /* scale */
        {33723, 33723, TAG_BLOCK},       /* IPTC */
        {33922, 33922, TAG_GEOTIFF},     /* tie points */
        {34264, 34264, TAG_GEOTIFF},     /* transformation */
        {34377, 34377, TAG_BLOCK},       /* Photoshop's resources */
        {34665, 34665, TAG_STORAGE},     /* to EXIF */
        {34675, 34675, TAG_BLOCK},       /* ICC */
        {34735, 34737, TAG_GEOTIFF},     /* keys */
        {34853, 34853, TAG_STORAGE},     /* to GPS */
        {34850, 34869, TAG_DESCRIPTION}, /* EXIF's, which TIFF/EP has in the main directory */
        {36864, 37399, TAG_DESCRIPTION}, /* likewise */
        {37510, 37522, TAG_DESCRIPTION}, /* likewise */
        {37724, 37724, TAG_LAYERS},
        {40091, 40095, TAG_DESCRIPTION}, /* Windows' title and so on */
        {40965, 40965, TAG_STORAGE},     /* to interoperability */
        {40960, 42082, TAG_DESCRIPTION}, /* more of EXIF's */
        {42112, 42113, TAG_GEOTIFF},     /* GDAL's notes, and its value for no data */
        {50341, 50341, TAG_DESCRIPTION}, /* PrintIM */
        {50674, 50674, TAG_STORAGE},     /* LERC's parameters */
        {50706, 50707, TAG_RAW},
        {50838, 50839, TAG_IMAGEJ},
        {50844, 50844, TAG_GEOTIFF}, /* a sensor's model */
        {59932, 59933, TAG_STORAGE}, /* Windows' padding */
    };
    for (int i = 0; i < COUNT_OF(ranges); i++)
        if (tag >= ranges[i].first && tag <= ranges[i].last)
            return ranges[i].role;
    return TAG_PRIVATE;
}

static const struct {
    int tag;
    enum ifd_type type;
    enum metadata_kind kind;
} blocks[] = {
    {TIFFTAG_ICCPROFILE, IFD_UNDEFINED, METADATA_ICC},
    {TIFFTAG_XMLPACKET, IFD_BYTE, METADATA_XMP},
    {TIFFTAG_RICHTIFFIPTC, IFD_UNDEFINED, METADATA_IPTC},
    {TIFFTAG_PHOTOSHOP, IFD_BYTE, METADATA_PATHS},
};

static const char imagej_loss[] =
    "ImageJ's metadata (dimensions, calibration, overlays) is dropped";

struct tag_reader {
    const struct ifd *ifd;
    int pages;
    bool keeps_values;
    struct picture *picture;
    const struct warnings *warnings;
    struct ifd_draft exif, geotiff;
    struct buffer values;
};

static void lose_metadata(struct tag_reader *reader, const char *loss)
{
    if (!reader->picture->metadata_loss)
        reader->picture->metadata_loss = loss;
}

/* The number behind `key`, or 0. */
static long number_after(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? strtol(found + strlen(key), NULL, 10) : 0;
}

/* Some programs give the pages' size and depth in the description, and how they form a stack. That
 * would be false of an output, so it is dropped. */
static bool describes_storage(struct tag_reader *reader, const char *text)
{
    static const char shape[] = "{\"shape\": [";
    bool hides_images = false;
    if (strncmp(text, "ImageJ=", strlen("ImageJ=")) == 0) {
        lose_metadata(reader, imagej_loss);
        hides_images = number_after(text, "\nimages=") > reader->pages;
    } else if (strstr(text, "<OME ") || strstr(text, ":OME ")) {
        lose_metadata(reader, "OME's metadata (dimensions, channels, calibration) is dropped");
    } else if (strstr(text, "<image xmlns=\"http://www.vips.")) {
        lose_metadata(reader, "the properties that vips has listed are dropped");
    } else if (strncmp(text, shape, strlen(shape)) == 0) {
        hides_images = strstr(text, "\"truncated\": true") != NULL;
        const char *end = strchr(text, ']');
        if (!end || strcmp(end, "]}") != 0 ||
            (reader->pages > 1 && number_after(text, shape) != reader->pages))
            lose_metadata(reader, "tifffile's metadata (shape, axes) is dropped");
    } else {
        return false;
    }
    if (hides_images)
        add_loss(&reader->picture->loss,
                 "the stack's further images, which have no pages of their own, are dropped",
                 reader->warnings);
    return true;
}

/* Whether there is enough Base64 or hexadecimal for a picture, perhaps broken into lines. Slide
 * scanners keep their overviews so. */
static bool holds_encoded_data(const char *text, size_t size)
{
    enum { LEAST_LINE = 60, LEAST_RUN = 256 };
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0, run = 0; at < size;) {
        size_t line = strspn(text + at, digits), gap = strspn(text + at + line, " \t\r\n");
        run += line;
        if (run >= LEAST_RUN)
            return true;
        if (line < LEAST_LINE || gap == 0)
            run = 0;
        at += line + MAX(gap, 1);
    }
    return false;
}

static bool read_description(struct tag_reader *reader, const struct ifd_entry *entry,
                             struct gpufilter_error *error)
{
    bool is_main = entry->tag == TIFFTAG_IMAGEDESCRIPTION;
    if ((is_main || entry->type == IFD_ASCII) && ifd_holds_values(reader->ifd->file, entry)) {
        if (!ifd_load_bytes(reader->ifd, entry, &reader->values, error))
            return false;
        if (is_main && describes_storage(reader, reader->values.data))
            return true;
        if (holds_encoded_data(reader->values.data, entry->size)) {
            lose_metadata(reader, "a text with encoded data, which may be a preview, is dropped");
            return true;
        }
    }
    return ifd_draft_copy(&reader->exif, reader->ifd, entry, error);
}

/* It is carried as a SHORT, the type that EXIF gives it, whichever the file has used. */
static bool read_orientation(struct tag_reader *reader, const struct ifd_entry *entry,
                             struct gpufilter_error *error)
{
    double orientation;
    if (!ifd_read_value(reader->ifd->file, entry, &orientation, error))
        return false;
    if (orientation >= ORIENTATION_TOPLEFT && orientation <= ORIENTATION_LEFTBOT)
        ifd_draft_add_number(&reader->exif, entry->tag, (uint32_t)orientation);
    return true;
}

static bool read_block(struct tag_reader *reader, const struct ifd_entry *entry,
                       struct gpufilter_error *error)
{
    struct metadata *metadata = &reader->picture->metadata;
    if (!ifd_load_bytes(reader->ifd, entry, &reader->values, error))
        return false;
    for (int i = 0; i < COUNT_OF(blocks); i++) {
        bool holds_iptc = entry->tag == TIFFTAG_PHOTOSHOP && blocks[i].kind == METADATA_IPTC;
        if ((blocks[i].tag == entry->tag || holds_iptc) &&
            !metadata_add(metadata, blocks[i].kind, NULL, reader->values.data, entry->size, error))
            return false;
    }
    return true;
}

static bool read_tag(struct tag_reader *reader, const struct ifd_entry *entry,
                     struct gpufilter_error *error)
{
    switch (role_of(entry->tag)) {
    case TAG_STORAGE:
        break;
    case TAG_DESCRIPTION:
        return (entry->tag == TIFFTAG_ORIENTATION ? read_orientation
                                                  : read_description)(reader, entry, error);
    case TAG_BLOCK:
        return read_block(reader, entry, error);
    case TAG_GEOTIFF:
        if (entry->tag != TIFFTAG_GDAL_NODATA || reader->keeps_values)
            return ifd_draft_copy(&reader->geotiff, reader->ifd, entry, error);
        lose_metadata(reader,
                      "GDAL's value for no data is dropped, since the samples are converted");
        break;
    case TAG_LAYERS:
        add_loss(&reader->picture->loss, "Photoshop's layers are dropped", reader->warnings);
        break;
    case TAG_IMAGEJ:
        lose_metadata(reader, imagej_loss);
        break;
    case TAG_RAW:
    case TAG_PRIVATE:
        lose_metadata(reader, "private TIFF tags are dropped");
    }
    return true;
}

/* Leaves `number` as it is if there is no such tag. */
static bool read_fraction(struct tag_reader *reader, int tag, double *number,
                          struct gpufilter_error *error)
{
    const struct ifd_entry *entry = ifd_find(reader->ifd, tag);
    return !entry || ifd_read_value(reader->ifd->file, entry, number, error);
}

static bool read_resolution(struct tag_reader *reader, struct gpufilter_error *error)
{
    struct metadata *metadata = &reader->picture->metadata;
    double x = 0, y = 0;
    if (!read_fraction(reader, TIFFTAG_XRESOLUTION, &x, error) ||
        !read_fraction(reader, TIFFTAG_YRESOLUTION, &y, error))
        return false;
    uint64_t unit = ifd_number(reader->ifd, TIFFTAG_RESOLUTIONUNIT);
    if (x == 0 || y == 0 || (unit == RESUNIT_NONE && x == 1 && y == 1))
        return true;
    metadata->is_metric = unit == RESUNIT_CENTIMETER;
    double metres = unit == RESUNIT_NONE ? 1 : metadata->is_metric ? 0.01 : METRES_PER_INCH;
    metadata->resolution_unit = unit == RESUNIT_NONE ? RESOLUTION_ASPECT : RESOLUTION_PER_METRE;
    metadata->resolution_x = x / metres;
    metadata->resolution_y = y / metres;
    metadata->is_for_paper = true;
    return true;
}

static bool store_draft(struct tag_reader *reader, struct ifd_draft *draft, enum metadata_kind kind,
                        struct gpufilter_error *error)
{
    if (draft->is_incomplete)
        lose_metadata(reader, "damaged tags are dropped");
    if (ifd_draft_count(draft) == 0 && !draft->lacks_memory)
        return true;
    struct byte_list block = {0};
    bool ok = ifd_draft_write_block(draft, &block, error) &&
              metadata_add(&reader->picture->metadata, kind, NULL, block.data, block.size, error);
    free(block.data);
    return ok;
}

bool tiff_tags_read(const struct ifd *ifd, const struct tiff_page *page, int pages,
                    struct picture *picture, const struct warnings *warnings,
                    struct gpufilter_error *error)
{
    bool keeps_values = page->range.highest == UINT8_MAX && !picture->is_ranged &&
                        page->photometric != PHOTOMETRIC_PALETTE &&
                        page->photometric != PHOTOMETRIC_MINISWHITE && !tiff_page_is_lab(page);
    struct tag_reader reader = {ifd, pages, keeps_values, picture, .warnings = warnings};
    bool ok = true;
    for (int i = 0; ok && i < ifd->count; i++)
        ok = read_tag(&reader, &ifd->entries[i], error);
    ok = ok && read_resolution(&reader, error) && ifd_draft_copy_below(&reader.exif, ifd, error);
    /* Most writers state that a picture is upright, which alone is no reason for EXIF. */
    if (ifd_draft_count(&reader.exif) == 1 && !reader.exif.lacks_memory &&
        !reader.exif.is_incomplete && ifd_number(ifd, TIFFTAG_ORIENTATION) == ORIENTATION_TOPLEFT)
        ifd_draft_free(&reader.exif);
    if (ifd_draft_count(&reader.exif) > 0)
        ifd_draft_add_resolution(&reader.exif, &picture->metadata);
    ok = ok && store_draft(&reader, &reader.exif, METADATA_EXIF, error) &&
         store_draft(&reader, &reader.geotiff, METADATA_GEOTIFF, error);
    ifd_draft_free(&reader.exif);
    ifd_draft_free(&reader.geotiff);
    buffer_free(&reader.values);
    return ok;
}

/* EXIF's first directory may also say how some other file was stored. */
static bool suits_any_page(int pointer, int tag)
{
    return pointer != 0 || (tag != TIFFTAG_ORIENTATION &&
                            (role_of(tag) == TAG_DESCRIPTION || role_of(tag) == TAG_PRIVATE));
}

static bool is_geotiff(int pointer, int tag)
{
    return pointer == 0 && role_of(tag) == TAG_GEOTIFF;
}

static bool copy_item(struct ifd_draft *draft, const struct metadata_item *item, tag_choice *wants,
                      struct gpufilter_error *error)
{
    return !item || ifd_draft_copy_block(draft, metadata_item_bytes(item), wants, error);
}

bool tiff_tags_write(struct ifd_draft *draft, const struct metadata *metadata,
                     const struct warnings *warnings, struct gpufilter_error *error)
{
    const struct metadata_item *exif = metadata_find(metadata, METADATA_EXIF);
    struct metadata in_exif = {.resolution_unit = RESOLUTION_PER_METRE};
    ifd_draft_add_resolution(draft, metadata);
    if (exif &&
        exif_resolution(metadata_item_bytes(exif), &in_exif.resolution_x, &in_exif.resolution_y))
        ifd_draft_add_resolution(draft, &in_exif);
    for (int i = 0; i < COUNT_OF(blocks); i++) {
        const struct metadata_item *item = metadata_find(metadata, blocks[i].kind);
        if (item)
            ifd_draft_add(draft, blocks[i].tag, blocks[i].type, item->size, item->data);
    }
    /* libtiff takes no other type or value for it. */
    if (metadata->orientation > 0)
        ifd_draft_add_number(draft, TIFFTAG_ORIENTATION, metadata->orientation);
    if (!copy_item(draft, metadata_find(metadata, METADATA_GEOTIFF), is_geotiff, error) ||
        !copy_item(draft, exif, suits_any_page, error))
        return false;
    ifd_draft_add_texts(draft, metadata, warnings);
    return true;
}
