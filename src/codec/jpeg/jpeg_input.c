#include "codec/jpeg/jpeg_input.h"

#include "base/common.h"
#include "codec/jpeg/stray.h"

/* Keeps some of what was read in view, in case stray bytes have to be examined. */
static boolean refill(j_decompress_ptr codec)
{
    struct jpeg_input *input = (struct jpeg_input *)codec->src;
    struct gpufilter_error *error = guard_error((j_common_ptr)codec);
    size_t history = MIN(input->shown.size, STRAY_HISTORY_BYTES);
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

struct jpeg_source_mgr *jpeg_input_init(struct jpeg_input *input, struct source *source)
{
    *input = (struct jpeg_input){
        .manager = {.init_source = do_nothing,
                    .fill_input_buffer = refill,
                    .skip_input_data = skip,
                    .resync_to_restart = jpeg_resync_to_restart,
                    .term_source = do_nothing},
        .source = source,
    };
    return &input->manager;
}

struct source *jpeg_input_release(struct jpeg_input *input)
{
    source_consume(input->source, input->shown.size - input->manager.bytes_in_buffer);
    input->shown.size = input->manager.bytes_in_buffer = 0;
    return input->source;
}

bool jpeg_input_warning_is_harmless(j_common_ptr codec)
{
    int code = codec->err->msg_code;
    if (code == JWRN_EXTRANEOUS_DATA) {
        j_decompress_ptr decompressor = (j_decompress_ptr)codec;
        const struct jpeg_input *input = (struct jpeg_input *)decompressor->src;
        struct bytes history = {input->shown.data,
                                input->shown.size - input->manager.bytes_in_buffer};
        return !stray_bytes_show_damage(decompressor, history, (unsigned)codec->err->msg_parm.i[0]);
    }
    return code == JWRN_NOT_SEQUENTIAL || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM;
}
