/* The end of a sequential Huffman scan is told from padding by parsing it: it is whole units (MCUs)
 * that stop exactly at the marker. For other codings, how the bytes look has to do. */
#include "codec/jpeg/stray.h"

#include "codec/jpeg/segments.h"

#include <string.h>

/* Padding that looks compressed is never this long, so the time for parsing is saved. */
enum { MAX_PARSED_BYTES = 1024 };

enum { END_OF_BLOCK = 0 };

struct scan_bits {
    struct bytes rest;
    int used; /* bits of the first byte */
};

/* -1 at the end. */
static int take_bit(struct scan_bits *bits)
{
    if (bits->rest.size == 0)
        return -1;
    int byte = bits->rest.data[0], bit = byte >> (7 - bits->used) & 1;
    if (++bits->used == 8)
        *bits = (struct scan_bits){bytes_after(bits->rest, byte == 0xff ? 2 : 1), 0};
    return bit;
}

/* A Huffman code, and the value whose length its low 4 bits give. -1 if they are not there. */
static int take_symbol(struct scan_bits *bits, const JHUFF_TBL *table)
{
    int code = 0, index = 0; /* both count from the first code of this length */
    for (int length = 1, bit; length <= 16 && (bit = take_bit(bits)) >= 0; length++) {
        code = 2 * code + bit;
        if (code < table->bits[length]) {
            int symbol = table->huffval[index + code];
            for (int i = 0; i < (symbol & 15); i++)
                if (take_bit(bits) < 0)
                    return -1;
            return symbol;
        }
        code -= table->bits[length];
        index += table->bits[length];
    }
    return -1;
}

static bool take_block(struct scan_bits *bits, const JHUFF_TBL *dc, const JHUFF_TBL *ac)
{
    if (!dc || !ac || take_symbol(bits, dc) < 0)
        return false;
    for (int k = 1; k < DCTSIZE2;) {
        int symbol = take_symbol(bits, ac);
        if (symbol <= END_OF_BLOCK)
            return symbol == END_OF_BLOCK;
        k += (symbol >> 4) + 1;
        if (k > DCTSIZE2)
            return false;
    }
    return true;
}

/* A scan's last byte is filled up with ones. */
static bool at_end(struct scan_bits bits)
{
    if (bits.used == 0)
        return bits.rest.size == 0;
    while (bits.used > 0)
        if (take_bit(&bits) != 1)
            return false;
    return bits.rest.size == 0;
}

/* 0 unless whole units reach exactly to the end. */
static unsigned count_units(const struct jpeg_decompress_struct *codec, struct scan_bits bits)
{
    unsigned units = 0;
    for (; !at_end(bits); units++)
        for (int i = 0; i < codec->blocks_in_MCU; i++) {
            const jpeg_component_info *component = codec->cur_comp_info[codec->MCU_membership[i]];
            if (!take_block(&bits, codec->dc_huff_tbl_ptrs[component->dc_tbl_no % NUM_HUFF_TBLS],
                            codec->ac_huff_tbl_ptrs[component->ac_tbl_no % NUM_HUFF_TBLS]))
                return 0;
        }
    return units;
}

static struct bytes last_bytes(struct bytes bytes, size_t count)
{
    return bytes_after(bytes, bytes.size - MIN(count, bytes.size));
}

/* Half the bytes of compressed data have their top bit set. Zeros and text have none, and a fill
 * pattern of up to a word has none that is new. */
static size_t count_high_bytes(struct bytes bytes)
{
    enum { PATTERN_BYTES = 4 };
    size_t count = 0;
    for (size_t i = 1; i < bytes.size; i++) {
        size_t recent = MIN(i, PATTERN_BYTES);
        count += bytes.data[i] >= 0x80 && !memchr(bytes.data + i - recent, bytes.data[i], recent);
    }
    return count;
}

/* What follows the last marker, if that is a restart. */
static bool find_interval(struct bytes history, struct bytes *interval)
{
    for (size_t end = history.size; end >= 2; end--) {
        int marker = history.data[end - 1];
        if (history.data[end - 2] == 0xff && marker != 0 && marker != 0xff) {
            *interval = bytes_after(history, end);
            return marker >= MARKER_RST0 && marker <= MARKER_RST7;
        }
    }
    return false;
}

/* Whether a flat unit can be all zeros, as it is under tables that were made for a flat picture. */
static bool zeros_make_flat_units(const struct jpeg_decompress_struct *codec)
{
    for (int i = 0; i < codec->comps_in_scan; i++) {
        const JHUFF_TBL *ac =
            codec->ac_huff_tbl_ptrs[codec->cur_comp_info[i]->ac_tbl_no % NUM_HUFF_TBLS];
        if (ac && ac->huffval[0] != END_OF_BLOCK)
            return false;
    }
    return true;
}

bool stray_bytes_are_padding(const struct jpeg_decompress_struct *codec, size_t zeros, size_t count)
{
    enum { ENOUGH_ZEROS = 4 }; /* a unit's colour blocks can end a real scan in fewer */
    if (codec->input_scan_number == 0)
        return true;
    /* Far more zeros than are left over were decoded as pixels, as where a download has stopped. */
    if (zeros < count || zeros > count + READ_AHEAD_BYTES)
        return false;
    if (codec->arith_code) /* its decoder goes on with zeros anyway */
        return true;
    /* Zeros are likely enough in a progressive scan, but the last bit moves no step by more than 1.
     */
    return zeros >= ENOUGH_ZEROS && (codec->progressive_mode ? codec->Ah > 0 && codec->Al == 0
                                                             : !zeros_make_flat_units(codec));
}

static bool looks_compressed(struct bytes bytes)
{
    enum { ENOUGH_HIGH_BYTES = 8 }; /* fewer prove nothing */
    size_t high = count_high_bytes(bytes);
    return high >= ENOUGH_HIGH_BYTES && high >= bytes.size / 4;
}

bool stray_bytes_show_damage(const struct jpeg_decompress_struct *codec, struct bytes history,
                             size_t count)
{
    history = last_bytes(history, STRAY_HISTORY_BYTES);
    struct bytes stray = last_bytes(history, count), interval;
    if (count_high_bytes(stray) ==
        0) /* a flat area looks like this, but so do text and fill patterns */
        return false;
    bool can_parse = !codec->progressive_mode && !codec->arith_code;
    /* Here `count` may include the padding of earlier intervals, but the start is known. */
    if (can_parse && codec->restart_interval && find_interval(history, &interval))
        return count_units(codec, (struct scan_bits){interval, 0}) > codec->restart_interval;
    if (!can_parse || count > MAX_PARSED_BYTES)
        return looks_compressed(stray);
    for (size_t back = 0; back <= READ_AHEAD_BYTES; back++)
        for (int used = 0; used < 8; used++)
            if (count_units(codec, (struct scan_bits){last_bytes(history, count + back), used}))
                return true;
    return false;
}

bool stray_bytes_may_be_trailer(struct bytes decoded, struct bytes stray)
{
    enum { TELLING_BYTES = 16 };
    /* Other binary data soon has what looks like a marker. */
    if (stray.size > MAX_PARSED_BYTES && looks_compressed(stray))
        return false;
    decoded = last_bytes(decoded, TELLING_BYTES + READ_AHEAD_BYTES);
    for (size_t i = 0; i < decoded.size; i++)
        if (decoded.data[i] >= 0x80)
            return true;
    return false;
}
