/* The comments name the fields that are passed over, after H.265 7.3 and E.2, and AV1 5.5. */
#include "codec/heif/stream_header.h"

#include "base/common.h"
#include "codec/metadata/colour.h"

/* Gives zeros past the end. */
struct bits {
    struct bytes rest;
    bool is_escaped; /* a 3 follows every two zero bytes */
    int zeros, byte, left;
    bool is_spent;
};

static void next_byte(struct bits *bits)
{
    if (bits->is_escaped && bits->zeros >= 2 && bytes_take_prefix(&bits->rest, LITERAL_BYTES("\3")))
        bits->zeros = 0;
    bits->is_spent |= bits->rest.size == 0;
    bits->byte = bits->is_spent ? 0 : bits->rest.data[0];
    bits->rest = bytes_after(bits->rest, 1);
    bits->zeros = bits->byte ? 0 : bits->zeros + 1;
    bits->left = 8;
}

/* Gives the last 32 of them. */
static uint32_t take(struct bits *bits, uint32_t count)
{
    uint32_t value = 0;
    for (; count > 0 && !bits->is_spent; count--) {
        if (bits->left == 0)
            next_byte(bits);
        value = value << 1 | (bits->byte >> --bits->left & 1);
    }
    return value;
}

static uint32_t take_golomb(struct bits *bits)
{
    int length = 0;
    while (length < 31 && !take(bits, 1))
        length++;
    return (1U << length) - 1 + take(bits, length);
}

static void skip_golombs(struct bits *bits, uint32_t count)
{
    for (; count > 0 && !bits->is_spent; count--)
        take_golomb(bits);
}

static void skip_if_flagged(struct bits *bits, uint32_t count)
{
    take(bits, take(bits, 1) * count);
}

/* A flag, and the primaries, transfer and matrix. */
static void take_code_points(struct bits *bits, struct stream_header *header)
{
    uint32_t points = take(bits, 1) ? take(bits, 24) : 0;
    if (points && !bits->is_spent) {
        header->primaries = points >> 16;
        header->transfer = points >> 8 & 255;
    }
}

static void skip_hevc_levels(struct bits *bits, uint32_t sublayers)
{
    enum { PROFILE_BITS = 88, LEVEL_BITS = 8 };
    take(bits, PROFILE_BITS + LEVEL_BITS);
    uint32_t flags = take(bits, sublayers ? 16 : 0);
    for (uint32_t i = 0; i < sublayers; i++, flags <<= 2)
        take(bits, (flags >> 15 & 1) * PROFILE_BITS + (flags >> 14 & 1) * LEVEL_BITS);
}

static void skip_hevc_scaling_lists(struct bits *bits)
{
    for (int size = 0; size < 4; size++)
        for (int matrix = 0; matrix < 6; matrix += size == 3 ? 3 : 1)
            skip_golombs(bits, take(bits, 1) ? (size ? 64 : 16) + (size > 1) : 1);
}

static void skip_hevc_reference_sets(struct bits *bits)
{
    uint32_t sets = take_golomb(bits), pictures = 0;
    for (uint32_t set = 0; set < sets && !bits->is_spent; set++) {
        bool is_predicted = set > 0 && take(bits, 1);
        uint32_t candidates = pictures + 1;
        if (is_predicted) {
            take(bits, 1);
            take_golomb(bits);
            for (pictures = 0; candidates > 0 && !bits->is_spent; candidates--)
                pictures += take(bits, 1) ? 1 : take(bits, 1);
            continue;
        }
        pictures = take_golomb(bits);
        pictures += take_golomb(bits);
        for (uint32_t i = 0; i < pictures && !bits->is_spent; i++) {
            take_golomb(bits);
            take(bits, 1);
        }
    }
}

/* All between the size and the usability information. */
static void skip_hevc_tools(struct bits *bits, uint32_t sublayers)
{
    skip_golombs(bits, 4 * take(bits, 1) + 2); /* conformance window, depths */
    uint32_t order_bits = take_golomb(bits) + 4;
    skip_golombs(bits, 3 * (take(bits, 1) * sublayers + 1) + 6); /* buffering, block sizes */
    bool scales = take(bits, 1);
    if (scales && take(bits, 1))
        skip_hevc_scaling_lists(bits);
    if (take(bits, 3) & 1) { /* AMP, SAO, PCM */
        take(bits, 8);
        skip_golombs(bits, 2);
        take(bits, 1);
    }
    skip_hevc_reference_sets(bits);
    if (take(bits, 1)) /* long-term references */
        take(bits, take_golomb(bits) * (order_bits + 1));
    take(bits, 2); /* temporal prediction, intra smoothing */
}

static void read_hevc_sequence(struct bytes unit, struct stream_header *header)
{
    enum { CHROMA_444 = 3, EXTENDED_ASPECT = 255 };
    struct bits *bits = &(struct bits){unit, .is_escaped = true};
    uint32_t sublayers = take(bits, 24) >> 1 & 7;
    skip_hevc_levels(bits, sublayers);
    take_golomb(bits); /* its number */
    take(bits, take_golomb(bits) == CHROMA_444);
    uint32_t width = take_golomb(bits), height = take_golomb(bits);
    if (bits->is_spent)
        return;
    header->width = MAX(header->width, width);
    header->height = MAX(header->height, height);
    skip_hevc_tools(bits, sublayers);
    if (!take(bits, 1))
        return;
    if (take(bits, 1) && take(bits, 8) == EXTENDED_ASPECT)
        take(bits, 32);
    skip_if_flagged(bits, 1); /* overscan */
    if (!take(bits, 1))
        return;
    header->is_narrow = !(take(bits, 4) & 1) && !bits->is_spent;
    take_code_points(bits, header);
}

struct stream_header hevc_header(struct bytes configuration)
{
    enum { CHROMA_AT = 16, ARRAYS_AT = 23, SEQUENCE_UNIT = 33 };
    struct stream_header header = {.primaries = H273_UNSPECIFIED, .transfer = H273_UNSPECIFIED};
    header.is_monochrome = configuration.size > CHROMA_AT && !(configuration.data[CHROMA_AT] & 3);
    struct bits arrays = {.rest = bytes_after(configuration, ARRAYS_AT)};
    while (!arrays.is_spent) {
        bool has_sequences = (take(&arrays, 8) & 63) == SEQUENCE_UNIT;
        for (uint32_t units = take(&arrays, 16); units > 0 && !arrays.is_spent; units--) {
            size_t size = take(&arrays, 16);
            if (has_sequences)
                read_hevc_sequence((struct bytes){arrays.rest.data, MIN(size, arrays.rest.size)},
                                   &header);
            arrays.rest = bytes_after(arrays.rest, size);
        }
    }
    return header;
}

static void skip_av1_operating_points(struct bits *bits)
{
    uint32_t delay_bits = 0;
    if (take(bits, 1)) { /* timing */
        take(bits, 64);
        skip_golombs(bits, take(bits, 1));
        if (take(bits, 1)) { /* the decoder's model */
            delay_bits = take(bits, 5) + 1;
            take(bits, 42);
        }
    }
    bool has_display_delays = take(bits, 1);
    for (uint32_t points = take(bits, 5) + 1; points > 0; points--) {
        take(bits, (take(bits, 17) & 31) > 7); /* layers, level, tier */
        if (delay_bits)
            skip_if_flagged(bits, 2 * delay_bits + 1);
        if (has_display_delays)
            skip_if_flagged(bits, 4);
    }
}

/* Those that only the long form of the header has, and three that both have. */
static void skip_av1_tools(struct bits *bits)
{
    skip_if_flagged(bits, 7); /* frames' numbers */
    take(bits, 7);
    bool has_order_hints = take(bits, 1);
    take(bits, 2 * has_order_hints);
    bool may_be_screen = take(bits, 1) ? true : take(bits, 1);
    if (may_be_screen && !take(bits, 1))
        take(bits, 1);
    take(bits, 3 * has_order_hints);
}

static void read_av1_sequence(struct bits *bits, struct stream_header *header)
{
    enum { PROFILE_444 = 1, PROFILE_12_BITS = 2 };
    uint32_t profile = take(bits, 3);
    bool is_short = take(bits, 2) & 1;
    if (is_short)
        take(bits, 5); /* level */
    else
        skip_av1_operating_points(bits);
    uint32_t width_bits = take(bits, 4) + 1, height_bits = take(bits, 4) + 1;
    header->width = take(bits, width_bits) + 1;
    header->height = take(bits, height_bits) + 1;
    if (is_short)
        take(bits, 3);
    else
        skip_av1_tools(bits);
    take(bits, 3);                                     /* loop filters */
    skip_if_flagged(bits, profile == PROFILE_12_BITS); /* depth */
    bool is_monochrome = take(bits, profile != PROFILE_444);
    take_code_points(bits, header);
    header->is_narrow = is_monochrome && !take(bits, 1) && !bits->is_spent;
}

struct stream_header av1_header(struct bytes configuration, struct bytes data)
{
    enum { FLAGS_AT = 2, MONOCHROME = 0x10, SEQUENCE_UNIT = 1, HAS_EXTENSION = 4, HAS_SIZE = 2 };
    enum { MOST_UNITS_BEFORE = 8 };
    struct stream_header header = {.primaries = H273_UNSPECIFIED, .transfer = H273_UNSPECIFIED};
    header.is_monochrome =
        configuration.size > FLAGS_AT && configuration.data[FLAGS_AT] & MONOCHROME;
    struct bits bits = {.rest = data};
    for (int unit = 0; unit <= MOST_UNITS_BEFORE; unit++) {
        uint32_t flags = take(&bits, 8), size = 0;
        take(&bits, flags & HAS_EXTENSION ? 8 : 0);
        for (uint32_t shift = 0, more = flags & HAS_SIZE; more && shift < 32; shift += 7) {
            more = take(&bits, 1);
            size |= take(&bits, 7) << shift;
        }
        if (flags >> 3 == SEQUENCE_UNIT) {
            read_av1_sequence(&bits, &header);
            break;
        }
        bits.rest = bytes_after(bits.rest, size);
    }
    return header;
}
