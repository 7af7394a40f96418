#include "codec/metadata/ifd.h"

#include "codec/metadata.h"

#include <string.h>

/* libtiff's limit too. Real directories have under 100. */
enum { MAX_ENTRIES = 4096 };

int ifd_type_size(int type)
{
    static const uint8_t sizes[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
    return type < COUNT_OF(sizes) ? sizes[type] : type == IFD_UTF8;
}

uint64_t ifd_get(const struct ifd_file *file, const uint8_t *data, int size)
{
    uint64_t number = 0;
    for (int i = 0; i < size; i++)
        number = number << 8 | data[file->big_endian ? i : size - 1 - i];
    return number;
}

void ifd_set(const struct ifd_file *file, uint8_t *data, int size, uint64_t number)
{
    for (int i = 0; i < size; i++, number >>= 8)
        data[file->big_endian ? size - 1 - i : i] = (uint8_t)number;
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
    *file = (struct ifd_file){*store, .big_endian = header[0] == 'M'};
    file->is_bigtiff = ifd_get(file, header + 2, 2) == '+';
    int word = word_size(file);
    file->first_directory = ifd_get(file, header + word, word);
    return store_holds(store, word, word) || FAIL_TRUNCATED_TIFF(error);
}

static bool is_fraction(int type)
{
    return type == IFD_RATIONAL || type == IFD_SIGNED_RATIONAL;
}

/* An integer, or one part of a fraction; 0 if it is negative or of another type. */
static uint64_t integer_at(const struct ifd_file *file, const uint8_t *data, int type)
{
    bool is_signed = type == IFD_SIGNED_BYTE || type == IFD_SIGNED_SHORT ||
                     type == IFD_SIGNED_LONG || type == IFD_SIGNED_LONG8 ||
                     type == IFD_SIGNED_RATIONAL;
    bool is_unsigned = type == IFD_BYTE || type == IFD_SHORT || type == IFD_LONG ||
                       type == IFD_LONG8 || type == IFD_RATIONAL || type == IFD_POINTER ||
                       type == IFD_POINTER8;
    int size = is_fraction(type) ? 4 : ifd_type_size(type);
    uint64_t number = ifd_get(file, data, size);
    return is_unsigned || (is_signed && number >> (8 * size - 1) == 0) ? number : 0;
}

/* `raw` lies at `offset`. */
static struct ifd_entry parse_entry(const struct ifd_file *file, const uint8_t *raw,
                                    uint64_t offset)
{
    int word = word_size(file), values_at = 4 + word;
    struct ifd_entry entry = {.tag = (int)ifd_get(file, raw, 2),
                              .type = (int)ifd_get(file, raw + 2, 2),
                              .count = ifd_get(file, raw + 4, word),
                              .offset = offset + values_at};
    if (__builtin_mul_overflow(entry.count, ifd_type_size(entry.type), &entry.size))
        entry.size = UINT64_MAX;
    if (entry.size > (uint64_t)word)
        entry.offset = ifd_get(file, raw + values_at, word);
    else if (entry.size > 0 && !is_fraction(entry.type))
        entry.number = integer_at(file, raw + values_at, entry.type);
    return entry;
}

bool ifd_read_value(const struct ifd_file *file, const struct ifd_entry *entry, double *value,
                    struct gpufilter_error *error)
{
    uint8_t data[8] = {0};
    *value = 0;
    if (entry->size == 0 || !ifd_holds_values(file, entry))
        return true;
    if (!store_read(&file->store, entry->offset, data, ifd_type_size(entry->type), error))
        return false;
    uint64_t divisor = is_fraction(entry->type) ? integer_at(file, data + 4, entry->type) : 1;
    if (divisor > 0)
        *value = (double)integer_at(file, data, entry->type) / (double)divisor;
    return true;
}

static bool require(struct ifd *ifd, uint64_t offset, uint64_t size, struct gpufilter_error *error)
{
    ifd->is_damaged = !store_holds(&ifd->file->store, offset, size);
    return !ifd->is_damaged || FAIL_TRUNCATED_TIFF(error);
}

bool ifd_read(struct ifd *ifd, const struct ifd_file *file, uint64_t offset,
              struct gpufilter_error *error)
{
    *ifd = (struct ifd){file, .memory = ifd->memory};
    int word = word_size(file), count_size = file->is_bigtiff ? 8 : 2, entry_size = 4 + 2 * word;
    uint8_t start[8];
    if (!require(ifd, offset, count_size, error) ||
        !store_read(&file->store, offset, start, count_size, error))
        return false;
    uint64_t count = ifd_get(file, start, count_size);
    ifd->is_damaged = offset < 2 * (uint64_t)word || count > MAX_ENTRIES;
    if (ifd->is_damaged)
        return FAIL(error, GPUFILTER_FAILED, "corrupt TIFF: a directory is not where it should be");
    offset += count_size;
    size_t raw_size = count * entry_size + word;
    if (!require(ifd, offset, raw_size - word, error) ||
        !buffer_reserve(&ifd->memory, count * sizeof *ifd->entries + raw_size, error))
        return false;
    struct ifd_entry *entries = ifd->memory.data;
    uint8_t *raw = (uint8_t *)(entries + count);
    ifd->end = MIN(offset + raw_size, file->store.size);
    ifd->lacks_link = ifd->end < offset + raw_size;
    memset(raw + raw_size - word, 0, word);
    if (!store_read(&file->store, offset, raw, ifd->end - offset, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        entries[i] = parse_entry(file, raw + i * entry_size, offset + i * entry_size);
        if (ifd_holds_values(file, &entries[i]))
            ifd->end = MAX(ifd->end, entries[i].offset + entries[i].size);
    }
    ifd->entries = entries;
    ifd->count = (int)count;
    ifd->next = ifd_get(file, raw + count * entry_size, word);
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
    if (!ifd_holds_values(ifd->file, entry))
        return FAIL_TRUNCATED_TIFF(error);
    if (entry->size > MAX_METADATA_BYTES)
        return FAIL_TOO_MUCH_METADATA(error);
    if (!buffer_reserve(values, entry->size + 1, error))
        return false;
    ((uint8_t *)values->data)[entry->size] = '\0';
    return store_read(&ifd->file->store, entry->offset, values->data, entry->size, error);
}

/* The size of the numbers whose bytes are in the file's order. */
static size_t number_size(const struct ifd_entry *entry, struct bytes values)
{
    enum { USER_COMMENT = 0x9286 };
    if (entry->tag == USER_COMMENT && bytes_begin_with(values, LITERAL_BYTES("UNICODE\0")))
        return 2;
    return is_fraction(entry->type) ? 4 : ifd_type_size(entry->type);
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

bool ifd_block_open(struct ifd_file *block, struct bytes bytes)
{
    struct store store = store_of_bytes(bytes);
    struct gpufilter_error error;
    return (bytes_begin_with(bytes, LITERAL_BYTES("MM\0*")) ||
            bytes_begin_with(bytes, LITERAL_BYTES("II*\0"))) &&
           ifd_file_open(block, &store, &error);
}

int ifd_block_count(const struct ifd_file *block, uint64_t directory)
{
    if (directory < TIFF_HEADER_BYTES || !store_holds(&block->store, directory, 2))
        return 0;
    return (int)MIN(ifd_get(block, block->store.memory + directory, 2),
                    (block->store.size - directory - 2) / TIFF_ENTRY_BYTES);
}

bool ifd_block_entry(const struct ifd_file *block, uint64_t directory, int index,
                     struct ifd_entry *entry)
{
    uint64_t offset = ifd_block_entry_offset(directory, index);
    *entry = parse_entry(block, block->store.memory + offset, offset);
    bool is_classic = entry->type <= IFD_POINTER || entry->type == IFD_UTF8;
    return is_classic && ifd_type_size(entry->type) > 0 && ifd_holds_values(block, entry);
}

bool ifd_block_find(const struct ifd_file *block, int tag, struct ifd_entry *entry)
{
    int count = ifd_block_count(block, block->first_directory);
    for (int i = 0; i < count; i++)
        if (ifd_block_entry(block, block->first_directory, i, entry) && entry->tag == tag)
            return true;
    return false;
}

bool ifd_block_descend(struct ifd_file *block, int tag)
{
    struct ifd_entry pointer;
    if (!ifd_block_find(block, tag, &pointer))
        return false;
    block->first_directory = ifd_get(block, ifd_block_values(block, &pointer).data, 4);
    return true;
}
