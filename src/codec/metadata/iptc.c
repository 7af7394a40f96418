/* IPTC's IIM records, and the Photoshop resources that wrap them. */
#include "base/common.h"
#include "codec/metadata/kinds.h"

#include <string.h>

enum { IPTC_RESOURCE = 0x0404, DATASET_MARKER = 0x1c };

/* A resource is a signature, a 2-byte number, a name with its length before it, a 4-byte size and
 * the data. Name and data are each padded to be even. */
static struct bytes find_iptc_resource(struct bytes resources)
{
    enum { NUMBER_AT = 4, NAME_AT = 6 };
    while (resources.size > NAME_AT) {
        struct bytes rest =
            bytes_after(resources, NAME_AT + ROUND_UP(1 + resources.data[NAME_AT], 2));
        if (rest.size < 4)
            break;
        size_t size = MIN(big_endian_get(rest.data, 4), rest.size - 4);
        if (big_endian_get(resources.data + NUMBER_AT, 2) == IPTC_RESOURCE)
            return (struct bytes){rest.data + 4, size};
        resources = bytes_after(rest, 4 + ROUND_UP(size, 2));
    }
    return (struct bytes){resources.data, 0};
}

/* A dataset is a marker, a record, a number, a 2-byte length and the data. With its top bit set,
 * that length counts the bytes of the real one. Returns 0 if no whole dataset is next. */
static size_t dataset_size(struct bytes records)
{
    size_t header = 5;
    if (records.size < header || records.data[0] != DATASET_MARKER)
        return 0;
    size_t length = big_endian_get(records.data + 3, 2);
    if (length & 0x8000) {
        size_t length_bytes = length & 0x7fff;
        if (length_bytes > 4 || records.size < header + length_bytes)
            return 0;
        length = big_endian_get(records.data + header, length_bytes);
        header += length_bytes;
    }
    return length <= records.size - header ? header + length : 0;
}

/* Records 1 and 2 describe the picture, but 2:200 to 2:202 are a preview. The rest are pixels. */
static bool is_description(int record, int number)
{
    return record == 1 || (record == 2 && (number < 200 || number > 202));
}

size_t iptc_clean(struct bytes iptc, uint8_t *clean)
{
    if (bytes_take_prefix(&iptc, LITERAL_BYTES(PHOTOSHOP_PREFIX)) ||
        bytes_begin_with(iptc, LITERAL_BYTES("8BIM")))
        iptc = find_iptc_resource(iptc);
    size_t kept = 0;
    for (size_t size; (size = dataset_size(iptc)) > 0; iptc = bytes_after(iptc, size))
        if (is_description(iptc.data[1], iptc.data[2])) {
            memcpy(clean + kept, iptc.data, size);
            kept += size;
        }
    return kept;
}

void iptc_make_resource_header(size_t size, uint8_t header[IPTC_RESOURCE_HEADER_BYTES])
{
    static const uint8_t nameless[IPTC_RESOURCE_HEADER_BYTES] = "8BIM";
    memcpy(header, nameless, sizeof nameless);
    big_endian_set(header + 4, 2, IPTC_RESOURCE);
    big_endian_set(header + 8, 4, size);
}
