#include "codec/metadata/kinds.h"
#include "codec/png/ancillary.h"
#include "codec/png/raw_profile.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

/* The zeros after a keyword: its end, and then fields for which zero is the plain choice. */
enum {
    TEXT_ZEROS = 1,
    COMPRESSED_ZEROS = 2,    /* the method */
    INTERNATIONAL_ZEROS = 5, /* compression, its method, language, translated keyword */
};

/* A keyword must be printable Latin-1, with single spaces and only between words. Returns the
 * length of what is left of `name`. */
static size_t store_keyword(uint8_t *keyword, const char *name)
{
    size_t length = 0;
    for (const uint8_t *next = (const uint8_t *)name; *next && length < MAX_KEYWORD; next++) {
        if ((*next > ' ' && *next < 0x7f) || *next > 0xa0)
            keyword[length++] = *next;
        else if (length > 0 && keyword[length - 1] != ' ')
            keyword[length++] = ' ';
    }
    if (length > 0 && keyword[length - 1] == ' ')
        keyword[--length] = '\0';
    return length;
}

static bool write_keyed(struct sink sink, const char *chunk_name, const char *name, int zeros,
                        struct bytes value, struct gpufilter_error *error)
{
    uint8_t prefix[MAX_KEYWORD + INTERNATIONAL_ZEROS] = {0};
    size_t length = store_keyword(prefix, name);
    if (length == 0)
        length = store_keyword(prefix, strcmp(chunk_name, "iCCP") == 0 ? "ICC profile" : "Comment");
    return chunk_write(sink, chunk_name, (struct bytes){prefix, length + zeros}, value, error);
}

static bool write_compressed(struct sink sink, const char *chunk_name, const char *name,
                             struct bytes value, struct gpufilter_error *error)
{
    struct buffer packed = {0};
    uLongf size = compressBound(value.size);
    bool ok =
        buffer_reserve(&packed, size, error) &&
        (compress(packed.data, &size, value.data, value.size) == Z_OK || FAIL_NO_MEMORY(error)) &&
        write_keyed(sink, chunk_name, name, COMPRESSED_ZEROS, (struct bytes){packed.data, size},
                    error);
    buffer_free(&packed);
    return ok;
}

static bool write_raw_profile(struct sink sink, const char *type, struct bytes profile,
                              struct gpufilter_error *error)
{
    char keyword[MAX_KEYWORD + 1];
    snprintf(keyword, sizeof keyword, RAW_PROFILE_KEYWORD "%s", type);
    struct buffer text = {0};
    size_t size = profile.size;
    bool ok = raw_profile_encode(&text, type, profile.data, &size, error) &&
              write_compressed(sink, "zTXt", keyword, (struct bytes){text.data, size}, error);
    buffer_free(&text);
    return ok;
}

/* Whether the text is UTF-8 and more than ASCII. Any other bytes are valid as Latin-1. */
static bool is_international(struct bytes text)
{
    static const uint32_t lowest[] = {0, 0x80, 0x800, 0x10000};
    bool beyond_ascii = false;
    for (size_t i = 0; i < text.size;) {
        uint8_t lead = text.data[i++];
        if (lead < 0x80)
            continue;
        size_t following = lead >= 0xf0 ? 3 : lead >= 0xe0 ? 2 : 1;
        if (lead < 0xc0 || following > text.size - i)
            return false;
        uint32_t code = lead & 0x7f >> following;
        for (size_t end = i + following; i < end; i++) {
            if ((text.data[i] & 0xc0) != 0x80)
                return false;
            code = code << 6 | (text.data[i] & 0x3f);
        }
        if (code < lowest[following] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
            return false;
        beyond_ascii = true;
    }
    return beyond_ascii;
}

/* Text is not compressed, since many programs that keep their settings there read only tEXt. It may
 * not hold NUL: those at its end are dropped, and others become spaces. */
static bool write_text(struct sink sink, const char *keyword, struct bytes text, bool is_xmp,
                       struct gpufilter_error *error)
{
    while (text.size > 0 && text.data[text.size - 1] == '\0')
        text.size--;
    struct buffer copy = {0};
    if (memchr(text.data, '\0', text.size)) {
        if (!buffer_reserve(&copy, text.size, error))
            return false;
        for (size_t i = 0; i < text.size; i++)
            ((uint8_t *)copy.data)[i] = text.data[i] ? text.data[i] : ' ';
        text.data = copy.data;
    }
    bool ok = is_xmp || is_international(text)
                  ? write_keyed(sink, "iTXt", keyword, INTERNATIONAL_ZEROS, text, error)
                  : write_keyed(sink, "tEXt", keyword, TEXT_ZEROS, text, error);
    buffer_free(&copy);
    return ok;
}

static bool write_resolution(struct sink sink, const struct metadata *metadata,
                             struct gpufilter_error *error)
{
    double x, y;
    metadata_roundable_resolution(metadata, &x, &y);
    x = round(x), y = round(y);
    if (metadata->resolution_unit == RESOLUTION_NONE ||
        !(x >= 1 && x <= INT32_MAX && y >= 1 && y <= INT32_MAX))
        return true;
    uint8_t data[RESOLUTION_CHUNK_SIZE];
    big_endian_set(data, 4, (uint32_t)x);
    big_endian_set(data + 4, 4, (uint32_t)y);
    data[8] = metadata->resolution_unit == RESOLUTION_PER_METRE;
    return chunk_write(sink, "pHYs", (struct bytes){0}, (struct bytes){data, sizeof data}, error);
}

static bool write_item(struct sink sink, const struct metadata *metadata,
                       const struct metadata_item *item, struct gpufilter_error *error)
{
    switch (item->kind) {
    case METADATA_ICC:
        return write_compressed(sink, "iCCP", item->name, metadata_item_bytes(item), error);
    case METADATA_PNG_COLOUR:
        /* A file may not have both, and the profile takes precedence. */
        if (strcmp(item->name, "sRGB") == 0 && metadata_find(metadata, METADATA_ICC))
            return true;
        return chunk_write(sink, item->name, (struct bytes){0}, metadata_item_bytes(item), error);
    case METADATA_EXIF:
        return chunk_write(sink, "eXIf", (struct bytes){0}, metadata_item_bytes(item), error);
    case METADATA_XMP:
        return write_text(sink, XMP_KEYWORD, metadata_item_bytes(item), true, error);
    case METADATA_IPTC:
        return write_raw_profile(sink, "iptc", metadata_item_bytes(item), error);
    case METADATA_PATHS:
        return write_raw_profile(sink, "8bim", metadata_item_bytes(item), error);
    case METADATA_TEXT:
        return write_text(sink, item->name, metadata_item_bytes(item), false, error);
    case METADATA_GEOTIFF:
        break;
    }
    return true;
}

bool ancillary_write(struct sink sink, const struct metadata *metadata,
                     struct gpufilter_error *error)
{
    for (int i = 0; i < metadata->count; i++)
        if (!write_item(sink, metadata, &metadata->items[i], error))
            return false;
    return write_resolution(sink, metadata, error);
}

static bool write_exif_as_text(struct sink sink, struct bytes exif, const struct warnings *warnings,
                               struct gpufilter_error *error)
{
    warnings_add(warnings, "EXIF follows the input's pixels, too late in a pipe for an eXIf chunk, "
                           "so it becomes a text that fewer programs read");
    struct byte_list profile = {0};
    bool ok = byte_list_append(&profile, LITERAL_BYTES(EXIF_PREFIX), error) &&
              byte_list_append(&profile, exif, error) &&
              write_raw_profile(sink, "exif", byte_list_view(&profile), error);
    free(profile.data);
    return ok;
}

bool ancillary_write_late(struct sink sink, const struct metadata *metadata,
                          const struct warnings *warnings, struct gpufilter_error *error)
{
    for (int i = 0; i < metadata->count; i++) {
        const struct metadata_item *item = &metadata->items[i];
        if (item->kind == METADATA_EXIF
                ? !write_exif_as_text(sink, metadata_item_bytes(item), warnings, error)
                : !write_item(sink, metadata, item, error))
            return false;
    }
    return true;
}
