/* IPTC's IIM records. */
#include "base/common.h"
#include "codec/metadata/kinds.h"

#include <string.h>

enum { DATASET_MARKER = 0x1c };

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
    if (photoshop_take_resources(&iptc))
        iptc = photoshop_find_iptc(iptc);
    size_t kept = 0;
    for (size_t size; (size = dataset_size(iptc)) > 0; iptc = bytes_after(iptc, size))
        if (is_description(iptc.data[1], iptc.data[2])) {
            memcpy(clean + kept, iptc.data, size);
            kept += size;
        }
    return kept;
}
