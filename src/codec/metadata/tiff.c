#include "codec/metadata/tiff.h"

#include "base/common.h"
#include "codec/metadata/ifd.h"

bool tiff_open(struct tiff *tiff, struct bytes bytes)
{
    *tiff = (struct tiff){bytes, .big_endian = bytes_begin_with(bytes, LITERAL_BYTES("MM\0*"))};
    if (bytes.size < TIFF_HEADER_BYTES ||
        !(tiff->big_endian || bytes_begin_with(bytes, LITERAL_BYTES("II*\0"))))
        return false;
    tiff->first_directory = tiff_number(tiff, bytes.data + 4, 4);
    return true;
}

uint32_t tiff_number(const struct tiff *tiff, const uint8_t *data, int size)
{
    uint32_t value = big_endian_get(data, size);
    return tiff->big_endian ? value : __builtin_bswap32(value) >> (32 - 8 * size);
}

void tiff_set_number(const struct tiff *tiff, uint8_t *data, int size, uint32_t value)
{
    big_endian_set(data, size,
                   tiff->big_endian ? value : __builtin_bswap32(value) >> (32 - 8 * size));
}

int tiff_entry_count(const struct tiff *tiff, uint32_t directory)
{
    struct bytes rest = bytes_after(tiff->bytes, directory);
    if (directory < TIFF_HEADER_BYTES || rest.size < 2)
        return 0;
    return MIN(tiff_number(tiff, rest.data, 2), (rest.size - 2) / TIFF_ENTRY_BYTES);
}

bool tiff_entry(const struct tiff *tiff, uint32_t directory, int index, struct tiff_entry *entry)
{
    const uint8_t *raw = tiff->bytes.data + directory + 2 + index * TIFF_ENTRY_BYTES;
    *entry = (struct tiff_entry){raw, .tag = tiff_number(tiff, raw, 2),
                                 .type = tiff_number(tiff, raw + 2, 2)};
    uint64_t size = (uint64_t)ifd_type_size(entry->type) * tiff_number(tiff, raw + 4, 4);
    struct bytes place = {raw + 8, TIFF_INLINE_BYTES};
    if (size > TIFF_INLINE_BYTES)
        place = bytes_after(tiff->bytes, tiff_number(tiff, raw + 8, 4));
    entry->value = (struct bytes){place.data, size};
    bool is_classic = entry->type <= IFD_POINTER || entry->type == IFD_UTF8;
    return is_classic && ifd_type_size(entry->type) > 0 && size <= place.size;
}

bool tiff_find(const struct tiff *tiff, int tag, struct tiff_entry *entry)
{
    int count = tiff_entry_count(tiff, tiff->first_directory);
    for (int i = 0; i < count; i++)
        if (tiff_entry(tiff, tiff->first_directory, i, entry) && entry->tag == tag)
            return true;
    return false;
}
