/* What one thread block does in each pass over a JPEG of several scans. */
#ifndef KERNELS_SCANS_PASSES_H
#define KERNELS_SCANS_PASSES_H

#include "kernels/jpeg/patches.h"
#include "kernels/scans/bands.h"
#include "kernels/scans/blocks.h"

ON_DEVICE void complete_table(struct huffman_table *table, const struct code_list *list)
{
    enum { EACH = COUNT_OF(list->symbols) / PASS_THREADS };
    SHARED uint32_t starts[PASS_THREADS];
    EACH_THREAD (thread) {
        starts[thread] = 0;
        for (int i = EACH * thread; i < EACH * (thread + 1); i++) {
            table->symbols[i] = list->symbols[i];
            starts[thread] += quick_entries(list->symbols[i]);
        }
        if (thread < COUNT_OF(list->limits)) {
            table->limits[thread] = list->limits[thread];
            table->offsets[thread] = list->offsets[thread];
        }
    }
    uint32_t used = prefix_sum(starts);
    EACH_THREAD (thread) {
        uint16_t *quick = table->quick + starts[thread];
        for (int i = EACH * thread; i < EACH * (thread + 1); i++) {
            uint16_t symbol = list->symbols[i];
            for (int left = quick_entries(symbol); left > 0; left--)
                *quick++ = symbol;
        }
        for (uint32_t i = used + thread; i < 1 << QUICK_BITS; i += PASS_THREADS)
            table->quick[i] = 0;
    }
}

ON_DEVICE void clear_for_walks(const struct scans_decoding *decoding, int first)
{
    int end = MIN(first + CLEARED_BLOCKS, frame_blocks(&decoding->frame));
    EACH_THREAD (thread) {
        for (int i = first + thread; i < end; i += PASS_THREADS)
            decoding->nonzeros[i] = 0;
        for (int i = thread; first == 0 && i <= decoding->scan_count; i += PASS_THREADS)
            decoding->progress[i] = 0;
    }
}

/* Takes the picture's next scan. A walk waits only for earlier scans, which are thus under way
 * whatever the order in which thread blocks start, and however few fit on the GPU. */
ON_DEVICE void walk_next_scan(const struct scans_decoding *decoding)
{
    SHARED union {
        struct huffman_table tables[MAX_SCAN_TABLES];
        struct band_memory band;
    } near;
    SHARED int number;
    SHARED struct input_scan taken;
    if (EITHER(threadIdx.x == 0, true)) {
        number = (int)atomic_add(&decoding->progress[decoding->scan_count], 1);
        taken = decoding->scans[number];
    }
    barrier();
    const struct input_scan scan = taken;
    bool is_regular = scan.first == 0 ? scan.refines || walk_dcs(decoding, &scan, near.tables)
                      : scan.refines  ? walk_band(decoding, &scan, number, &near.band, true)
                                      : walk_band(decoding, &scan, number, &near.band, false);
    if (!is_regular)
        decoding->base.verdict->is_irregular = true;
    report_progress(&decoding->progress[number], UINT32_MAX);
}

ON_DEVICE void rebuild_blocks(const struct scans_decoding *decoding, int first)
{
    SHARED struct coefficients all;
    EACH_THREAD (thread)
        if (first + thread < frame_blocks(&decoding->frame) &&
            !rebuild_block(decoding, first + thread, &all, thread))
            decoding->base.verdict->is_irregular = true;
}

ON_DEVICE void run_scans_pass(enum scans_pass pass, const struct jpeg_launch *launch, int block)
{
    int picture = picture_of_block(&launch->shares, &block);
    const struct scans_decoding *decoding =
        (const struct scans_decoding *)launch->codings + picture;
    /* The last two passes have no barriers, so their threads may differ in this. */
    if (pass > SCANS_WALK && decoding->base.verdict->is_irregular)
        return;
    if (pass == SCANS_PREPARE && block < decoding->table_count)
        complete_table(&decoding->tables[block], &decoding->lists[block]);
    else if (pass == SCANS_PREPARE)
        clear_for_walks(decoding, (block - decoding->table_count) * CLEARED_BLOCKS);
    else if (pass == SCANS_WALK)
        walk_next_scan(decoding);
    else if (pass == SCANS_BLOCKS)
        rebuild_blocks(decoding, block * PASS_THREADS);
    else
        colour_patches(&decoding->base, &decoding->frame, decoding->planes, block * PASS_THREADS);
}

#endif
