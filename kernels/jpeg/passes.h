/* What one thread block does in each pass. */
#ifndef KERNELS_JPEG_PASSES_H
#define KERNELS_JPEG_PASSES_H

#include "kernels/jpeg/huffman_encode.h"
#include "kernels/jpeg/patches.h"

/* Also counts `block` from that task's first. */
ON_DEVICE const struct jpeg_task *find_task(const struct jpeg_launch *launch, int *block)
{
    int low = 0;
    for (int high = launch->task_count - 1; low < high;) {
        int middle = (low + high) / 2;
        if (*block < launch->ends[middle])
            high = middle;
        else
            low = middle + 1;
    }
    *block -= low > 0 ? launch->ends[low - 1] : 0;
    return &launch->tasks[low];
}

ON_DEVICE void decode_blocks(const struct jpeg_task *task, int first)
{
    SHARED struct coefficients all;
    EACH_THREAD (thread)
        if (first + thread < frame_blocks(&task->decoding.frame) &&
            !decode_block(&task->decoding, first + thread, &all, thread))
            task->findings->is_irregular = true;
}

ON_DEVICE void convert_patches(const struct jpeg_task *task, int first, bool decodes)
{
    const struct jpeg_frame *frame = decodes ? &task->decoding.frame : &task->encoding.frame;
    unsigned across = patches_across(frame);
    EACH_THREAD (thread) {
        unsigned patch = first + thread;
        int x = (int)(patch % across) * PATCH_WIDTH, y = (int)(patch / across) * PATCH_HEIGHT;
        if (y < frame->height && decodes)
            colour_patch(&task->decoding, x, y);
        else if (y < frame->height)
            sample_patch(&task->encoding, x, y);
    }
}

ON_DEVICE void encode_rows(const struct jpeg_launch *launch, const struct jpeg_task *task, int row)
{
    uint32_t size = encode_row(&task->encoding, launch->codes, row);
    EACH_THREAD (thread) {
        if (thread == 0)
            launch->row_starts[task->encoding.first_row + row] = size;
        if (thread == 0 && size == 0)
            task->findings->overflows = true;
    }
}

ON_DEVICE void gather_row(const struct jpeg_launch *launch, const struct jpeg_encoding *encoding,
                          int row)
{
    const uint32_t *start = &launch->row_starts[encoding->first_row + row];
    const uint8_t *from = encoding->rows + (size_t)row * encoding->row_room;
    uint8_t *to = launch->scans + start[0];
    uint32_t size = start[1] - start[0];
    EACH_THREAD (thread)
        for (uint32_t i = thread; i < size; i += PASS_THREADS)
            to[i] = READ_ONLY(from + i);
}

ON_DEVICE void run_pass(enum jpeg_pass pass, const struct jpeg_launch *launch, int block)
{
    if (pass == PASS_LINE_UP) {
        line_up(launch->row_starts, launch->row_count);
        return;
    }
    const struct jpeg_task *task = find_task(launch, &block);
    int first = block * PASS_THREADS;
    /* Of these passes only one sets it, which has no barriers, so its threads may differ. */
    if (pass > PASS_INDEX && task->findings->is_irregular)
        return;
    if (pass == PASS_GUESS || pass == PASS_SETTLE) {
        settle_pieces(&task->decoding, first, pass == PASS_GUESS);
    } else if (pass == PASS_REPHASE) {
        rephase_pieces(&task->decoding, first);
    } else if (pass == PASS_COUNT || pass == PASS_TALLY) {
        tally_pieces(&task->decoding, task->findings);
    } else if (pass == PASS_INDEX) {
        index_pieces(&task->decoding, first, task->findings);
    } else if (pass == PASS_BLOCKS) {
        decode_blocks(task, first);
    } else if (pass == PASS_COLOUR || pass == PASS_SAMPLE) {
        convert_patches(task, first, pass == PASS_COLOUR);
    } else if (pass == PASS_ROWS) {
        encode_rows(launch, task, block);
    } else {
        gather_row(launch, &task->encoding, block);
    }
}

#endif
