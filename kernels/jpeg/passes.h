/* What one thread block does in each pass. */
#ifndef KERNELS_JPEG_PASSES_H
#define KERNELS_JPEG_PASSES_H

#include "kernels/jpeg/huffman_encode.h"
#include "kernels/jpeg/patches.h"
#include "kernels/jpeg/scan_encode.h"

ON_DEVICE void decode_blocks(const struct jpeg_decoding *decoding, int first, bool keeps)
{
    SHARED struct coefficients all;
    EACH_THREAD (thread)
        if (first + thread < frame_blocks(&decoding->frame) &&
            !(keeps ? keep_block(decoding, first + thread, &all, thread)
                    : decode_block(decoding, first + thread, &all, thread)))
            decoding->base.verdict->is_irregular = true;
}

ON_DEVICE void run_decoding_pass(enum jpeg_pass pass, const struct jpeg_decoding *decoding,
                                 int first)
{
    struct gpu_verdict *verdict = decoding->base.verdict;
    /* Those of these passes that set it have no barriers, so their threads may differ. */
    if (pass > PASS_INDEX && verdict->is_irregular)
        return;
    if (pass == PASS_GUESS || pass == PASS_SETTLE) {
        settle_pieces(decoding, first, pass == PASS_GUESS);
    } else if (pass == PASS_REPHASE) {
        rephase_pieces(decoding, first);
    } else if (pass == PASS_COUNT || pass == PASS_TALLY) {
        tally_pieces(decoding, verdict);
    } else if (pass == PASS_INDEX) {
        index_pieces(decoding, first, verdict);
    } else if (pass == PASS_KEEP || pass == PASS_BLOCKS) {
        decode_blocks(decoding, first, pass == PASS_KEEP);
    } else {
        colour_patches(&decoding->base, &decoding->frame, decoding->planes, first);
    }
}

ON_DEVICE void mark_row(const struct jpeg_encoding *encoding, int row)
{
    const struct jpeg_frame *frame = &encoding->frame;
    const struct gpu_keeping *keeping = &encoding->base.keeping;
    uint8_t *marks = encoding->marks + (size_t)row * frame->mcus_across;
    int top = row * mcu_height(frame), bottom = MIN(top + mcu_height(frame), frame->height);
    EACH_THREAD (thread)
        for (int x = thread; x < frame->mcus_across; x += PASS_THREADS)
            marks[x] = false;
    barrier();
    EACH_THREAD (thread) {
        for (int i = thread; i < keeping->changed_count; i += PASS_THREADS) {
            struct rectangle area = keeping->changed[i];
            int left = MAX(area.x, 0), right = MIN(area.x + area.width, frame->width);
            if (left >= right || MAX(area.y, top) >= MIN(area.y + area.height, bottom))
                continue;
            for (int x = left / frame->mcu_width; x * frame->mcu_width < right; x++)
                marks[x] = true;
        }
    }
}

/* A row that overflows its room has a size of 0. */
ON_DEVICE void measure_row(const struct jpeg_encoding *encoding, int row, uint32_t size)
{
    EACH_THREAD (thread) {
        if (thread == 0)
            encoding->group.starts[encoding->first_row + row] = size;
        if (thread == 0 && size == 0)
            encoding->base.verdict->is_irregular = true;
    }
}

ON_DEVICE void gather_row(const struct jpeg_encoding *encoding, int row)
{
    const uint32_t *start = &encoding->group.starts[encoding->first_row + row];
    const uint8_t *from = encoding->rows + (size_t)row * encoding->room;
    uint8_t *to = encoding->group.scans + start[0];
    uint32_t size = start[1] - start[0];
    EACH_THREAD (thread) {
        for (uint32_t i = thread; i < size; i += PASS_THREADS)
            to[i] = READ_ONLY(from + i);
        if (row == 0 && thread == 0)
            encoding->base.verdict->encoded_size = start[encoding->frame.mcus_down] - start[0];
    }
}

ON_DEVICE void run_stretch_pass(enum jpeg_pass pass, const struct jpeg_encoding *encoding,
                                int block)
{
    struct scan_stretch stretch = find_stretch(encoding, block);
    if (pass == PASS_SYMBOLS || pass == PASS_RUNS)
        count_symbols(&stretch, pass == PASS_RUNS);
    else if (pass == PASS_COUNT_BITS)
        count_bits(&stretch);
    else if (pass == PASS_WRITE_BITS)
        write_bits(&stretch);
    else if (pass == PASS_COUNT_BYTES)
        count_bytes(&stretch);
    else
        write_bytes(&stretch);
}

ON_DEVICE void run_encoding_pass(enum jpeg_pass pass, const struct jpeg_encoding *encoding,
                                 int block)
{
    if (pass == PASS_SAMPLE) {
        int x, y;
        EACH_THREAD (thread)
            if (find_patch(&encoding->base, &encoding->frame, block * PASS_THREADS + thread, &x,
                           &y))
                sample_patch(encoding, x, y);
    } else if (pass == PASS_MARK) {
        mark_row(encoding, block);
    } else if (pass == PASS_ROWS) {
        measure_row(encoding, block, encode_row(encoding, encoding->group.codes, block));
    } else if (pass == PASS_LINE_UP) {
        line_up(encoding->group.starts, encoding->group.count);
    } else if (pass == PASS_GATHER) {
        gather_row(encoding, block);
    } else if (pass == PASS_LEVELS) {
        store_blocks(encoding, block * PASS_THREADS);
    } else if (pass == PASS_TABLES) {
        make_segment(encoding, block);
    } else if (pass == PASS_LINE_UP_BITS) {
        line_up(encoding->memory.bit_starts, encoding->stretch_count);
    } else if (pass == PASS_LINE_UP_BYTES) {
        measure_row(encoding, 0, line_up_bytes(encoding));
    } else {
        run_stretch_pass(pass, encoding, block);
    }
}

ON_DEVICE void run_pass(enum jpeg_pass pass, const struct jpeg_launch *launch, int block)
{
    int picture = picture_of_block(&launch->shares, &block);
    if (pass < PASS_SAMPLE)
        run_decoding_pass(pass, (const struct jpeg_decoding *)launch->codings + picture,
                          block * PASS_THREADS);
    else
        run_encoding_pass(pass, (const struct jpeg_encoding *)launch->codings + picture, block);
}

#endif
