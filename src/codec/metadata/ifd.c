#include "codec/metadata/ifd.h"

#include "codec/metadata.h"

/* libtiff's limit too. Real directories have under 100. */
enum { MAX_ENTRIES = 4096 };

int ifd_type_size(int type)
{
    static const uint8_t sizes[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
    return type < COUNT_OF(sizes) ? sizes[type] : type == IFD_UTF8;
}

static uint64_t number_at(const struct ifd_file *file, const uint8_t *data, int size)
{
    uint64_t number = 0;
    for (int i = 0; i < size; i++)
        number = number << 8 | data[file->big_endian ? i : size - 1 - i];
    return number;
}

/* Of an offset, of a count of values, and of the values that an entry can hold itself. */
static int word_size(const struct ifd_file *file)
{
    return file->is_bigtiff ? 8 : 4;
}

bool ifd_file_open(struct ifd_file *file, const struct store *store, struct gpufilter_error *error)
{
    uint8_t header[16] = {0};
    if (!store_read(store, 0, header, MIN(store->size, sizeof header), error))
        return false;
    *file = (struct ifd_file){store, .big_endian = header[0] == 'M'};
    file->is_bigtiff = number_at(file, header + 2, 2) == '+';
    int word = word_size(file);
    file->first_directory = number_at(file, header + word, word);
    return store_holds(store, word, word) || FAIL_TRUNCATED_TIFF(error);
}

static bool is_unsigned_integer(int type)
{
    return type == IFD_BYTE || type == IFD_SHORT || type == IFD_LONG || type == IFD_POINTER ||
           type == IFD_LONG8 || type == IFD_POINTER8;
}

/* `raw` lies at `offset`. */
static struct ifd_entry parse_entry(const struct ifd_file *file, const uint8_t *raw,
                                    uint64_t offset)
{
    int word = word_size(file), values_at = 4 + word;
    struct ifd_entry entry = {.tag = (int)number_at(file, raw, 2),
                              .type = (int)number_at(file, raw + 2, 2),
                              .count = number_at(file, raw + 4, word),
                              .offset = offset + values_at};
    if (__builtin_mul_overflow(entry.count, ifd_type_size(entry.type), &entry.size))
        entry.size = UINT64_MAX;
    if (entry.size > (uint64_t)word)
        entry.offset = number_at(file, raw + values_at, word);
    else if (entry.size > 0 && is_unsigned_integer(entry.type))
        entry.number = number_at(file, raw + values_at, ifd_type_size(entry.type));
    return entry;
}

static bool require(struct ifd *ifd, uint64_t offset, uint64_t size, struct gpufilter_error *error)
{
    ifd->is_damaged = !store_holds(ifd->file->store, offset, size);
    return !ifd->is_damaged || FAIL_TRUNCATED_TIFF(error);
}

bool ifd_read(struct ifd *ifd, const struct ifd_file *file, uint64_t offset,
              struct gpufilter_error *error)
{
    *ifd = (struct ifd){file, .memory = ifd->memory};
    int word = word_size(file), count_size = file->is_bigtiff ? 8 : 2, entry_size = 4 + 2 * word;
    uint8_t start[8];
    if (!require(ifd, offset, count_size, error) ||
        !store_read(file->store, offset, start, count_size, error))
        return false;
    uint64_t count = number_at(file, start, count_size);
    ifd->is_damaged = offset < 2 * (uint64_t)word || count > MAX_ENTRIES;
    if (ifd->is_damaged)
        return FAIL(error, GPUFILTER_FAILED, "corrupt TIFF: a directory is not where it should be");
    offset += count_size;
    size_t raw_size = count * entry_size + word;
    if (!require(ifd, offset, raw_size, error) ||
        !buffer_reserve(&ifd->memory, count * sizeof *ifd->entries + raw_size, error))
        return false;
    struct ifd_entry *entries = ifd->memory.data;
    uint8_t *raw = (uint8_t *)(entries + count);
    if (!store_read(file->store, offset, raw, raw_size, error))
        return false;
    ifd->end = offset + raw_size;
    for (size_t i = 0; i < count; i++) {
        entries[i] = parse_entry(file, raw + i * entry_size, offset + i * entry_size);
        if (store_holds(file->store, entries[i].offset, entries[i].size))
            ifd->end = MAX(ifd->end, entries[i].offset + entries[i].size);
    }
    ifd->entries = entries;
    ifd->count = (int)count;
    ifd->next = number_at(file, raw + count * entry_size, word);
    return true;
}

void ifd_free(struct ifd *ifd)
{
    buffer_free(&ifd->memory);
}

const struct ifd_entry *ifd_find(const struct ifd *ifd, int tag)
{
    for (int i = 0; i < ifd->count; i++)
        if (ifd->entries[i].tag == tag)
            return &ifd->entries[i];
    return NULL;
}

uint64_t ifd_number(const struct ifd *ifd, int tag)
{
    const struct ifd_entry *entry = ifd_find(ifd, tag);
    return entry ? entry->number : 0;
}

bool ifd_load_bytes(const struct ifd *ifd, const struct ifd_entry *entry, struct buffer *values,
                    struct gpufilter_error *error)
{
    if (!store_holds(ifd->file->store, entry->offset, entry->size))
        return FAIL_TRUNCATED_TIFF(error);
    if (entry->size > MAX_METADATA_BYTES)
        return FAIL_TOO_MUCH_METADATA(error);
    if (!buffer_reserve(values, entry->size + 1, error))
        return false;
    ((uint8_t *)values->data)[entry->size] = '\0';
    return store_read(ifd->file->store, entry->offset, values->data, entry->size, error);
}

/* The size of the numbers whose bytes are in the file's order. */
static size_t number_size(const struct ifd_entry *entry, struct bytes values)
{
    enum { USER_COMMENT = 0x9286 };
    if (entry->tag == USER_COMMENT && bytes_begin_with(values, LITERAL_BYTES("UNICODE\0")))
        return 2;
    bool is_fraction = entry->type == IFD_RATIONAL || entry->type == IFD_SIGNED_RATIONAL;
    return is_fraction ? 4 : ifd_type_size(entry->type);
}

bool ifd_load_values(const struct ifd *ifd, const struct ifd_entry *entry, struct buffer *values,
                     struct gpufilter_error *error)
{
    if (!ifd_load_bytes(ifd, entry, values, error))
        return false;
    uint8_t *data = values->data;
    size_t size = number_size(entry, (struct bytes){data, entry->size});
    if (ifd->file->big_endian == HOST_IS_BIG_ENDIAN || size < 2)
        return true;
    size_t first = ifd_type_size(entry->type) == 1 ? sizeof "UNICODE" : 0;
    for (size_t at = first; at + size <= entry->size; at += size)
        for (size_t low = at, high = at + size - 1; low < high; low++, high--) {
            uint8_t byte = data[low];
            data[low] = data[high];
            data[high] = byte;
        }
    return true;
}
