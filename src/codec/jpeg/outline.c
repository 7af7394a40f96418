#include "codec/jpeg/outline.h"

#include "codec/jpeg/attachments.h"
#include "codec/jpeg/segments.h"

/* A page of A3 at 1200 dots an inch takes about a quarter of this. */
enum { MAX_IMAGE_BYTES = 256 << 20 };

static bool is_frame_header(int marker, struct bytes content)
{
    enum { DAC = 0xcc, SOF15 = 0xcf };
    return marker >= MARKER_SOF0 && marker <= SOF15 && marker != MARKER_DHT && marker != DAC &&
           content.size >= 6 && content.size == 6 + 3 * (size_t)content.data[5];
}

static void note_segment(struct outline *outline, int marker, struct bytes content)
{
    if (is_frame_header(marker, content) && outline->width == 0) {
        outline->height_at = content.data + 1 - outline->bytes.data;
        outline->height = big_endian_get(content.data + 1, 2);
        outline->width = big_endian_get(content.data + 3, 2);
    } else if (marker == MARKER_DNL && content.size == 2) {
        outline->later_height = big_endian_get(content.data, 2);
    } else if (marker == MARKER_APP0) {
        outline->has_foreign_segment |= !bytes_begin_with(content, LITERAL_BYTES("JFIF")) &&
                                        !bytes_begin_with(content, LITERAL_BYTES("JFXX"));
    } else if (marker == MARKER_APP14) {
        outline->has_foreign_segment |= !bytes_begin_with(content, LITERAL_BYTES("Adobe"));
    } else if (marker == MARKER_APP1) {
        outline->has_exif |= bytes_begin_with(content, LITERAL_BYTES("Exif\0"));
    } else if (marker == MARKER_APP2 && bytes_take_prefix(&content, LITERAL_BYTES("MPF\0"))) {
        outline->has_picture_index |= picture_index_read(content).further_pictures > 0;
    }
}

/* Stops behind a segment with the marker `last`, and waits for no byte beyond the image. */
static bool walk(struct outline *outline, struct source *source, int last, size_t limit,
                 struct gpufilter_error *error)
{
    size_t at = MAX(outline->bytes.size, 2), wanted = 2;
    for (int marker = 0; marker != last && !outline->ended;) {
        if (!source_peek(source, at + wanted, &outline->bytes, error))
            return false;
        struct bytes rest = bytes_after(outline->bytes, at);
        if (rest.size < wanted || at > limit) {
            outline->ended = true;
            return true;
        }
        size_t skipped = marker_offset(rest);
        at += skipped;
        rest = bytes_after(rest, skipped);
        int next = rest.size < 2 ? 0 : rest.data[1];
        if (next == MARKER_SOI || next == MARKER_EOI) {
            at += next == MARKER_EOI ? 2 : 0;
            outline->ended = true;
            break;
        }
        wanted = next == 0 ? 2 : rest.size < 4 ? 4 : 2 + MAX(big_endian_get(rest.data + 2, 2), 2);
        if (rest.size < wanted)
            continue;
        marker = next;
        note_segment(outline, marker, (struct bytes){rest.data + 4, wanted - 4});
        at += wanted;
        wanted = 2;
    }
    outline->bytes.size = at;
    return true;
}

bool outline_header(struct outline *outline, struct source *source, struct gpufilter_error *error)
{
    return walk(outline, source, MARKER_SOS, MAX_METADATA_BYTES, error);
}

bool outline_rest(struct outline *outline, struct source *source, struct gpufilter_error *error)
{
    return walk(outline, source, MARKER_EOI, MAX_IMAGE_BYTES, error);
}
