/* IPTC's IIM records. */
#include "base/common.h"
#include "codec/metadata/kinds.h"

#include <string.h>

/* A dataset is a marker, a record, a number, a 2-byte length and the data. With its top bit set,
 * that length counts the bytes of the real one. */
enum { DATASET_MARKER = 0x1c, LENGTH_AT = 3, LEAST_HEADER_BYTES = 5, IS_EXTENDED = 0x8000 };

static size_t header_size(struct bytes dataset)
{
    size_t length = big_endian_get(dataset.data + LENGTH_AT, 2);
    return LEAST_HEADER_BYTES + (length & IS_EXTENDED ? length - IS_EXTENDED : 0);
}

/* 0 if no whole dataset is next. */
static size_t dataset_size(struct bytes records)
{
    if (records.size < LEAST_HEADER_BYTES || records.data[0] != DATASET_MARKER)
        return 0;
    size_t header = header_size(records), length = big_endian_get(records.data + LENGTH_AT, 2);
    if (header > MIN(records.size, LEAST_HEADER_BYTES + 4))
        return 0;
    if (length & IS_EXTENDED)
        length = big_endian_get(records.data + LEAST_HEADER_BYTES, header - LEAST_HEADER_BYTES);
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

static bool is_dataset(struct bytes dataset, int record, int number)
{
    return dataset.data[1] == record && dataset.data[2] == number;
}

bool iptc_reduce_to_rights(struct bytes iptc, struct byte_list *reduced,
                           struct gpufilter_error *error)
{
    enum { RECORD_VERSION = 0, CHARACTER_SET = 90 };
    bool has_rights = false;
    for (size_t size; (size = dataset_size(iptc)) > 0; iptc = bytes_after(iptc, size)) {
        bool is_right = is_dataset(iptc, 2, IPTC_BY_LINE) || is_dataset(iptc, 2, IPTC_COPYRIGHT);
        has_rights |= is_right;
        if ((is_right || iptc.data[2] == RECORD_VERSION || is_dataset(iptc, 1, CHARACTER_SET)) &&
            !byte_list_append(reduced, (struct bytes){iptc.data, size}, error))
            return false;
    }
    if (!has_rights)
        reduced->size = 0;
    return true;
}

bool iptc_join_values(struct bytes iptc, int number, struct byte_list *text,
                      struct gpufilter_error *error)
{
    for (size_t size; (size = dataset_size(iptc)) > 0; iptc = bytes_after(iptc, size)) {
        struct bytes value = bytes_after((struct bytes){iptc.data, size}, header_size(iptc));
        if (is_dataset(iptc, 2, number) &&
            !((text->size == 0 || byte_list_append(text, LITERAL_BYTES("; "), error)) &&
              byte_list_append(text, value, error)))
            return false;
    }
    return true;
}
