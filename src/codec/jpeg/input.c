#include "codec/jpeg/input.h"

#include "common.h"

/* This much stays in view behind libjpeg's position, so that stray bytes can be examined. */
enum { HISTORY_BYTES = 256 };

static boolean refill(j_decompress_ptr codec)
{
    struct input *input = (struct input *)codec->src;
    struct gpufilter_error *error = guard_error((j_common_ptr)codec);
    size_t history = MIN(input->shown.size, HISTORY_BYTES);
    source_consume(input->source, input->shown.size - history);
    if (!source_require(input->source, history + 1, &input->shown, error) ||
        !source_peek(input->source, 0, &input->shown, error))
        guard_escape((j_common_ptr)codec);
    input->manager.next_input_byte = input->shown.data + history;
    input->manager.bytes_in_buffer = input->shown.size - history;
    return TRUE;
}

static void skip(j_decompress_ptr codec, long count)
{
    struct jpeg_source_mgr *manager = codec->src;
    size_t left = MAX(count, 0);
    while (left > manager->bytes_in_buffer) {
        left -= manager->bytes_in_buffer;
        refill(codec);
    }
    manager->next_input_byte += left;
    manager->bytes_in_buffer -= left;
}

static void do_nothing(j_decompress_ptr codec)
{
    (void)codec;
}

struct jpeg_source_mgr *input_init(struct input *input, struct source *source)
{
    *input = (struct input){
        .manager = {.init_source = do_nothing,
                    .fill_input_buffer = refill,
                    .skip_input_data = skip,
                    .resync_to_restart = jpeg_resync_to_restart,
                    .term_source = do_nothing},
        .source = source,
    };
    return &input->manager;
}

struct source *input_release(struct input *input)
{
    source_consume(input->source, input->shown.size - input->manager.bytes_in_buffer);
    input->shown.size = input->manager.bytes_in_buffer = 0;
    return input->source;
}

/* Bytes left after a scan are either padding, or a sign that damage made the decoder finish early.
 * Half the bytes of compressed data have their top bit set; zeros, text and runs have none that is
 * new. A few bytes prove nothing, and some cameras do write them. */
static bool looks_compressed(struct bytes stray)
{
    enum { ENOUGH_TO_TELL = 12 };
    size_t high = 0;
    for (size_t i = 1; i < stray.size; i++)
        high += stray.data[i] >= 0x80 && stray.data[i] != stray.data[i - 1];
    return high >= ENOUGH_TO_TELL && high >= stray.size / 4;
}

static bool stray_bytes_are_harmless(j_decompress_ptr codec)
{
    const struct input *input = (struct input *)codec->src;
    size_t count = MIN((unsigned)codec->err->msg_parm.i[0], HISTORY_BYTES);
    count = MIN(count, input->shown.size - input->manager.bytes_in_buffer);
    return codec->input_scan_number == 0 ||
           !looks_compressed((struct bytes){input->manager.next_input_byte - count, count});
}

bool input_warning_is_harmless(j_common_ptr codec)
{
    int code = codec->err->msg_code;
    if (code == JWRN_EXTRANEOUS_DATA)
        return stray_bytes_are_harmless((j_decompress_ptr)codec);
    return code == JWRN_NOT_SEQUENTIAL || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM;
}
