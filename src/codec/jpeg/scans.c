#include "codec/jpeg/scans.h"

#include "codec/jpeg/ending.h"
#include "codec/jpeg/segments.h"

#include <string.h>

/* A scan of a few bytes can cost a pass over the whole picture. Encoders write about 10; one for
 * each coefficient of four components would be 256. */
enum { MAX_SCANS = 500, MAX_IDLE_SCANS = 8 };

enum { NOT_SENT = 16 };

struct survey {
    struct source *source;
    const struct jpeg_decompress_struct *header;
    struct jpeg_coding *coding;
    struct scans *scans;
    bool is_in_place;
    int idle_scans;
    uint8_t missing_bits[MAX_CHANNELS][DCTSIZE2]; /* of each coefficient, or NOT_SENT */
};

struct scan {
    unsigned components; /* a bit for each */
    int first, last, missing_bits;
};

size_t coefficient_bytes(const struct jpeg_decompress_struct *header)
{
    size_t blocks = 0;
    for (int c = 0; c < header->num_components; c++)
        blocks +=
            (size_t)header->comp_info[c].width_in_blocks * header->comp_info[c].height_in_blocks;
    return blocks * sizeof(JBLOCK);
}

static bool count_scan(struct survey *survey, struct scan scan, struct gpufilter_error *error)
{
    if (!survey->header->progressive_mode)
        scan = (struct scan){scan.components, .last = DCTSIZE2 - 1};
    bool idle = true;
    for (int c = 0; c < MAX_CHANNELS; c++)
        for (int k = scan.first; scan.components & 1U << c && k <= scan.last && k < DCTSIZE2; k++)
            if (scan.missing_bits < survey->missing_bits[c][k]) {
                survey->missing_bits[c][k] = scan.missing_bits;
                idle = false;
            }
    survey->idle_scans += idle;
    if (++survey->scans->count > MAX_SCANS || survey->idle_scans > MAX_IDLE_SCANS)
        return FAIL(error, GPUFILTER_FAILED,
                    "too many scans: the limit for a JPEG is %d, of which %d may add nothing",
                    MAX_SCANS, MAX_IDLE_SCANS);
    return true;
}

/* A count, an identifier and tables for each component, the band of coefficients, and the bits. */
static bool read_scan_header(struct survey *survey, struct bytes content,
                             struct gpufilter_error *error)
{
    if (content.size == 0 || content.size != 4 + 2 * (size_t)content.data[0])
        return FAIL(error, GPUFILTER_FAILED, "corrupt JPEG: a scan header has the wrong length");
    const uint8_t *band = content.data + content.size - 3;
    struct scan scan = {.first = band[0], .last = band[1], .missing_bits = band[2] & 15};
    for (const uint8_t *id = content.data + 1; id < band; id += 2)
        for (int c = 0; c < survey->header->num_components; c++)
            if (survey->header->comp_info[c].component_id == *id && !(scan.components & 1U << c)) {
                scan.components |= 1U << c;
                break;
            }
    return count_scan(survey, scan, error);
}

/* The file has a table's values along its antidiagonals, upward and downward in turn. */
static void read_table(const uint8_t *values, int width, uint16_t table[DCTSIZE2])
{
    for (int diagonal = 0; diagonal < 2 * DCTSIZE - 1; diagonal++)
        for (int i = MAX(0, diagonal - DCTSIZE + 1); i <= MIN(diagonal, DCTSIZE - 1); i++) {
            int row = diagonal % 2 ? i : diagonal - i;
            table[row * DCTSIZE + diagonal - row] = big_endian_get(values, width);
            values += width;
        }
}

/* A component keeps the table that its slot holds at its first scan. */
static void read_tables(struct survey *survey, struct bytes content)
{
    while (content.size > 0) {
        int slot = content.data[0] & 15, width = content.data[0] >> 4 ? 2 : 1;
        size_t size = 1 + width * DCTSIZE2;
        for (int c = 0; c < survey->coding->component_count && size <= content.size; c++)
            if (survey->header->comp_info[c].quant_tbl_no == slot &&
                survey->missing_bits[c][0] == NOT_SENT)
                read_table(content.data + 1, width, survey->coding->components[c].quantisation);
        content = bytes_after(content, size);
    }
}

static bool keep(struct survey *survey, struct bytes bytes, struct gpufilter_error *error)
{
    struct scans *scans = survey->scans;
    /* A 16-bit coefficient takes at most 27 bits, and the rest can only be metadata. */
    if (scans->bytes.size > 2 * coefficient_bytes(survey->header) + MAX_METADATA_BYTES)
        return FAIL_TOO_MUCH_METADATA(error);
    if (survey->is_in_place) {
        scans->bytes.size += bytes.size;
        return true;
    }
    bool is_copied = byte_list_append(&scans->copy, bytes, error);
    scans->bytes = byte_list_view(&scans->copy);
    return is_copied;
}

static bool keep_and_consume(struct survey *survey, struct bytes bytes,
                             struct gpufilter_error *error)
{
    source_consume(survey->source, bytes.size);
    return keep(survey, bytes, error);
}

/* Passes over compressed data, up to the next marker that is not part of it, or to the end. */
static bool find_marker(struct survey *survey, struct gpufilter_error *error)
{
    for (struct bytes bytes; source_peek(survey->source, 2, &bytes, error);) {
        if (bytes.size < 2)
            return keep_and_consume(survey, bytes, error);
        size_t at = marker_offset(bytes);
        if (!keep_and_consume(survey, (struct bytes){bytes.data, at}, error))
            return false;
        if (at + 1 < bytes.size)
            return true;
    }
    return false;
}

/* Where the input ends or another image begins, it gives 0. */
static bool take_marker(struct survey *survey, int *marker, struct gpufilter_error *error)
{
    struct bytes bytes;
    if (!source_peek(survey->source, 2, &bytes, error))
        return false;
    bool is_absent = bytes.size < 2 || bytes.data[1] == MARKER_SOI;
    *marker = is_absent ? 0 : bytes.data[1];
    return is_absent || keep_and_consume(survey, (struct bytes){bytes.data, 2}, error);
}

static bool read_segment(struct survey *survey, int marker, struct gpufilter_error *error)
{
    struct bytes content;
    if (!segment_read(survey->source, &content, error))
        return marker_holds_metadata(marker) && segment_pass_if_cut(survey->source);
    if (!keep(survey, (struct bytes){content.data - 2, content.size + 2}, error))
        return false;
    if (marker == MARKER_DQT)
        read_tables(survey, content);
    return marker != MARKER_SOS || read_scan_header(survey, content, error);
}

static bool is_complete(const struct survey *survey)
{
    for (int c = 0; c < survey->header->num_components; c++)
        for (int k = 0; k < DCTSIZE2; k++)
            if (survey->missing_bits[c][k])
                return false;
    return true;
}

bool survey_scans(struct source *source, const struct jpeg_decompress_struct *header,
                  struct jpeg_coding *coding, struct scans *scans, struct scans_end *end,
                  struct gpufilter_error *error)
{
    struct survey survey = {.source = source,
                            .header = header,
                            .coding = coding,
                            .scans = scans,
                            .is_in_place = source_has_ended(source)};
    if (!source_peek(source, 0, &scans->bytes, error))
        return false;
    scans->bytes.size = 0;
    memset(survey.missing_bits, NOT_SENT, sizeof survey.missing_bits);
    struct scan first = {.first = header->Ss, .last = header->Se, .missing_bits = header->Al};
    for (int i = 0; i < header->comps_in_scan; i++)
        first.components |= 1U << header->cur_comp_info[i]->component_index;
    if (!count_scan(&survey, first, error))
        return false;
    bool is_ending_known = false;
    while (find_marker(&survey, error)) {
        bool is_regular = true;
        if (!is_ending_known && is_complete(&survey)) {
            is_ending_known = true;
            if (!ending_is_regular(source, 0, &is_regular, error))
                break;
        }
        int marker = 0;
        if (is_regular && !take_marker(&survey, &marker, error))
            break;
        *end = (struct scans_end){marker == 0 ? scans->count : 0, .meets_trailer = !is_regular};
        if (marker == 0 || marker == MARKER_EOI)
            return is_complete(&survey) ||
                   FAIL(error, GPUFILTER_FAILED, "truncated JPEG: some of its scans are missing");
        if (!read_segment(&survey, marker, error))
            break;
    }
    return false;
}
