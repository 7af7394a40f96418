/* Reads a file's scans and the segments between them as libjpeg would, but takes only what that
 * passes without a word, and only a script that sends every bit of every coefficient once. */
#include "codec/jpeg/gpu/pack.h"
#include "codec/jpeg/segments.h"

#include <string.h>

enum { MAX_BYTES = 32 << 20, MAX_NOTES = 32 << 20 };

/* A walk is serial, and may have to wait for the whole of those that it refines. The work of such a
 * chain is its bytes and half its blocks. This much is about a second of symbols of two bits.
 */
enum { MAX_CHAIN_WORK = 8 << 20 };

enum { NOT_SENT = 16, MAX_SHIFT = 13 };

struct scan_header {
    int count;
    struct {
        int plane, slots[2]; /* DC, then AC */
    } members[MAX_PLANES];
    int first, last, previous_shift, shift;
};

struct packing {
    const struct jpeg_decompress_struct *header;
    struct scans_decoding *decoding;
    struct bytes rest;

    JHUFF_TBL tables[2][NUM_HUFF_TBLS]; /* DC, then AC */
    bool has_table[2][NUM_HUFF_TBLS], has_steps[NUM_QUANT_TBLS];
    int restart_interval;
    uint8_t missing_bits[MAX_PLANES][BLOCK_SAMPLES]; /* of each coefficient, or NOT_SENT */
    uint32_t chain_work[MAX_PLANES][BLOCK_SAMPLES];

    struct input_scan *scans;
    struct code_list *lists;
    uint8_t *data, *data_end;
    uint32_t *bounds;
    int intervals;
};

static bool read_huffman_tables(struct packing *packing, struct bytes content)
{
    enum { HEAD_BYTES = 1 + MAX_CODE_BITS };
    while (content.size >= HEAD_BYTES) {
        int is_ac = content.data[0] / 16, slot = content.data[0] % 16;
        size_t count = 0;
        for (int length = 1; length <= MAX_CODE_BITS; length++)
            count += content.data[length];
        if (is_ac > 1 || slot >= NUM_HUFF_TBLS || count > 256 || HEAD_BYTES + count > content.size)
            return false;
        JHUFF_TBL *table = &packing->tables[is_ac][slot];
        memcpy(table->bits, content.data, HEAD_BYTES);
        memcpy(table->huffval, content.data + HEAD_BYTES, count);
        packing->has_table[is_ac][slot] = true;
        content = bytes_after(content, HEAD_BYTES + count);
    }
    return content.size == 0;
}

/* The survey has taken their values. */
static bool check_quantisation_tables(struct packing *packing, struct bytes content)
{
    while (content.size > 0) {
        int is_wide = content.data[0] / 16, slot = content.data[0] % 16;
        size_t size = 1 + (1 + is_wide) * BLOCK_SAMPLES;
        if (is_wide > 1 || slot >= NUM_QUANT_TBLS || size > content.size)
            return false;
        for (int c = 0; c < packing->header->num_components; c++)
            if (packing->header->comp_info[c].quant_tbl_no == slot &&
                packing->missing_bits[c][0] != NOT_SENT)
                return false;
        packing->has_steps[slot] = true;
        content = bytes_after(content, size);
    }
    return true;
}

static bool read_restart_interval(struct packing *packing, struct bytes content)
{
    if (content.size != 2)
        return false;
    packing->restart_interval = (int)big_endian_get(content.data, 2);
    return true;
}

/* Gives -1 if no component has that identifier, or several have. */
static int find_plane(const struct jpeg_decompress_struct *header, int id)
{
    int plane = -1, count = 0;
    for (int c = 0; c < header->num_components; c++)
        if (header->comp_info[c].component_id == id)
            plane = c, count++;
    return count == 1 ? plane : -1;
}

static bool read_scan_header(const struct packing *packing, struct bytes content,
                             struct scan_header *scan)
{
    int count = content.size > 0 ? content.data[0] : 0;
    if (count == 0 || count > MAX_PLANES || content.size != 4 + 2 * (size_t)count)
        return false;
    const uint8_t *member = content.data + 1, *band = member + 2 * count;
    *scan = (struct scan_header){count, .first = band[0], band[1], band[2] / 16, band[2] % 16};
    for (int i = 0; i < count; i++, member += 2) {
        scan->members[i].plane = find_plane(packing->header, member[0]);
        scan->members[i].slots[0] = member[1] / 16;
        scan->members[i].slots[1] = member[1] % 16;
    }
    return true;
}

/* Reads from `marker` to the end of a scan's header. */
static bool read_segments(struct packing *packing, int marker, struct scan_header *scan)
{
    for (struct bytes *rest = &packing->rest;; marker = take_marker(rest)) {
        size_t size = rest->size < 2 ? 0 : big_endian_get(rest->data, 2);
        if (size < 2 || size > rest->size)
            return false;
        struct bytes content = {rest->data + 2, size - 2};
        *rest = bytes_after(*rest, size);
        if (marker == MARKER_SOS)
            return read_scan_header(packing, content, scan);
        if (!(marker == MARKER_DHT ? read_huffman_tables(packing, content)
              : marker == MARKER_DQT
                  ? check_quantisation_tables(packing, content)
                  : marker == MARKER_DRI && read_restart_interval(packing, content)))
            return false;
    }
}

/* Takes over what libjpeg has read, which ends with the first scan's header. */
static struct scan_header begin(struct packing *packing)
{
    const struct jpeg_decompress_struct *header = packing->header;
    for (int is_ac = 0; is_ac < 2; is_ac++)
        for (int slot = 0; slot < NUM_HUFF_TBLS; slot++) {
            const JHUFF_TBL *table =
                (is_ac ? header->ac_huff_tbl_ptrs : header->dc_huff_tbl_ptrs)[slot];
            packing->has_table[is_ac][slot] = table != NULL;
            if (table)
                packing->tables[is_ac][slot] = *table;
        }
    for (int slot = 0; slot < NUM_QUANT_TBLS; slot++)
        packing->has_steps[slot] = header->quant_tbl_ptrs[slot] != NULL;
    packing->restart_interval = (int)header->restart_interval;
    memset(packing->missing_bits, NOT_SENT, sizeof packing->missing_bits);

    struct scan_header scan = {MIN(header->comps_in_scan, MAX_PLANES), .first = header->Ss,
                               header->Se, header->Ah, header->Al};
    for (int i = 0; i < scan.count; i++) {
        const jpeg_component_info *info = header->cur_comp_info[i];
        scan.members[i].plane = find_plane(header, info->component_id);
        scan.members[i].slots[0] = info->dc_tbl_no;
        scan.members[i].slots[1] = info->ac_tbl_no;
    }
    return scan;
}

static bool has_legal_band(const struct scan_header *scan, bool is_progressive)
{
    if (!is_progressive)
        return scan->count < MAX_PLANES && scan->first == 0 && scan->last == BLOCK_SAMPLES - 1 &&
               scan->previous_shift == 0 && scan->shift == 0;
    return scan->first <= scan->last && scan->last < BLOCK_SAMPLES &&
           (scan->first == 0 ? scan->last == 0 : scan->count == 1) && scan->shift <= MAX_SHIFT &&
           (scan->previous_shift == 0 || scan->previous_shift == scan->shift + 1);
}

/* False unless the scan sends just the bits that are due. */
static bool follow_script(struct packing *packing, const struct scan_header *scan)
{
    if (!has_legal_band(scan, packing->header->progressive_mode))
        return false;
    for (int i = 0, before = -1; i < scan->count; before = scan->members[i++].plane) {
        int plane = scan->members[i].plane;
        if (plane <= before)
            return false;
        int slot = packing->header->comp_info[plane].quant_tbl_no;
        uint8_t *missing = packing->missing_bits[plane];
        if (slot >= NUM_QUANT_TBLS || !packing->has_steps[slot] ||
            (scan->first > 0 && missing[0] == NOT_SENT))
            return false;
        for (int z = scan->first; z <= scan->last; z++) {
            if (missing[z] != (scan->previous_shift ? scan->previous_shift : NOT_SENT))
                return false;
            missing[z] = scan->shift;
        }
    }
    return true;
}

static bool add_table(struct packing *packing, int slot, struct table_use use)
{
    bool is_ac = use.kind != TABLE_DC;
    return slot < NUM_HUFF_TBLS && packing->has_table[is_ac][slot] &&
           list_codes(&packing->lists[packing->decoding->table_count++],
                      &packing->tables[is_ac][slot], use);
}

/* Lays out the scan's MCU, and adds the tables of its blocks. */
static bool add_members(struct packing *packing, const struct scan_header *header,
                        struct input_scan *scan)
{
    const struct scans_decoding *decoding = packing->decoding;
    enum table_kind ac_kind = scan->first == 0 ? TABLE_AC
                              : scan->refines  ? TABLE_REFINEMENT
                                               : TABLE_BAND;
    for (int i = 0; i < header->count; i++) {
        int number = header->members[i].plane;
        const int *slots = header->members[i].slots;
        const struct jpeg_plane *plane = &decoding->frame.planes[number];
        scan->planes |= 1 << number;
        scan->first_blocks[number] = scan->mcu_blocks;
        for (int left = header->count > 1 ? plane->across * plane->down : 1; left > 0; left--) {
            int place = 2 * scan->mcu_blocks++;
            scan->block_planes |= (uint32_t)number << place;
            scan->block_tables |= (uint32_t)(decoding->table_count - scan->first_table) << place;
        }
        if ((scan->first == 0 && !scan->refines &&
             !add_table(packing, slots[0], (struct table_use){.kind = TABLE_DC})) ||
            (scan->last > 0 &&
             !add_table(packing, slots[1], (struct table_use){ac_kind, scan->shift})))
            return false;
    }
    return true;
}

/* A scan of one plane leaves out the blocks that only fill up MCUs. */
static void count_blocks(struct packing *packing, struct input_scan *scan)
{
    struct scans_decoding *decoding = packing->decoding;
    const struct jpeg_frame *frame = &decoding->frame;
    const struct jpeg_plane *plane = &frame->planes[two_bits_at(scan->block_planes, 0)];
    scan->blocks = scan->mcu_blocks > 1
                       ? frame->mcus_across * frame->mcus_down * scan->mcu_blocks
                       : DIVIDE_UP(plane->width, BLOCK_SIDE) * DIVIDE_UP(plane->height, BLOCK_SIDE);
    int interval_blocks = packing->restart_interval * scan->mcu_blocks;
    scan->interval_blocks = interval_blocks ? MIN(interval_blocks, scan->blocks) : scan->blocks;
    scan->dcs_at = decoding->note_count;
    decoding->note_count += scan->first == 0 && !scan->refines ? scan->blocks : 0;
    scan->starts_at = decoding->note_count;
    decoding->note_count += scan->last > 0 ? scan->blocks : 0;
}

/* Returns the marker behind the scan's data, or 0. */
static int copy_intervals(struct packing *packing, const struct input_scan *scan)
{
    int marker = 0;
    for (int done = 0, interval = 0; done < scan->blocks; done += scan->interval_blocks) {
        if (done > 0 && marker != MARKER_RST0 + interval++ % 8)
            return 0;
        const uint8_t *start = packing->data_end;
        packing->data_end = unstuff(packing->data_end, &packing->rest);
        /* DC takes a bit or more for each block, so a short file claims no memory for a huge
         * picture. Its refinement takes exactly one, and so needs no walk. */
        int blocks = MIN(scan->interval_blocks, scan->blocks - done);
        ptrdiff_t size = packing->data_end - start,
                  least = scan->first > 0 ? 1 : DIVIDE_UP(blocks, 8);
        if (size < least || (scan->first == 0 && scan->refines && size > least))
            return 0;
        packing->bounds[++packing->intervals] = 8 * (uint32_t)(packing->data_end - packing->data);
        marker = take_marker(&packing->rest);
    }
    return pass_last_restart(marker, &packing->rest);
}

/* Puts the scan behind those that it refines. False if that makes too long a chain. */
static bool join_chain(struct packing *packing, const struct input_scan *scan)
{
    for (struct input_scan *earlier = packing->scans; earlier < scan; earlier++)
        earlier->is_followed |= scans_overlap(earlier, scan);
    uint32_t *chains = packing->chain_work[two_bits_at(scan->block_planes, 0)], work = 0;
    for (int z = scan->first; z <= scan->last; z++)
        work = MAX(work, chains[z]);
    work += (packing->bounds[packing->intervals] - packing->bounds[scan->first_bound]) / 8 +
            scan->blocks / 2;
    for (int z = scan->first; z <= scan->last; z++)
        chains[z] = work;
    return work <= MAX_CHAIN_WORK;
}

/* Returns the marker behind the scan, or 0. */
static int add_scan(struct packing *packing, const struct scan_header *header)
{
    struct scans_decoding *decoding = packing->decoding;
    struct input_scan *scan = &packing->scans[decoding->scan_count++];
    *scan = (struct input_scan){.first = header->first,
                                .last = header->last,
                                .shift = header->shift,
                                .refines = header->previous_shift > 0,
                                .first_table = decoding->table_count,
                                .first_bound = packing->intervals};
    if (!follow_script(packing, header) || !add_members(packing, header, scan))
        return 0;
    count_blocks(packing, scan);
    int marker = copy_intervals(packing, scan);
    return marker && decoding->note_count <= MAX_NOTES && join_chain(packing, scan) ? marker : 0;
}

/* The bounds begin far behind the data, since neither's size is known yet. */
static bool make_room(struct packing *packing, int scan_count, struct buffer *memory)
{
    enum { LEAST_INTERVAL_BYTES = 3 }; /* with its marker */
    struct packed_scans *packed = &packing->decoding->packed;
    /* Only a plane's first scan can have more than one table, and at most two for that plane. */
    size_t most_tables = scan_count + 2 * MAX_PLANES, size = packing->rest.size;
    packed->lists_at = ROUND_UP(scan_count * sizeof *packing->scans, GPU_ROW_ALIGNMENT);
    packed->words_at = packed->lists_at + most_tables * sizeof *packing->lists;
    packed->bounds_at = packed->words_at + ROUND_UP(size + SCANS_PADDING_BYTES, GPU_ROW_ALIGNMENT);
    size_t bound_bytes = (size / LEAST_INTERVAL_BYTES + 2) * sizeof *packing->bounds;
    if (size > MAX_BYTES ||
        !buffer_reserve(memory, packed->bounds_at + ROUND_UP(bound_bytes, GPU_ROW_ALIGNMENT),
                        &(struct gpufilter_error){0}))
        return false;
    uint8_t *start = memory->data;
    packing->scans = memory->data;
    packing->lists = (void *)(start + packed->lists_at);
    packing->data = packing->data_end = start + packed->words_at;
    packing->bounds = (void *)(start + packed->bounds_at);
    packing->bounds[0] = 0;
    return true;
}

static void close_gap(const struct packing *packing)
{
    struct scans_decoding *decoding = packing->decoding;
    size_t used = packing->data_end - packing->data;
    size_t padded = ROUND_UP(used + SCANS_PADDING_BYTES, GPU_ROW_ALIGNMENT);
    size_t bound_bytes = (packing->intervals + 1) * sizeof *packing->bounds;
    memset(packing->data_end, 0, padded - used);
    memmove(packing->data + padded, packing->bounds, bound_bytes);
    decoding->packed.bounds_at = decoding->packed.words_at + padded;
    decoding->base.packed_size =
        decoding->packed.bounds_at + ROUND_UP(bound_bytes, GPU_ROW_ALIGNMENT);
}

bool pack_scans(const struct jpeg_decompress_struct *header, const struct jpeg_coding *coding,
                const struct scans *scans, struct scans_decoding *decoding, struct buffer *memory)
{
    struct packing packing = {header, decoding, .rest = scans->bytes};
    if (!jpeg_frame_init(&decoding->frame, (int)header->image_width, (int)header->image_height,
                         coding) ||
        !make_room(&packing, scans->count, memory))
        return false;
    struct scan_header scan = begin(&packing);
    for (int marker; (marker = add_scan(&packing, &scan)) != MARKER_EOI;)
        if (decoding->scan_count == scans->count || !read_segments(&packing, marker, &scan))
            return false;
    for (int c = 0; c < decoding->frame.plane_count; c++)
        for (int z = 0; z < BLOCK_SAMPLES; z++) {
            if (packing.missing_bits[c][z] > 0)
                return false;
            decoding->steps[c][z] = coding->components[c].quantisation[natural_index(z)];
        }
    close_gap(&packing);
    return true;
}
