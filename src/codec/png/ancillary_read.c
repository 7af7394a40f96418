#include "codec/metadata/kinds.h"
#include "codec/png/ancillary.h"
#include "codec/png/raw_profile.h"

#include <stdlib.h>
#include <strings.h>
#include <zlib.h>

/* What a chunk counts against the limit beyond its data. It covers the bookkeeping, and keeps the
 * number of chunks, and with it the time, in bounds. */
enum { CHUNK_COST = 256 };

enum outcome { OUTCOME_DONE, OUTCOME_DAMAGED, OUTCOME_FAILED };

/* A chunk's data, or what remains to be parsed of it. */
struct chunk_data {
    uint8_t *data;
    size_t size;
};

/* The chunks that say what the samples mean, which filtering does not change. */
static const struct colour_chunk {
    char name[5];
    size_t size;
} colour_chunks[] = {{"gAMA", 4}, {"cHRM", 32}, {"sRGB", 1},
                     {"cICP", 4}, {"mDCV", 24}, {"mDCv", 24}};

/* Not carried and not missed: they describe the old pixels, or their loss is told otherwise. */
static const char stale_chunks[][5] = {"IDAT", "PLTE", "tRNS", "bKGD", "hIST", "sBIT", "sPLT",
                                       "tIME", "cLLI", "cLLi", "acTL", "fcTL", "fdAT", "iDOT"};

static bool spend(struct ancillary_reader *reader, size_t size, struct gpufilter_error *error)
{
    if (size > MAX_METADATA_BYTES - reader->spent)
        return FAIL_TOO_MUCH_METADATA(error);
    reader->spent += size;
    return true;
}

static void advance(struct chunk_data *rest, size_t size)
{
    rest->data += size;
    rest->size -= size;
}

static bool skip_prefix(struct chunk_data *rest, const char *prefix, size_t size)
{
    if (rest->size < size || memcmp(rest->data, prefix, size) != 0)
        return false;
    advance(rest, size);
    return true;
}

/* NULL if it has no end. */
static const char *take_string(struct chunk_data *rest)
{
    const uint8_t *start = rest->data, *end = memchr(start, '\0', rest->size);
    if (!end)
        return NULL;
    advance(rest, end + 1 - start);
    return (const char *)start;
}

static bool begins_with(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

/* Of every kind but text and colour chunks, only the first counts. */
static enum outcome store(struct ancillary_reader *reader, enum metadata_kind kind,
                          const char *name, struct chunk_data value, struct gpufilter_error *error)
{
    bool repeats = kind == METADATA_TEXT || kind == METADATA_PNG_COLOUR;
    if (!repeats && (reader->kinds_seen & 1U << kind))
        return OUTCOME_DONE;
    if (!metadata_add(reader->metadata, kind, name, value.data, value.size, error))
        return OUTCOME_FAILED;
    reader->kinds_seen |= reader->metadata->kinds_held;
    return OUTCOME_DONE;
}

static enum outcome store_profile(struct ancillary_reader *reader, const char *name,
                                  struct chunk_data profile, struct gpufilter_error *error)
{
    enum { ICC_HEADER_SIZE = 128, ICC_SIGNATURE_OFFSET = 36 };
    if (profile.size < ICC_HEADER_SIZE ||
        memcmp(profile.data + ICC_SIGNATURE_OFFSET, "acsp", 4) != 0)
        return OUTCOME_DAMAGED;
    return store(reader, METADATA_ICC, name, profile, error);
}

/* EXIF or XMP, to which some writers leave the heading of a JPEG segment attached. */
static enum outcome store_app1(struct ancillary_reader *reader, struct chunk_data value,
                               struct gpufilter_error *error)
{
    static const char xmp_heading[] = "http://ns.adobe.com/xap/1.0/";
    if (skip_prefix(&value, xmp_heading, sizeof xmp_heading))
        return store(reader, METADATA_XMP, NULL, value, error);
    enum outcome outcome = store(reader, METADATA_EXIF, NULL, value, error);
    bool is_held = reader->kinds_seen & 1U << METADATA_EXIF;
    return outcome == OUTCOME_DONE && !is_held &&
                   exif_is_damaged((struct bytes){value.data, value.size})
               ? OUTCOME_DAMAGED
               : outcome;
}

static enum outcome store_raw_profile(struct ancillary_reader *reader, const char *type,
                                      struct chunk_data value, struct gpufilter_error *error)
{
    if (!raw_profile_decode(value.data, &value.size))
        return OUTCOME_DAMAGED;
    if (strcasecmp(type, "exif") == 0 || strcasecmp(type, "app1") == 0)
        return store_app1(reader, value, error);
    if (strcasecmp(type, "xmp") == 0)
        return store(reader, METADATA_XMP, NULL, value, error);
    if (strcasecmp(type, "icc") == 0 || strcasecmp(type, "icm") == 0)
        return reader->after_pixels ? OUTCOME_DONE : store_profile(reader, NULL, value, error);
    if (strcasecmp(type, "iptc") == 0 || strcasecmp(type, "8bim") == 0)
        return store(reader, METADATA_IPTC, NULL, value, error) == OUTCOME_DONE
                   ? store(reader, METADATA_PATHS, NULL, value, error)
                   : OUTCOME_FAILED;
    reader->metadata->drops_private_data = true; /* an unknown type could hold anything */
    return OUTCOME_DONE;
}

static enum outcome store_text(struct ancillary_reader *reader, const char *keyword,
                               struct chunk_data text, struct gpufilter_error *error)
{
    /* ImageMagick copies EXIF and XMP properties to text chunks, even those that are previews. */
    static const char *const previews[] = {
        "exif:MakerNote", "exif:thumbnail:", "xmpGImg:", "xapGImg:", "GImage:", "GDepth:"};
    reader->metadata->drops_private_data |= begins_with(keyword, "exif:MakerNote");
    for (int i = 0; i < COUNT_OF(previews); i++)
        if (begins_with(keyword, previews[i]))
            return OUTCOME_DONE;
    if (begins_with(keyword, RAW_PROFILE_KEYWORD))
        return store_raw_profile(reader, keyword + strlen(RAW_PROFILE_KEYWORD), text, error);
    if (strcasecmp(keyword, XMP_KEYWORD) == 0)
        return store(reader, METADATA_XMP, NULL, text, error);
    return store(reader, METADATA_TEXT, keyword, text, error);
}

/* Inflates into `result`, which the caller frees, and stops once that is longer than `most`. */
static int inflate_up_to(struct chunk_data packed, size_t most, struct chunk_data *result)
{
    z_stream stream = {.next_in = packed.data, .avail_in = packed.size};
    int status = inflateInit2(&stream, MAX_WBITS);
    while (status == Z_OK && result->size <= most) {
        size_t capacity = MIN(4 * (result->size + packed.size) + 1, most + 1);
        uint8_t *larger = realloc(result->data, capacity);
        if (!larger) {
            status = Z_MEM_ERROR;
            break;
        }
        result->data = larger;
        stream.next_out = larger + result->size;
        stream.avail_out = capacity - result->size;
        status = inflate(&stream, Z_NO_FLUSH);
        result->size = stream.total_out;
    }
    inflateEnd(&stream);
    return status;
}

typedef enum outcome store_function(struct ancillary_reader *reader, const char *keyword,
                                    struct chunk_data value, struct gpufilter_error *error);

static enum outcome store_inflated(struct ancillary_reader *reader, store_function *store_value,
                                   const char *keyword, struct chunk_data packed,
                                   struct gpufilter_error *error)
{
    struct chunk_data value = {0};
    int status = inflate_up_to(packed, MAX_METADATA_BYTES - reader->spent + packed.size, &value);
    enum outcome outcome = OUTCOME_FAILED;
    if (status == Z_MEM_ERROR)
        (void)FAIL_NO_MEMORY(error);
    else if (spend(reader, value.size - MIN(value.size, packed.size), error))
        outcome =
            status == Z_STREAM_END ? store_value(reader, keyword, value, error) : OUTCOME_DAMAGED;
    free(value.data);
    return outcome;
}

/* iCCP, tEXt, zTXt or iTXt. */
static enum outcome parse_keyed(struct ancillary_reader *reader, const struct chunk *chunk,
                                struct chunk_data rest, struct gpufilter_error *error)
{
    const char *keyword = take_string(&rest);
    if (!keyword || strlen(keyword) > MAX_KEYWORD)
        return OUTCOME_DAMAGED;
    bool compressed = !chunk_is(chunk, "tEXt");
    if (chunk_is(chunk, "iTXt")) {
        if (rest.size < 2)
            return OUTCOME_DAMAGED;
        compressed = rest.data[0];
        advance(&rest, 2);
        const char *language = take_string(&rest), *translated_keyword = take_string(&rest);
        if (!language || !translated_keyword)
            return OUTCOME_DAMAGED;
    } else if (compressed && !skip_prefix(&rest, "\0", 1)) { /* the only method */
        return OUTCOME_DAMAGED;
    }
    store_function *store_value = chunk_is(chunk, "iCCP") ? store_profile : store_text;
    return compressed ? store_inflated(reader, store_value, keyword, rest, error)
                      : store_value(reader, keyword, rest, error);
}

static enum outcome parse_resolution(struct metadata *metadata, struct chunk_data value)
{
    if (value.size != RESOLUTION_CHUNK_SIZE || value.data[8] > 1)
        return OUTCOME_DAMAGED;
    uint32_t x = big_endian_get(value.data, 4), y = big_endian_get(value.data + 4, 4);
    if (metadata->resolution_unit == RESOLUTION_NONE && x > 0 && y > 0) {
        metadata->resolution_unit = value.data[8] ? RESOLUTION_PER_METRE : RESOLUTION_ASPECT;
        metadata->resolution_x = x;
        metadata->resolution_y = y;
    }
    return OUTCOME_DONE;
}

/* -1 for another kind. */
static int colour_index(const struct chunk *chunk)
{
    for (int i = 0; i < COUNT_OF(colour_chunks); i++)
        if (chunk_is(chunk, colour_chunks[i].name))
            return i;
    return -1;
}

static enum outcome parse_colour(struct ancillary_reader *reader, const struct chunk *chunk,
                                 struct chunk_data value, struct gpufilter_error *error)
{
    enum { RENDERING_INTENTS = 4 };
    int index = colour_index(chunk);
    if (reader->colours_seen & 1U << index)
        return OUTCOME_DONE;
    if (value.size != colour_chunks[index].size ||
        (chunk_is(chunk, "gAMA") && big_endian_get(value.data, 4) == 0) ||
        (chunk_is(chunk, "sRGB") && value.data[0] >= RENDERING_INTENTS))
        return OUTCOME_DAMAGED;
    reader->colours_seen |= 1U << index;
    return store(reader, METADATA_PNG_COLOUR, chunk->name, value, error);
}

bool ancillary_is_carried(const struct ancillary_reader *reader, const struct chunk *chunk)
{
    if (colour_index(chunk) >= 0 || chunk_is(chunk, "iCCP") || chunk_is(chunk, "pHYs"))
        return !reader->after_pixels;
    return chunk_is(chunk, "eXIf") || chunk_is(chunk, "tEXt") || chunk_is(chunk, "zTXt") ||
           chunk_is(chunk, "iTXt");
}

static void note_damage(struct ancillary_reader *reader, const struct chunk *chunk, bool holds_exif)
{
    reader->metadata->drops_private_data = true;
    bool wrong_crc = chunk->crc != chunk->stored_crc;
    if (holds_exif || (wrong_crc && chunk_was(chunk, "eXIf"))) {
        reader->lost_exif = true;
    } else if (wrong_crc && chunk_was(chunk, "tRNS")) {
        reader->lost_transparency = true;
    } else if (!reader->warned) {
        warnings_add(&reader->warnings, "a damaged %s chunk is ignored", chunk->name);
        reader->warned = true;
    }
}

static bool is_exif_profile(struct chunk_data value)
{
    const char *keyword = take_string(&value);
    return keyword && (strcasecmp(keyword, RAW_PROFILE_KEYWORD "exif") == 0 ||
                       strcasecmp(keyword, RAW_PROFILE_KEYWORD "app1") == 0);
}

static enum outcome parse(struct ancillary_reader *reader, const struct chunk *chunk,
                          struct chunk_data value, struct gpufilter_error *error)
{
    if (colour_index(chunk) >= 0)
        return parse_colour(reader, chunk, value, error);
    if (chunk_is(chunk, "pHYs"))
        return parse_resolution(reader->metadata, value);
    if (chunk_is(chunk, "eXIf"))
        return store_app1(reader, value, error);
    return parse_keyed(reader, chunk, value, error);
}

static bool read_and_parse(struct ancillary_reader *reader, struct chunk *chunk,
                           struct chunk_data value, struct gpufilter_error *error)
{
    bool intact;
    bool is_whole =
        chunk_read(chunk, value.data, value.size, error) && chunk_end(chunk, &intact, error);
    bool holds_exif = chunk_is(chunk, "eXIf") || is_exif_profile(value);
    if (!is_whole) {
        reader->lost_exif |= holds_exif;
        return false;
    }
    enum outcome outcome = intact ? parse(reader, chunk, value, error) : OUTCOME_DAMAGED;
    if (outcome == OUTCOME_DAMAGED)
        note_damage(reader, chunk, holds_exif);
    return outcome != OUTCOME_FAILED;
}

bool ancillary_read(struct ancillary_reader *reader, struct chunk *chunk,
                    struct gpufilter_error *error)
{
    if (!ancillary_is_carried(reader, chunk))
        return ancillary_pass_over(reader, chunk, error);
    if (!spend(reader, (size_t)chunk->unread + CHUNK_COST, error))
        return false;
    struct chunk_data value = {calloc(1, chunk->unread + 1), chunk->unread};
    bool ok = value.data ? read_and_parse(reader, chunk, value, error) : FAIL_NO_MEMORY(error);
    free(value.data);
    return ok;
}

bool ancillary_pass_over(struct ancillary_reader *reader, struct chunk *chunk,
                         struct gpufilter_error *error)
{
    bool intact, is_missed = !ancillary_is_carried(reader, chunk);
    if (!chunk_end(chunk, &intact, error))
        return false;
    for (int i = 0; i < COUNT_OF(stale_chunks); i++)
        is_missed &= !chunk_is(chunk, stale_chunks[i]);
    reader->metadata->drops_private_data |= is_missed;
    if (!intact && (chunk_was(chunk, "eXIf") || chunk_was(chunk, "tRNS")))
        note_damage(reader, chunk, false);
    return true;
}
