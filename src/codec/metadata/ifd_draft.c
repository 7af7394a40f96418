#include "codec/metadata/ifd_draft.h"

#include "codec/metadata.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In the order in which they are written. */
enum directory_kind { MAIN, EXIF, GPS, INTEROPERABILITY, DIRECTORY_KINDS };

static const struct {
    enum directory_kind parent;
    int tag;
} pointers[DIRECTORY_KINDS] = {
    [EXIF] = {MAIN, TIFF_TAG_EXIF},
    [GPS] = {MAIN, TIFF_TAG_GPS},
    [INTEROPERABILITY] = {EXIF, TIFF_TAG_INTEROPERABILITY},
};

/* A camera writes about 100. The limit bounds what a file of many pages keeps until its end. */
enum { MAX_COPIED_FIELDS = 512 };

struct field {
    uint8_t directory, child; /* a pointer has a child, and no values */
    uint16_t tag, type;
    uint32_t count;
    union {
        uint8_t bytes[8]; /* where they fit */
        uint64_t offset; /* else among the draft's values, and once those are written in the file */
    };
};

static struct field *fields_of(const struct ifd_draft *draft)
{
    return (struct field *)draft->fields.data;
}

static size_t values_size(const struct field *field)
{
    return (size_t)field->count * ifd_type_size(field->type);
}

int ifd_draft_count(const struct ifd_draft *draft)
{
    return (int)(draft->fields.size / sizeof(struct field));
}

void ifd_draft_free(struct ifd_draft *draft)
{
    free(draft->fields.data);
    free(draft->values.data);
    *draft = (struct ifd_draft){0};
}

static void append(struct ifd_draft *draft, struct byte_list *list, const void *data, size_t size)
{
    struct gpufilter_error error;
    draft->lacks_memory |= !byte_list_append(list, (struct bytes){data, size}, &error);
}

static bool has_field(const struct ifd_draft *draft, int directory, int tag)
{
    for (int i = 0; i < ifd_draft_count(draft); i++)
        if (fields_of(draft)[i].directory == directory && fields_of(draft)[i].tag == tag)
            return true;
    return false;
}

bool ifd_draft_has(const struct ifd_draft *draft, int tag)
{
    return has_field(draft, MAIN, tag);
}

/* Zeros make up what `values` lack, which is a byte at most. */
static void add_field(struct ifd_draft *draft, struct field field, struct bytes values)
{
    if (has_field(draft, field.directory, field.tag))
        return;
    size_t size = values_size(&field);
    if (size > sizeof field.bytes) {
        field.offset = draft->values.size;
        append(draft, &draft->values, values.data, values.size);
        append(draft, &draft->values, "\0", ROUND_UP(size, 2) - values.size);
    } else if (values.size > 0) {
        memcpy(field.bytes, values.data, values.size);
    }
    append(draft, &draft->fields, &field, sizeof field);
}

void ifd_draft_add(struct ifd_draft *draft, int tag, enum ifd_type type, size_t count,
                   const void *values)
{
    add_field(draft, (struct field){.tag = tag, .type = type, .count = count},
              (struct bytes){values, count * ifd_type_size(type)});
}

void ifd_draft_add_number(struct ifd_draft *draft, int tag, uint32_t number)
{
    if (number <= UINT16_MAX)
        ifd_draft_add(draft, tag, IFD_SHORT, 1, &(uint16_t){number});
    else
        ifd_draft_add(draft, tag, IFD_LONG, 1, &number);
}

/* The first convergent of its continued fraction that is as good as exact, or the last that fits.
 */
void ifd_draft_add_fraction(struct ifd_draft *draft, int tag, double number)
{
    double rest = fmin(number, UINT32_MAX), fraction[2] = {floor(rest), 1}, earlier[2] = {1, 0};
    while (fabs(fraction[0] / fraction[1] - number) > 1e-14 * number && rest > floor(rest)) {
        rest = 1 / (rest - floor(rest));
        double next[2] = {floor(rest) * fraction[0] + earlier[0],
                          floor(rest) * fraction[1] + earlier[1]};
        if (fmax(next[0], next[1]) > UINT32_MAX)
            break;
        memcpy(earlier, fraction, sizeof earlier);
        memcpy(fraction, next, sizeof fraction);
    }
    ifd_draft_add(draft, tag, IFD_RATIONAL, 1,
                  (uint32_t[]){(uint32_t)fraction[0], (uint32_t)fraction[1]});
}

void ifd_draft_add_text(struct ifd_draft *draft, int tag, struct bytes text)
{
    add_field(draft, (struct field){.tag = tag, .type = IFD_ASCII, .count = text.size + 1}, text);
}

static bool copy_entry(struct ifd_draft *draft, enum directory_kind directory,
                       const struct ifd *ifd, const struct ifd_entry *entry,
                       struct gpufilter_error *error)
{
    int type = entry->type == IFD_UTF8 ? IFD_ASCII : entry->type;
    if (entry->size == 0)
        return true;
    if (type >= IFD_POINTER || ifd_draft_count(draft) >= MAX_COPIED_FIELDS ||
        !ifd_holds_values(ifd->file, entry)) {
        draft->is_incomplete = true;
        return true;
    }
    if (draft->values.size + entry->size > MAX_METADATA_BYTES)
        return FAIL_TOO_MUCH_METADATA(error);
    uint64_t room[32]; /* spares most values an allocation */
    bool is_short = entry->size < sizeof room;
    struct buffer values = is_short ? (struct buffer){room, sizeof room} : (struct buffer){0};
    bool is_loaded = ifd_load_values(ifd, entry, &values, error);
    if (is_loaded)
        add_field(draft, (struct field){directory, MAIN, entry->tag, type, .count = entry->count},
                  (struct bytes){values.data, entry->size});
    if (!is_short)
        buffer_free(&values);
    return is_loaded;
}

bool ifd_draft_copy(struct ifd_draft *draft, const struct ifd *ifd, const struct ifd_entry *entry,
                    struct gpufilter_error *error)
{
    return copy_entry(draft, MAIN, ifd, entry, error);
}

static bool is_pointer(int tag)
{
    return tag == TIFF_TAG_EXIF || tag == TIFF_TAG_GPS || tag == TIFF_TAG_INTEROPERABILITY;
}

bool any_tag(int pointer, int tag)
{
    (void)pointer, (void)tag;
    return true;
}

static bool copy_below(struct ifd_draft *draft, const struct ifd *ifd, tag_choice *wants,
                       struct gpufilter_error *error)
{
    struct ifd all[DIRECTORY_KINDS] = {*ifd};
    bool ok = true;
    for (enum directory_kind kind = EXIF; ok && kind < DIRECTORY_KINDS; kind++) {
        struct ifd *child = &all[kind];
        uint64_t offset = ifd_number(&all[pointers[kind].parent], pointers[kind].tag);
        ok = offset == 0 || ifd_read(child, ifd->file, offset, error) || child->is_damaged;
        draft->is_incomplete |= child->is_damaged;
        for (int i = 0; ok && i < child->count; i++)
            ok = is_pointer(child->entries[i].tag) ||
                 !wants(pointers[kind].tag, child->entries[i].tag) ||
                 copy_entry(draft, kind, child, &child->entries[i], error);
    }
    for (enum directory_kind kind = EXIF; kind < DIRECTORY_KINDS; kind++)
        ifd_free(&all[kind]);
    return ok;
}

bool ifd_draft_copy_below(struct ifd_draft *draft, const struct ifd *ifd,
                          struct gpufilter_error *error)
{
    return copy_below(draft, ifd, any_tag, error);
}

bool ifd_draft_copy_block(struct ifd_draft *draft, struct bytes block, tag_choice *wants,
                          struct gpufilter_error *error)
{
    struct store store = store_of_bytes(block);
    struct ifd_file file;
    struct ifd ifd = {0};
    bool ok =
        ifd_file_open(&file, &store, error) && ifd_read(&ifd, &file, file.first_directory, error);
    for (int i = 0; ok && i < ifd.count; i++) {
        const struct ifd_entry *entry = &ifd.entries[i];
        ok = is_pointer(entry->tag) || !wants(0, entry->tag) ||
             ifd_draft_copy(draft, &ifd, entry, error);
    }
    ok = ok && copy_below(draft, &ifd, wants, error);
    ifd_free(&ifd);
    return ok;
}

static int count_in(const struct ifd_draft *draft, enum directory_kind directory)
{
    int count = 0;
    for (int i = 0; i < ifd_draft_count(draft); i++)
        count += fields_of(draft)[i].directory == directory;
    return count;
}

static int compare_fields(const void *first, const void *second)
{
    const struct field *a = first, *b = second;
    return a->directory != b->directory ? a->directory - b->directory : a->tag - b->tag;
}

bool ifd_draft_write_values(struct ifd_draft *draft, struct sink sink, uint64_t *offset,
                            struct gpufilter_error *error)
{
    for (enum directory_kind kind = INTEROPERABILITY; kind > MAIN; kind--)
        if (count_in(draft, kind) > 0)
            add_field(draft,
                      (struct field){pointers[kind].parent, kind, pointers[kind].tag, IFD_LONG,
                                     .count = 1},
                      (struct bytes){0});
    if (draft->lacks_memory)
        return FAIL_NO_MEMORY(error);
    struct field *fields = fields_of(draft);
    qsort(fields, ifd_draft_count(draft), sizeof *fields, compare_fields);
    for (int i = 0; i < ifd_draft_count(draft); i++)
        if (values_size(&fields[i]) > sizeof fields[i].bytes)
            fields[i].offset += *offset;
    struct byte_list values = draft->values;
    draft->values = (struct byte_list){0};
    *offset += values.size;
    bool is_written = values.size == 0 || sink_write(sink, values.data, values.size, error);
    free(values.data);
    return is_written;
}

/* In a classic TIFF, values of 5 to 8 bytes follow their directory, in 8 bytes each. */
static bool follows_directory(const struct field *field, bool is_bigtiff)
{
    return !is_bigtiff && values_size(field) > 4 && values_size(field) <= sizeof field->bytes;
}

static size_t table_size(int entries, bool is_bigtiff)
{
    return is_bigtiff ? 8 + 20 * entries + 8 : 2 + 12 * entries + 4;
}

/* Of the directories before `end`. */
static uint64_t size_before(const struct ifd_draft *draft, enum directory_kind end, bool is_bigtiff)
{
    uint64_t size = 0;
    for (enum directory_kind kind = MAIN; kind < end; kind++)
        size += count_in(draft, kind) ? table_size(count_in(draft, kind), is_bigtiff) : 0;
    for (int i = 0; i < ifd_draft_count(draft); i++)
        if (fields_of(draft)[i].directory < end &&
            follows_directory(&fields_of(draft)[i], is_bigtiff))
            size += sizeof fields_of(draft)[i].bytes;
    return size;
}

uint64_t ifd_draft_directories_size(const struct ifd_draft *draft, bool is_bigtiff)
{
    return size_before(draft, DIRECTORY_KINDS, is_bigtiff);
}

static uint8_t *put_number(uint8_t *at, uint64_t number, int size)
{
    return mempcpy(at, (uint8_t *)&number + (HOST_IS_BIG_ENDIAN ? 8 - size : 0), size);
}

/* Into `all`, the draft's directories, which will lie at `offset`. */
static void put_directory(const struct ifd_draft *draft, enum directory_kind kind, bool is_bigtiff,
                          uint64_t link, uint8_t *all, uint64_t offset)
{
    int count = count_in(draft, kind), word = is_bigtiff ? 8 : 4;
    uint8_t *at = all + size_before(draft, kind, is_bigtiff);
    uint8_t *behind = at + table_size(count, is_bigtiff);
    at = put_number(at, count, is_bigtiff ? 8 : 2);
    for (int i = 0; i < ifd_draft_count(draft); i++) {
        const struct field *field = &fields_of(draft)[i];
        if (field->directory != kind)
            continue;
        at = put_number(at, field->tag, 2);
        at = put_number(at, field->child && is_bigtiff ? IFD_POINTER8 : field->type, 2);
        at = put_number(at, field->count, word);
        if (field->child) {
            at = put_number(at, offset + size_before(draft, field->child, is_bigtiff), word);
        } else if (follows_directory(field, is_bigtiff)) {
            at = put_number(at, offset + (behind - all), word);
            behind = mempcpy(behind, field->bytes, sizeof field->bytes);
        } else if (values_size(field) > sizeof field->bytes) {
            at = put_number(at, field->offset, word);
        } else {
            at = mempcpy(at, field->bytes, word);
        }
    }
    put_number(at, link, word);
}

bool ifd_draft_write_directories(const struct ifd_draft *draft, bool is_bigtiff, bool is_last,
                                 struct sink sink, uint64_t *offset, struct gpufilter_error *error)
{
    size_t size = ifd_draft_directories_size(draft, is_bigtiff);
    struct buffer all = {0};
    if (!buffer_reserve(&all, size, error))
        return false;
    for (enum directory_kind kind = MAIN; kind < DIRECTORY_KINDS; kind++)
        if (count_in(draft, kind) > 0)
            put_directory(draft, kind, is_bigtiff, kind == MAIN && !is_last ? *offset + size : 0,
                          all.data, *offset);
    *offset += size;
    bool is_written = sink_write(sink, all.data, size, error);
    buffer_free(&all);
    return is_written;
}

void ifd_draft_make_header(uint8_t header[IFD_HEADER_BYTES], bool is_bigtiff,
                           uint64_t first_directory)
{
    memset(header, 0, IFD_HEADER_BYTES);
    memset(header, HOST_IS_BIG_ENDIAN ? 'M' : 'I', 2);
    put_number(header + 2, is_bigtiff ? '+' : '*', 2);
    int word = is_bigtiff ? 8 : 4;
    put_number(header + 4, word, 2); /* which a classic TIFF has no place for */
    put_number(header + word, first_directory, word);
}

bool ifd_draft_write_block(struct ifd_draft *draft, struct byte_list *block,
                           struct gpufilter_error *error)
{
    uint8_t header[IFD_HEADER_BYTES];
    uint64_t offset = TIFF_HEADER_BYTES;
    struct sink sink = byte_list_sink(block);
    ifd_draft_make_header(header, false, offset + draft->values.size);
    return sink_write(sink, header, TIFF_HEADER_BYTES, error) &&
           ifd_draft_write_values(draft, sink, &offset, error) &&
           ifd_draft_write_directories(draft, false, true, sink, &offset, error);
}
