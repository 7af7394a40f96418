#include "codec/jpeg/gpu/pack.h"

#include "codec/jpeg/segments.h"

#include <string.h>

/* Positions are bits, in 32. */
enum { MAX_SCAN_BYTES = 256 << 20 };

/* A decoder holds two words from its position on. */
enum { LOOK_AHEAD_BYTES = 8 };

static uint16_t describe_symbol(int length, int symbol, struct table_use use)
{
    enum { MAX_DC_BITS = 11, MAX_AC_BITS = 15, LONGEST_RUN = 15 };
    int run = symbol / 16, size = symbol % 16;
    if (use.kind == TABLE_DC)
        return size > MAX_DC_BITS ? make_symbol(length, 0, BAD_CODE) : make_symbol(length, size, 1);
    if (size == 0 && run < LONGEST_RUN)
        return make_symbol(length, use.kind == TABLE_AC ? 0 : run, TO_BLOCK_END);
    if (size > (use.kind == TABLE_REFINEMENT ? 1 : MAX_AC_BITS - use.shift))
        return make_symbol(length, 0, BAD_CODE);
    return make_symbol(length, size, run + 1);
}

bool list_codes(struct code_list *list, const JHUFF_TBL *given, struct table_use use)
{
    memset(list, 0, sizeof *list);
    for (int length = 1, code = 0, index = 0; length <= MAX_CODE_BITS; length++, code *= 2) {
        int count = given->bits[length];
        if (code + count >= 1 << length || index + count > COUNT_OF(list->symbols))
            return false;
        for (; count > 0; count--, code++, index++) {
            if (use.kind == TABLE_DC && given->huffval[index] > 15)
                return false;
            list->symbols[index] = describe_symbol(length, given->huffval[index], use);
        }
        if (length > QUICK_BITS) {
            list->limits[length - QUICK_BITS - 1] = (uint16_t)(code << (MAX_CODE_BITS - length));
            list->offsets[length - QUICK_BITS - 1] = (uint16_t)(index - code);
        }
    }
    return true;
}

static bool build_table(struct huffman_table *table, const JHUFF_TBL *given, bool is_ac)
{
    struct code_list list;
    if (!list_codes(&list, given, (struct table_use){.kind = is_ac ? TABLE_AC : TABLE_DC}))
        return false;
    memset(table->quick, 0, sizeof table->quick);
    memcpy(table->symbols, list.symbols, sizeof list.symbols);
    memcpy(table->limits, list.limits, sizeof list.limits);
    memcpy(table->offsets, list.offsets, sizeof list.offsets);
    uint16_t *quick = table->quick;
    for (int i = 0; i < COUNT_OF(list.symbols); i++)
        for (int left = quick_entries(list.symbols[i]); left > 0; left--)
            *quick++ = list.symbols[i];
    return true;
}

/* Frames of Motion JPEG leave the standard tables out. */
static bool build_from_slot(struct huffman_table *table,
                            const struct jpeg_decompress_struct *header, int slot, bool is_ac)
{
    if (slot >= NUM_HUFF_TBLS)
        return false;
    const JHUFF_TBL *given = (is_ac ? header->ac_huff_tbl_ptrs : header->dc_huff_tbl_ptrs)[slot];
    if (given)
        return build_table(table, given, is_ac);
    JHUFF_TBL standard[2][2];
    struct gpufilter_error error;
    return slot < 2 && standard_huffman_tables(standard, &error) &&
           build_table(table, &standard[slot][is_ac], is_ac);
}

/* Returns how many tables there are, or 0. Neighbouring components share theirs where they can. */
static int build_tables(struct huffman_table *tables, const struct jpeg_decompress_struct *header,
                        struct jpeg_decoding *decoding)
{
    const struct jpeg_frame *frame = &decoding->frame;
    int pairs = 0;
    decoding->block_tables = 0;
    for (int c = 0; c < frame->plane_count; c++) {
        const jpeg_component_info *info = &header->comp_info[c];
        if (c == 0 || info->dc_tbl_no != info[-1].dc_tbl_no ||
            info->ac_tbl_no != info[-1].ac_tbl_no) {
            if (!build_from_slot(&tables[2 * pairs], header, info->dc_tbl_no, false) ||
                !build_from_slot(&tables[2 * pairs + 1], header, info->ac_tbl_no, true))
                return 0;
            pairs++;
        }
        for (int block = 0; block < frame->mcu_blocks; block++)
            if (two_bits_at(frame->block_planes, block) == c)
                decoding->block_tables |= (uint32_t)(pairs - 1) << 2 * block;
    }
    return 2 * pairs;
}

static bool copy_steps(const struct jpeg_decompress_struct *header, struct jpeg_decoding *decoding)
{
    for (int c = 0; c < decoding->frame.plane_count; c++) {
        int slot = header->comp_info[c].quant_tbl_no;
        const JQUANT_TBL *table = slot < NUM_QUANT_TBLS ? header->quant_tbl_ptrs[slot] : NULL;
        if (!table)
            return false;
        for (int z = 0; z < BLOCK_SAMPLES; z++)
            decoding->steps[c][z] = table->quantval[natural_index(z)] << 8 | natural_index(z);
    }
    return true;
}

uint8_t *unstuff(uint8_t *to, struct bytes *rest)
{
    for (;;) {
        const uint8_t *found = memchr(rest->data, 0xff, rest->size);
        size_t run = found ? (size_t)(found - rest->data) : rest->size;
        bool is_stuffed = run + 1 < rest->size && rest->data[run + 1] == 0;
        to = mempcpy(to, rest->data, run + is_stuffed);
        rest->data += run + 2 * is_stuffed;
        rest->size -= run + 2 * is_stuffed;
        if (!is_stuffed)
            return to;
    }
}

int take_marker(struct bytes *rest)
{
    size_t fill = 0;
    while (fill < rest->size && rest->data[fill] == 0xff)
        fill++;
    int marker = fill > 0 && fill < rest->size ? rest->data[fill] : 0;
    *rest = bytes_after(*rest, fill + 1);
    return marker;
}

int pass_last_restart(int marker, struct bytes *rest)
{
    return marker >= MARKER_RST0 && marker <= MARKER_RST7 ? take_marker(rest) : marker;
}

/* Returns how many pieces there are, not counting the one that marks the end; or 0. */
static int cut_pieces(struct scan_piece *pieces, uint8_t *data, struct bytes *rest,
                      int interval_blocks, int blocks)
{
    int count = 0, marker = 0;
    uint32_t start = 0;
    for (int block = 0, interval = 0; block < blocks; block += interval_blocks, interval++) {
        if (interval > 0 && marker != MARKER_RST0 + (interval - 1) % 8)
            return 0;
        uint32_t end = 8 * (uint32_t)(unstuff(data + start / 8, rest) - data);
        if (end == start)
            return 0;
        for (int i = 0; start < end; i++, start = MIN(start + PIECE_BITS, end))
            pieces[count++] = (struct scan_piece){start, i == 0 ? block : -i};
        marker = take_marker(rest);
    }
    pieces[count] = (struct scan_piece){start, blocks};
    return pass_last_restart(marker, rest) == MARKER_EOI ? count : 0;
}

bool pack_scan(const struct jpeg_decompress_struct *header, struct bytes *rest,
               struct jpeg_decoding *decoding, struct packed_scan *scan, struct buffer *memory)
{
    int blocks = frame_blocks(&decoding->frame);
    int interval_blocks = (int)header->restart_interval * decoding->frame.mcu_blocks;
    if (interval_blocks == 0)
        interval_blocks = blocks;
    size_t intervals = DIVIDE_UP(blocks, interval_blocks);
    /* A block takes two bits or more, so a short file claims no memory for a huge picture. */
    if (rest->size > MAX_SCAN_BYTES || rest->size < MAX((size_t)blocks / 4, intervals))
        return false;
    size_t most_pieces = rest->size / (PIECE_BITS / 8) + intervals + 1;
    size_t piece_bytes = ROUND_UP(most_pieces * sizeof(struct scan_piece), GPU_ROW_ALIGNMENT);
    struct gpufilter_error error;
    if (!copy_steps(header, decoding) ||
        !buffer_reserve(memory,
                        sizeof(struct huffman_table[2 * MAX_PLANES]) + piece_bytes + rest->size +
                            LOOK_AHEAD_BYTES + GPU_ROW_ALIGNMENT,
                        &error))
        return false;
    int table_count = build_tables(memory->data, header, decoding);
    scan->pieces_at = table_count * sizeof(struct huffman_table);
    scan->words_at = scan->pieces_at + piece_bytes;
    uint8_t *data = (uint8_t *)memory->data + scan->words_at;
    struct scan_piece *pieces = (void *)((uint8_t *)memory->data + scan->pieces_at);
    decoding->piece_count = cut_pieces(pieces, data, rest, interval_blocks, blocks);
    if (table_count == 0 || decoding->piece_count == 0)
        return false;
    size_t used = pieces[decoding->piece_count].start / 8;
    size_t padded = ROUND_UP(used + LOOK_AHEAD_BYTES, GPU_ROW_ALIGNMENT);
    memset(data + used, 0, padded - used);
    scan->size = scan->words_at + padded;
    return true;
}
