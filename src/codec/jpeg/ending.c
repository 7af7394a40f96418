#include "codec/jpeg/ending.h"

#include "base/common.h"
#include "codec/jpeg/segments.h"

/* As far as is ever looked, which bounds the source's memory. */
enum { MAX_ENDING_BYTES = 1 << 20 };

/* libjpeg reads these itself, and forgives none that is cut or that no EOI follows. */
static bool is_libjpegs_segment(int marker)
{
    return marker == MARKER_DHT || marker == MARKER_DQT || marker == MARKER_DRI ||
           marker == MARKER_DNL || marker == MARKER_APP0 || marker == MARKER_APP14;
}

/* A surplus scan is libjpeg's to judge. Its header is a count, and two bytes for each. */
static bool is_scan_header(struct bytes start)
{
    return start.data[1] == MARKER_SOS &&
           big_endian_get(start.data + 2, 2) == 6 + 2 * (uint32_t)start.data[4];
}

bool ending_is_regular(struct source *source, size_t offset, bool *is_regular,
                       struct gpufilter_error *error)
{
    enum { MARKER_BYTES = 2, START_BYTES = 5 };
    bool has_gap = false;
    *is_regular = true;
    for (size_t at = offset, wanted = MARKER_BYTES; at - offset < MAX_ENDING_BYTES;) {
        struct bytes rest;
        if (!source_peek(source, at + wanted, &rest, error))
            return false;
        rest = bytes_after(rest, at);
        if (rest.size < wanted)
            break;
        struct bytes stray = {rest.data, marker_offset(rest)};
        *is_regular &= padding_size(stray) == stray.size;
        has_gap |= stray.size > 0;
        at += stray.size;
        rest = bytes_after(rest, stray.size);
        wanted = MARKER_BYTES;
        if (rest.size < MARKER_BYTES)
            continue;
        int marker = rest.data[1];
        if (marker == MARKER_EOI || (rest.size >= START_BYTES && is_scan_header(rest))) {
            *is_regular = true;
            break;
        }
        if (marker == MARKER_SOI)
            break;
        bool is_harmless = marker_holds_metadata(marker) && !is_libjpegs_segment(marker);
        *is_regular &= is_harmless && !has_gap;
        if (rest.size < START_BYTES)
            wanted = START_BYTES;
        else if (is_harmless || is_libjpegs_segment(marker))
            at += MARKER_BYTES + MAX(big_endian_get(rest.data + 2, 2), 2);
        else
            break;
    }
    return true;
}
