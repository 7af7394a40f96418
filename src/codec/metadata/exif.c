/* EXIF is cleaned by copying what is known to be harmless to the same offset in zeroed memory. So
 * unknown tags keep their meaning, and bytes that no kept entry refers to are gone. */
#include "base/common.h"
#include "codec/metadata/kinds.h"
#include "codec/metadata/tiff.h"

#include <string.h>

enum {
    TAG_ORIENTATION = 0x0112,
    TAG_X_RESOLUTION = 0x011a,
    TAG_Y_RESOLUTION = 0x011b,
    TAG_RESOLUTION_UNIT = 0x0128,
};

/* Exif, GPS and interoperability: the only directories followed from the first. */
static const uint16_t directory_tags[] = {0x8769, 0x8825, 0xa005};

static const uint16_t preview_tags[] = {
    0x0111, 0x0117, 0x0144, 0x0145, /* strips and tiles */
    0x014a,                         /* SubIFDs */
    0x0201, 0x0202,                 /* a JPEG thumbnail */
    0x02bc, 0x83bb, 0x8649,         /* XMP, IPTC and Photoshop blocks, which have their own */
    0x927c, 0xc634,                 /* maker notes */
};

/* Beyond this, a value that is not text could be a picture, unless its tag is listed below. The
 * longest ordinary ones, such as a colour matrix, have under 100 bytes. */
enum { MAX_UNKNOWN_BYTES = 128 };

static const uint16_t long_tags[] = {
    0x001b, 0x001c,                         /* GPS method and area */
    0x010e, 0x013b, 0x8298,                 /* description, artist and copyright in UTF-8 */
    0x012d, 0x8828, 0xa20c, 0xa462,         /* response curves and exposure times */
    0x9286,                                 /* UserComment */
    0x9c9b, 0x9c9c, 0x9c9d, 0x9c9e, 0x9c9f, /* Windows' title, comment, author, keywords, subject */
    0xc4a5,                                 /* PrintIM */
};

struct cleaner {
    struct tiff tiff;
    uint8_t *clean;
    size_t size;   /* the end of all that was kept */
    size_t budget; /* bytes of values still to be looked at; bounds the work if they overlap */
    /* Where the directory of each tag is, and last the first directory; 0 until it is met. */
    uint32_t directories[COUNT_OF(directory_tags) + 1];
};

static int find_tag(const uint16_t *tags, int count, int tag)
{
    for (int i = 0; i < count; i++)
        if (tags[i] == tag)
            return i;
    return -1;
}

static void keep(struct cleaner *cleaner, size_t offset, const void *data, size_t size)
{
    memcpy(cleaner->clean + offset, data, size);
    cleaner->size = MAX(cleaner->size, offset + size);
}

static bool keep_value(struct cleaner *cleaner, const struct tiff_entry *entry)
{
    struct bytes value = entry->value;
    if (entry->type == TIFF_DIRECTORY || value.size > cleaner->budget ||
        find_tag(preview_tags, COUNT_OF(preview_tags), entry->tag) >= 0)
        return false;
    if (value.size <= TIFF_INLINE_BYTES)
        return true;
    cleaner->budget -= value.size;
    if (value.size > MAX_UNKNOWN_BYTES &&
        (bytes_contain(value, LITERAL_BYTES("\xff\xd8\xff")) ||
         (entry->type != TIFF_ASCII && find_tag(long_tags, COUNT_OF(long_tags), entry->tag) < 0)))
        return false;
    keep(cleaner, value.data - cleaner->tiff.bytes.data, value.data, value.size);
    return true;
}

/* Notes the directory that an entry points to, unless that closes a loop or is a second one. */
static bool keep_pointer(struct cleaner *cleaner, const struct tiff_entry *entry, int which)
{
    if (entry->value.size != 4 || cleaner->directories[which])
        return false;
    uint32_t directory = tiff_number(&cleaner->tiff, entry->value.data, 4);
    for (int i = 0; i < COUNT_OF(cleaner->directories); i++)
        if (cleaner->directories[i] == directory)
            return false;
    if (tiff_entry_count(&cleaner->tiff, directory) == 0)
        return false;
    cleaner->directories[which] = directory;
    return true;
}

/* Closes up the entries that are kept, and cuts the link to the thumbnail's directory. */
static void keep_directory(struct cleaner *cleaner, uint32_t directory)
{
    int count = tiff_entry_count(&cleaner->tiff, directory), kept = 0;
    size_t end = (size_t)directory + 2;
    for (int i = 0; i < count; i++) {
        struct tiff_entry entry;
        if (!tiff_entry(&cleaner->tiff, directory, i, &entry))
            continue;
        int which = find_tag(directory_tags, COUNT_OF(directory_tags), entry.tag);
        if (which >= 0 ? keep_pointer(cleaner, &entry, which) : keep_value(cleaner, &entry)) {
            keep(cleaner, end, entry.raw, TIFF_ENTRY_BYTES);
            end += TIFF_ENTRY_BYTES;
            kept++;
        }
    }
    uint8_t number[2];
    big_endian_set(number, 2, cleaner->tiff.big_endian ? kept : __builtin_bswap16(kept));
    keep(cleaner, directory, number, 2);
    keep(cleaner, end, &(uint32_t){0}, CLEANING_SLACK);
}

size_t exif_clean(struct bytes exif, uint8_t *clean)
{
    bytes_take_prefix(&exif, LITERAL_BYTES(EXIF_PREFIX));
    struct cleaner cleaner = {.clean = clean, .budget = 4 * exif.size};
    if (!tiff_open(&cleaner.tiff, exif) ||
        tiff_entry_count(&cleaner.tiff, cleaner.tiff.first_directory) == 0)
        return 0;
    cleaner.directories[COUNT_OF(directory_tags)] = cleaner.tiff.first_directory;
    keep_directory(&cleaner, cleaner.tiff.first_directory);
    bool done[COUNT_OF(directory_tags)] = {false};
    for (int round = 0; round < COUNT_OF(done); round++)
        for (int i = 0; i < COUNT_OF(done); i++)
            if (cleaner.directories[i] && !done[i]) {
                done[i] = true;
                keep_directory(&cleaner, cleaner.directories[i]);
            }
    keep(&cleaner, 0, exif.data, TIFF_HEADER_BYTES);
    return MIN(ROUND_UP(cleaner.size, 2), MAX(cleaner.size, exif.size)); /* with its padding */
}

bool exif_is_damaged(struct bytes exif)
{
    struct tiff tiff;
    bytes_take_prefix(&exif, LITERAL_BYTES(EXIF_PREFIX));
    if (!tiff_open(&tiff, exif))
        return exif.size > 0;
    return tiff_entry_count(&tiff, tiff.first_directory) == 0 &&
           !bytes_begin_with(bytes_after(exif, tiff.first_directory), LITERAL_BYTES("\0\0"));
}

/* The one integer or fraction under a tag of the first directory, or 0. */
static double find_number(struct bytes exif, int tag)
{
    struct tiff tiff;
    struct tiff_entry entry;
    if (!tiff_open(&tiff, exif) || !tiff_find(&tiff, tag, &entry) || entry.value.size == 0)
        return 0;
    if (entry.type == TIFF_SHORT || entry.type == TIFF_LONG)
        return tiff_number(&tiff, entry.value.data, entry.type == TIFF_SHORT ? 2 : 4);
    if (entry.type != TIFF_RATIONAL)
        return 0;
    double denominator = tiff_number(&tiff, entry.value.data + 4, 4);
    return denominator > 0 ? tiff_number(&tiff, entry.value.data, 4) / denominator : 0;
}

int exif_orientation(struct bytes exif)
{
    double orientation = find_number(exif, TAG_ORIENTATION);
    return orientation <= 8 ? (int)orientation : 0;
}

bool exif_resolution(struct bytes exif, double *x, double *y)
{
    enum { NO_UNIT = 1, CENTIMETRE = 3 }; /* the default is the inch */
    double unit = find_number(exif, TAG_RESOLUTION_UNIT);
    double metres = unit == CENTIMETRE ? 0.01 : METRES_PER_INCH;
    *x = find_number(exif, TAG_X_RESOLUTION) / metres;
    *y = find_number(exif, TAG_Y_RESOLUTION) / metres;
    return unit != NO_UNIT && *x > 0 && *y > 0;
}

void exif_make_minimal(int orientation, uint8_t exif[MINIMAL_EXIF_BYTES])
{
    static const uint8_t header_and_count[MINIMAL_EXIF_BYTES] = "MM\0*\0\0\0\x08\0\x01";
    memcpy(exif, header_and_count, MINIMAL_EXIF_BYTES);
    uint8_t *entry = exif + TIFF_HEADER_BYTES + 2;
    big_endian_set(entry, 2, TAG_ORIENTATION);
    big_endian_set(entry + 2, 2, TIFF_SHORT);
    big_endian_set(entry + 4, 4, 1);
    big_endian_set(entry + 8, 2, orientation);
}
