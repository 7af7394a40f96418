/* EXIF is cleaned by copying what is known to be harmless to the same offset in zeroed memory. So
 * unknown tags keep their meaning, and bytes that no kept entry refers to are gone. Only
 * directories are rewritten, and one whose place anything else has a claim to moves to the end. */
#include "base/common.h"
#include "codec/metadata/ifd.h"
#include "codec/metadata/kinds.h"

#include <string.h>

/* The only directories followed from the first. */
static const uint16_t directory_tags[] = {TIFF_TAG_EXIF, TIFF_TAG_GPS, TIFF_TAG_INTEROPERABILITY};

static const uint16_t preview_tags[] = {
    0x0111, 0x0117, 0x0144, 0x0145, /* strips and tiles */
    0x0201, 0x0202,                 /* a JPEG thumbnail */
};

/* These hold more than a preview, but may hold that too. */
static const uint16_t block_tags[] = {
    0x014a,                 /* SubIFDs */
    0x02bc, 0x83bb, 0x8649, /* XMP, IPTC and Photoshop blocks, which have their own */
    0x927c, 0xc634,         /* maker notes */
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

/* The first directory, and then that of each tag. */
enum { DIRECTORIES = 1 + COUNT_OF(directory_tags) };

enum { COUNT_BYTES = 2, LINK_BYTES = 4, FRAME_BYTES = COUNT_BYTES + LINK_BYTES };

/* Real directories have under 100. */
enum { MAX_MOVED_ENTRIES = (EXIF_SLACK / DIRECTORIES - FRAME_BYTES - 1) / TIFF_ENTRY_BYTES };

struct directory {
    uint32_t offset; /* 0 until it is met */
    const struct directory *parent;
    int index_in_parent;
    int kept;    /* entries */
    size_t room; /* from its offset to the first byte that something else owns */
    uint32_t new_offset;
};

struct exif_cleaner {
    struct ifd_file tiff;
    uint8_t *clean;
    size_t size;   /* the end of all that was kept */
    size_t budget; /* bytes of values still to be looked at; bounds the work if they overlap */
    struct directory directories[DIRECTORIES];
    bool drops_private_data;
};

static int find_tag(const uint16_t *tags, int count, int tag)
{
    for (int i = 0; i < count; i++)
        if (tags[i] == tag)
            return i;
    return -1;
}

/* Where an entry's directory belongs among the cleaner's, or NULL if it is no pointer to one. */
static struct directory *directory_of(struct exif_cleaner *cleaner, const struct ifd_entry *entry)
{
    int which = find_tag(directory_tags, COUNT_OF(directory_tags), entry->tag);
    return which < 0 ? NULL : &cleaner->directories[1 + which];
}

static bool is_new_directory(const struct exif_cleaner *cleaner, uint32_t offset)
{
    for (int i = 0; i < DIRECTORIES; i++)
        if (cleaner->directories[i].offset == offset)
            return false;
    return ifd_block_count(&cleaner->tiff, offset) > 0;
}

/* Follows the first pointer under each tag that does not close a loop. */
static void find_directories(struct exif_cleaner *cleaner)
{
    const struct ifd_file *tiff = &cleaner->tiff;
    const struct directory *queue[DIRECTORIES] = {cleaner->directories};
    cleaner->directories[0] = (struct directory){tiff->first_directory, .room = SIZE_MAX};
    for (int done = 0, found = 1; done < found; done++) {
        const struct directory *parent = queue[done];
        for (int i = 0; i < ifd_block_count(tiff, parent->offset); i++) {
            struct ifd_entry entry;
            if (!ifd_block_entry(tiff, parent->offset, i, &entry) || entry.size != 4)
                continue;
            struct directory *child = directory_of(cleaner, &entry);
            uint32_t offset = ifd_get(tiff, ifd_block_values(tiff, &entry).data, 4);
            if (child && !child->offset && is_new_directory(cleaner, offset)) {
                *child = (struct directory){offset, parent, i, .room = SIZE_MAX};
                queue[found++] = child;
            }
        }
    }
}

static bool is_harmless(struct exif_cleaner *cleaner, const struct ifd_entry *entry)
{
    struct bytes value = ifd_block_values(&cleaner->tiff, entry);
    if (entry->type == IFD_POINTER || value.size > cleaner->budget ||
        find_tag(block_tags, COUNT_OF(block_tags), entry->tag) >= 0)
        return false;
    if (value.size <= TIFF_INLINE_BYTES)
        return true;
    cleaner->budget -= value.size;
    return value.size <= MAX_UNKNOWN_BYTES ||
           (!bytes_contain(value, LITERAL_BYTES("\xff\xd8\xff")) &&
            (entry->type == IFD_ASCII ||
             find_tag(long_tags, COUNT_OF(long_tags), entry->tag) >= 0));
}

/* Gives the same answers on every pass over all entries that starts with a full budget. */
static bool is_kept(struct exif_cleaner *cleaner, const struct directory *directory, int index,
                    struct ifd_entry *entry)
{
    if (!ifd_block_entry(&cleaner->tiff, directory->offset, index, entry) ||
        find_tag(preview_tags, COUNT_OF(preview_tags), entry->tag) >= 0)
        return false;
    const struct directory *child = directory_of(cleaner, entry);
    if (child)
        return child->parent == directory && child->index_in_parent == index;
    bool harmless = is_harmless(cleaner, entry);
    cleaner->drops_private_data |= !harmless;
    return harmless;
}

static void claim(struct exif_cleaner *cleaner, size_t offset, size_t size)
{
    for (struct directory *each = cleaner->directories; each < cleaner->directories + DIRECTORIES;
         each++)
        if (offset + size > each->offset)
            each->room = MIN(each->room, offset - MIN(offset, each->offset));
    cleaner->size = MAX(cleaner->size, offset + size);
}

static void copy_values(struct exif_cleaner *cleaner, struct directory *directory)
{
    for (int i = 0; i < ifd_block_count(&cleaner->tiff, directory->offset); i++) {
        struct ifd_entry entry;
        if (!is_kept(cleaner, directory, i, &entry))
            continue;
        directory->kept++;
        if (entry.size > TIFF_INLINE_BYTES) {
            memcpy(cleaner->clean + entry.offset, ifd_block_values(&cleaner->tiff, &entry).data,
                   entry.size);
            claim(cleaner, entry.offset, entry.size);
        }
    }
}

static size_t directory_size(const struct directory *directory)
{
    return FRAME_BYTES + (size_t)directory->kept * TIFF_ENTRY_BYTES;
}

/* Some cameras leave out the link that ends a directory, and put a value or a directory there. */
static void place_directories(struct exif_cleaner *cleaner)
{
    struct directory *all = cleaner->directories;
    for (struct directory *each = all; each < all + DIRECTORIES; each++)
        if (each->offset && directory_size(each) <= each->room) {
            each->new_offset = each->offset;
            claim(cleaner, each->offset, directory_size(each));
        }
    for (struct directory *each = all; each < all + DIRECTORIES; each++)
        if (each->offset && !each->new_offset) {
            each->kept = MIN(each->kept, MAX_MOVED_ENTRIES);
            each->new_offset = ROUND_UP(cleaner->size, 2);
            cleaner->size = each->new_offset + directory_size(each);
        }
}

/* Closes up the entries that are kept. The link, to the thumbnail's directory, stays zero. */
static void write_directory(struct exif_cleaner *cleaner, const struct directory *directory)
{
    const struct ifd_file *tiff = &cleaner->tiff;
    uint8_t *start = cleaner->clean + directory->new_offset;
    ifd_set(tiff, start, COUNT_BYTES, directory->kept);
    for (int i = 0, written = 0; i < ifd_block_count(tiff, directory->offset); i++) {
        struct ifd_entry entry;
        if (!is_kept(cleaner, directory, i, &entry) || written == directory->kept)
            continue;
        uint8_t *copy = start + COUNT_BYTES + written++ * TIFF_ENTRY_BYTES;
        memcpy(copy, tiff->store.memory + ifd_block_entry_offset(directory->offset, i),
               TIFF_ENTRY_BYTES);
        const struct directory *child = directory_of(cleaner, &entry);
        if (child)
            ifd_set(tiff, copy + TIFF_ENTRY_BYTES - 4, 4, child->new_offset);
    }
}

size_t exif_clean(struct bytes exif, uint8_t *clean, bool *drops_private_data)
{
    *drops_private_data |= exif_is_damaged(exif);
    bytes_take_prefix(&exif, LITERAL_BYTES(EXIF_PREFIX));
    struct exif_cleaner cleaner = {.clean = clean, .budget = 4 * exif.size};
    if (!ifd_block_open(&cleaner.tiff, exif) ||
        ifd_block_count(&cleaner.tiff, cleaner.tiff.first_directory) == 0)
        return 0;
    find_directories(&cleaner);
    for (int i = 0; i < DIRECTORIES; i++)
        copy_values(&cleaner, &cleaner.directories[i]);
    place_directories(&cleaner);
    cleaner.budget = 4 * exif.size;
    for (int i = 0; i < DIRECTORIES; i++)
        if (cleaner.directories[i].offset)
            write_directory(&cleaner, &cleaner.directories[i]);
    memcpy(clean, exif.data, TIFF_HEADER_BYTES);
    ifd_set(&cleaner.tiff, clean + TIFF_HEADER_BYTES - 4, 4, cleaner.directories->new_offset);
    *drops_private_data |= cleaner.drops_private_data;
    return MIN(ROUND_UP(cleaner.size, 2), MAX(cleaner.size, exif.size)); /* with its padding */
}

bool exif_is_damaged(struct bytes exif)
{
    struct ifd_file tiff;
    bytes_take_prefix(&exif, LITERAL_BYTES(EXIF_PREFIX));
    if (!ifd_block_open(&tiff, exif))
        return exif.size > 0;
    return ifd_block_count(&tiff, tiff.first_directory) == 0 &&
           !bytes_begin_with(bytes_after(exif, tiff.first_directory), LITERAL_BYTES("\0\0"));
}

/* The one integer or fraction under a tag of the first directory, or 0. */
static double find_number(struct bytes exif, int tag)
{
    struct ifd_file tiff;
    struct ifd_entry entry;
    struct gpufilter_error error;
    double value;
    return ifd_block_open(&tiff, exif) && ifd_block_find(&tiff, tag, &entry) &&
                   ifd_read_value(&tiff, &entry, &value, &error)
               ? value
               : 0;
}

int exif_orientation(struct bytes exif)
{
    double orientation = find_number(exif, TIFF_TAG_ORIENTATION);
    return orientation <= 8 ? (int)orientation : 0;
}

bool exif_resolution(struct bytes exif, double *x, double *y)
{
    double unit = find_number(exif, TIFF_TAG_RESOLUTION_UNIT);
    double metres = unit == TIFF_CENTIMETRE ? 0.01 : METRES_PER_INCH;
    *x = find_number(exif, TIFF_TAG_X_RESOLUTION) / metres;
    *y = find_number(exif, TIFF_TAG_Y_RESOLUTION) / metres;
    return unit != TIFF_NO_UNIT && *x > 0 && *y > 0;
}

void exif_make_minimal(int orientation, uint8_t exif[MINIMAL_EXIF_BYTES])
{
    static const uint8_t header_and_count[MINIMAL_EXIF_BYTES] = "MM\0*\0\0\0\x08\0\x01";
    memcpy(exif, header_and_count, MINIMAL_EXIF_BYTES);
    uint8_t *entry = exif + TIFF_HEADER_BYTES + 2;
    big_endian_set(entry, 2, TIFF_TAG_ORIENTATION);
    big_endian_set(entry + 2, 2, IFD_SHORT);
    big_endian_set(entry + 4, 4, 1);
    big_endian_set(entry + 8, 2, orientation);
}
