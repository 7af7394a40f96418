#include "codec/jpeg/jpeg_input.h"

#include "base/common.h"
#include "codec/jpeg/ending.h"
#include "codec/jpeg/segments.h"
#include "codec/jpeg/stray.h"

/* With 512 bytes for each block in view, libjpeg-turbo takes a quicker path that lets invalid
 * Huffman codes pass without a word, although all that follows one may be wrong. No table can
 * define the code of all ones, so none closes that gap. The careful path decodes 1 to 5% slower. */
enum { MAX_BYTES_IN_VIEW = 511 };

/* The part of `shown` that libjpeg has read. */
static struct bytes bytes_read(const struct jpeg_input *input)
{
    size_t unread = input->lacks_end ? 0 : input->manager.bytes_in_buffer;
    return (struct bytes){input->shown.data, input->shown.size - unread};
}

/* How many zeros the input has up to the end of `bytes`, which begin where `shown` does. */
static size_t count_last_zeros(const struct jpeg_input *input, struct bytes bytes)
{
    size_t count = 0;
    while (count < bytes.size && bytes.data[bytes.size - 1 - count] == 0)
        count++;
    return count < bytes.size ? count : count + input->zeros_before;
}

/* A Huffman decoder complains if it needs a bit from beyond a marker. An arithmetic one takes zeros
 * there by design, so a cut would go unseen. */
static bool may_end_here(j_decompress_ptr codec)
{
    return codec->input_scan_number > 0 &&
           (!codec->arith_code ||
            (!jpeg_has_multiple_scans(codec) && codec->input_iMCU_row == codec->total_iMCU_rows));
}

/* Keeps some of what was read in view, in case stray bytes have to be examined. */
static boolean refill(j_decompress_ptr codec)
{
    static const uint8_t end[] = {0xff, MARKER_EOI};
    struct jpeg_input *input = (struct jpeg_input *)codec->src;
    struct gpufilter_error *error = guard_error((j_common_ptr)codec);
    size_t history = MIN(input->shown.size, STRAY_HISTORY_BYTES);
    input->shown.size -= history;
    input->zeros_before = count_last_zeros(input, input->shown);
    source_consume(input->source, input->shown.size);
    if (!source_peek(input->source, history + 1, &input->shown, error))
        guard_escape((j_common_ptr)codec);
    input->shown.size = MIN(input->shown.size, history + MAX_BYTES_IN_VIEW);
    input->lacks_end = input->shown.size == history;
    if (input->lacks_end && !may_end_here(codec)) {
        (void)FAIL_TRUNCATED(error);
        guard_escape((j_common_ptr)codec);
    }
    input->manager.next_input_byte = input->lacks_end ? end : input->shown.data + history;
    input->manager.bytes_in_buffer = input->lacks_end ? sizeof end : input->shown.size - history;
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
    source_consume(input->source, bytes_read(input).size);
    input->shown.size = input->manager.bytes_in_buffer = input->zeros_before = 0;
    return input->source;
}

void jpeg_input_unread_marker(struct jpeg_input *input)
{
    input->manager.next_input_byte -= 2;
    input->manager.bytes_in_buffer += 2;
}

bool jpeg_input_find_trailer(j_decompress_ptr codec, struct gpufilter_error *error)
{
    struct jpeg_input *input = (struct jpeg_input *)codec->src;
    size_t read = bytes_read(input).size, marker_size = codec->unread_marker ? 2 : 0;
    if (codec->arith_code || input->lacks_end || read < marker_size)
        return true;
    size_t end = read - marker_size;
    bool is_regular;
    struct bytes all;
    if (!ending_is_regular(input->source, end, &is_regular, error) ||
        !source_peek(input->source, 0, &all, error))
        return false;
    struct bytes stray = bytes_after(all, end);
    stray.size = stray.size > 0 ? marker_offset(stray) : 0;
    input->has_trailer =
        !is_regular && stray_bytes_may_be_trailer((struct bytes){all.data, end}, stray);
    if (input->has_trailer)
        read = end - MIN(end, READ_AHEAD_BYTES);
    input->shown.data = all.data; /* the source may have moved them */
    input->manager.next_input_byte = all.data + read;
    input->manager.bytes_in_buffer = input->shown.size - read;
    return true;
}

/* Several scans are read from what the survey has kept, which stops where a trailer first looks
 * like a marker. */
static bool ends_in_trailer(j_decompress_ptr codec, struct bytes history, size_t count)
{
    const struct jpeg_input *input = (struct jpeg_input *)codec->src;
    struct bytes decoded = {history.data, history.size - MIN(count, history.size)};
    return codec->input_scan_number == input->scans_end.open_scan &&
           codec->input_iMCU_row == codec->total_iMCU_rows &&
           stray_bytes_may_be_trailer(decoded, bytes_after(history, decoded.size));
}

static bool stray_bytes_may_pass(j_decompress_ptr codec, size_t count)
{
    struct jpeg_input *input = (struct jpeg_input *)codec->src;
    struct bytes history = bytes_read(input);
    while (history.size > 0 && history.data[history.size - 1] == 0xff)
        history.size--;
    if (stray_bytes_are_padding(codec, count_last_zeros(input, history), count))
        return true;
    input->has_trailer = input->has_trailer || ends_in_trailer(codec, history, count);
    if (input->has_trailer)
        return true;
    input->has_doubtful_bytes = true;
    return !stray_bytes_show_damage(codec, history, count);
}

bool jpeg_input_warning_is_harmless(j_common_ptr codec)
{
    int code = codec->err->msg_code;
    if (code == JWRN_EXTRANEOUS_DATA)
        return stray_bytes_may_pass((j_decompress_ptr)codec, (unsigned)codec->err->msg_parm.i[0]);
    return code == JWRN_NOT_SEQUENTIAL || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM;
}
