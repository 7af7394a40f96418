/* Shares no code with the program's encoder, so that the two cannot share a mistake. */
#include "tests/unit/png_deflaters.h"
#include "tests/unit/png_wrapping.h"
#include "tests/unit/tap.h"

enum { LITERALS = 288, DISTANCES = 32, HEADER_SYMBOLS = 19, END = 256, LONGEST = 258 };
enum { WINDOW = 1 << 15, MOST_STORED = 65535, DEEPEST = 15 };

struct code {
    int counts[LITERALS];
    uint8_t lengths[LITERALS];
    unsigned bits[LITERALS];
};

/* A symbol, and the plain bits after it. */
struct token {
    struct code *code;
    int symbol, extra, extra_count;
};

struct deflater {
    struct byte_list *stream;
    unsigned pending, pending_count;
    struct bytes data;
    struct odd_manner manner;
    int lone_distance;
    size_t latest[1 << 12]; /* positions, by the hash of three bytes */
    struct code literals, distances, header;
    struct token *tokens, *next;
};

static void put_bits(struct deflater *deflater, unsigned bits, int count)
{
    deflater->pending |= bits << deflater->pending_count;
    for (deflater->pending_count += count; deflater->pending_count >= 8;
         deflater->pending_count -= 8) {
        append(deflater->stream, &(uint8_t){(uint8_t)deflater->pending}, 1);
        deflater->pending >>= 8;
    }
}

static void pad_with_any_bits(struct deflater *deflater)
{
    int count = (int)(-deflater->pending_count % 8);
    put_bits(deflater, random_between(0, (1 << count) - 1), count);
}

static void add_token(struct deflater *deflater, struct token token)
{
    token.code->counts[token.symbol]++;
    *deflater->next++ = token;
}

static void put_tokens(struct deflater *deflater, const struct token *token,
                       const struct token *end)
{
    for (; token < end; token++) {
        put_bits(deflater, token->code->bits[token->symbol], token->code->lengths[token->symbol]);
        put_bits(deflater, token->extra, token->extra_count);
    }
}

static void assign_bits(struct code *code)
{
    for (unsigned length = 1, next = 0; length <= DEEPEST; length++, next *= 2) {
        for (int symbol = 0; symbol < LITERALS; symbol++) {
            if (code->lengths[symbol] != length)
                continue;
            for (unsigned bit = 0; bit < length; bit++)
                code->bits[symbol] = code->bits[symbol] << 1 | (next >> bit & 1);
            next++;
        }
    }
}

static int count_used(const struct code *code)
{
    int used = 0;
    for (int symbol = 0; symbol < LITERALS; symbol++)
        used += code->counts[symbol] > 0;
    return used;
}

/* A complete code of random shape, whose shortest words go to the commonest symbols. */
static void grow_code(struct code *code, int symbols, int deepest, bool reaches_deepest)
{
    while (count_used(code) < (reaches_deepest ? deepest + 1 : 2))
        code->counts[random_between(0, symbols - 1)]++;
    int used = count_used(code), depths[LITERALS] = {0};
    for (int leaves = 1; leaves < used;) {
        int leaf = reaches_deepest && leaves <= deepest ? 0 : random_between(0, leaves - 1);
        if (depths[leaf] < deepest)
            depths[leaves++] = ++depths[leaf];
    }
    for (int depth = 1; depth <= deepest; depth++) {
        for (int leaf = 0; leaf < used; leaf++) {
            if (depths[leaf] != depth)
                continue;
            int commonest = 0;
            for (int symbol = 1; symbol < symbols; symbol++)
                commonest = code->counts[symbol] > code->counts[commonest] ? symbol : commonest;
            code->lengths[commonest] = depth;
            code->counts[commonest] = 0;
        }
    }
}

/* `per_step` symbols share each number of extra bits, and twice as many have none. */
static struct token ranged_token(struct code *code, int first_symbol, int per_step, int value)
{
    for (int index = 0;; index++) {
        int extra_count = MAX(index / per_step - 1, 0);
        if (value < 1 << extra_count)
            return (struct token){code, first_symbol + index, value, extra_count};
        value -= 1 << extra_count;
    }
}

static size_t propose_distance(struct deflater *deflater, size_t at)
{
    if (deflater->manner.distances == DISTANCES_NONE || at + 3 > deflater->data.size)
        return 0;
    if (deflater->manner.distances == DISTANCES_LONE)
        return deflater->lone_distance;
    const uint8_t *here = deflater->data.data + at;
    size_t *latest =
        &deflater->latest[(here[0] * 1089 + here[1] * 33 + here[2]) % COUNT_OF(deflater->latest)];
    size_t distance = at - *latest;
    *latest = at;
    return random_between(0, 15) ? distance : WINDOW;
}

static void add_data(struct deflater *deflater, size_t at, size_t end)
{
    const uint8_t *data = deflater->data.data;
    while (at < end) {
        size_t distance = propose_distance(deflater, at), length = 0;
        size_t most = distance > 0 && distance <= MIN(at, WINDOW) ? MIN(end - at, LONGEST) : 0;
        while (length < most && data[at + length] == data[at + length - distance])
            length++;
        if (length < 3) {
            add_token(deflater, (struct token){&deflater->literals, .symbol = data[at++]});
            continue;
        }
        /* The longest match has two spellings. */
        add_token(deflater, length == LONGEST && random_between(0, 3)
                                ? (struct token){&deflater->literals, .symbol = 285}
                                : ranged_token(&deflater->literals, END + 1, 4, (int)length - 3));
        add_token(deflater, ranged_token(&deflater->distances, 0, 2, (int)distance - 1));
        at += length;
    }
    add_token(deflater, (struct token){&deflater->literals, .symbol = END});
}

/* Runs may cross from one code into the other, and zeros may be repeated as any length is. */
static void add_lengths(struct deflater *deflater, const uint8_t *lengths, int count)
{
    for (int at = 0, taken; at < count; at += taken) {
        int run = 1;
        while (at + run < count && lengths[at + run] == lengths[at])
            run++;
        struct token token = {&deflater->header, .symbol = lengths[at]};
        taken = 1;
        if (run >= 3 && lengths[at] == 0 && random_between(0, 3)) {
            taken = random_between(3, MIN(run, 138));
            token = taken < 11 ? (struct token){token.code, 17, taken - 3, 3}
                               : (struct token){token.code, 18, taken - 11, 7};
        } else if (run >= 3 && at > 0 && lengths[at - 1] == lengths[at]) {
            taken = random_between(3, MIN(run, 6));
            token = (struct token){token.code, 16, taken - 3, 2};
        }
        add_token(deflater, token);
    }
}

/* At least up to the last length that is not 0. */
static int list_lengths(uint8_t *list, const struct code *code, int least, int most)
{
    int count = most;
    while (count > least && code->lengths[count - 1] == 0)
        count--;
    count = random_between(0, 1) ? count : random_between(count, most);
    memcpy(list, code->lengths, count);
    return count;
}

static void put_own_codes(struct deflater *deflater, bool is_deep)
{
    static const uint8_t order[] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                    11, 4,  12, 3, 13, 2, 14, 1, 15};
    struct code *distances = &deflater->distances, *header = &deflater->header;
    grow_code(&deflater->literals, LITERALS - 2, DEEPEST, is_deep);
    if (deflater->manner.distances == DISTANCES_ANY)
        grow_code(distances, DISTANCES - 2, DEEPEST, is_deep);
    for (int symbol = 0; deflater->manner.distances != DISTANCES_ANY && symbol < DISTANCES;
         symbol++)
        distances->lengths[symbol] = distances->counts[symbol] > 0;
    uint8_t lengths[LITERALS + DISTANCES];
    int literal_count = list_lengths(lengths, &deflater->literals, END + 1, LITERALS - 2);
    int distance_count = list_lengths(lengths + literal_count, distances, 1, DISTANCES - 2);
    const struct token *first = deflater->next;
    add_lengths(deflater, lengths, literal_count + distance_count);
    grow_code(header, HEADER_SYMBOLS, 7, is_deep);
    assign_bits(header);
    int given = HEADER_SYMBOLS;
    while (given > 4 && header->lengths[order[given - 1]] == 0)
        given--;
    put_bits(deflater, literal_count - (END + 1), 5);
    put_bits(deflater, distance_count - 1, 5);
    put_bits(deflater, given - 4, 4);
    for (int i = 0; i < given; i++)
        put_bits(deflater, header->lengths[order[i]], 3);
    put_tokens(deflater, first, deflater->next);
}

static void put_coded(struct deflater *deflater, enum odd_codes codes, size_t at, size_t end)
{
    deflater->literals = deflater->distances = deflater->header = (struct code){0};
    deflater->next = deflater->tokens;
    add_data(deflater, at, end);
    const struct token *last = deflater->next;
    if (codes == CODES_FIXED) {
        for (int i = 0; i < LITERALS; i++)
            deflater->literals.lengths[i] = i < 144 || i >= 280 ? 8 : i < END ? 9 : 7;
        memset(deflater->distances.lengths, 5, DISTANCES);
    } else {
        put_own_codes(deflater, codes == CODES_OF_15_BITS);
    }
    assign_bits(&deflater->literals);
    assign_bits(&deflater->distances);
    put_tokens(deflater, deflater->tokens, last);
}

/* Returns where the block ends in the data. */
static size_t put_block(struct deflater *deflater, size_t at, size_t size, bool may_be_last)
{
    enum odd_codes codes = deflater->manner.codes;
    if (codes == CODES_MIXED)
        codes = random_between(0, CODES_MIXED - 1);
    size = MIN(size, deflater->data.size - at);
    if (codes == CODES_STORED)
        size = MIN(size, MOST_STORED);
    put_bits(deflater, may_be_last && at + size == deflater->data.size, 1);
    put_bits(deflater, codes == CODES_STORED ? 0 : codes == CODES_FIXED ? 1 : 2, 2);
    if (codes == CODES_STORED) {
        pad_with_any_bits(deflater);
        put_bits(deflater, size, 16);
        put_bits(deflater, size ^ MOST_STORED, 16);
        append(deflater->stream, deflater->data.data + at, size);
    } else {
        put_coded(deflater, codes, at, at + size);
    }
    return at + size;
}

void deflate_oddly(struct byte_list *stream, struct bytes data, struct odd_manner manner)
{
    static struct deflater deflater;
    deflater = (struct deflater){stream, .data = data, .manner = manner,
                                 .lone_distance = random_between(1, 12)};
    deflater.tokens = malloc((data.size + 1 + LITERALS + DISTANCES) * sizeof *deflater.tokens);
    must(deflater.tokens);
    for (size_t at = 0; at < data.size;) {
        while (manner.has_empty_blocks && random_between(0, 1))
            put_block(&deflater, at, 0, false);
        at = put_block(&deflater, at, manner.block_bytes, !manner.has_empty_blocks);
    }
    if (manner.has_empty_blocks)
        put_block(&deflater, data.size, 0, true);
    pad_with_any_bits(&deflater);
    free(deflater.tokens);
}
