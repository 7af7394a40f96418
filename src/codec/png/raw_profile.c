#include "codec/png/raw_profile.h"

#include <stdio.h>
#include <string.h>

enum { BYTES_PER_LINE = 36, MAX_HEADING = 64 };

static int hex_value(uint8_t digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    digit |= 'a' - 'A';
    return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

bool raw_profile_decode(uint8_t *text, size_t *size)
{
    const uint8_t *end = text + *size;
    /* The type's line, which may be empty, follows a first newline. */
    const uint8_t *next = *size > 0 ? memchr(text + 1, '\n', *size - 1) : NULL;
    if (!next)
        return false;
    while (next < end && *next <= ' ')
        next++;
    size_t length = 0;
    while (next < end && *next >= '0' && *next <= '9' && length <= *size)
        length = 10 * length + (*next++ - '0');

    size_t digits = 0;
    for (; next < end && digits < 2 * length; next++) {
        if (*next <= ' ')
            continue;
        int value = hex_value(*next);
        if (value < 0)
            return false;
        text[digits / 2] = digits % 2 ? text[digits / 2] | value : value << 4;
        digits++;
    }
    *size = length;
    return length > 0 && digits == 2 * length;
}

bool raw_profile_encode(struct buffer *text, const char *type, const uint8_t *data, size_t *size,
                        struct gpufilter_error *error)
{
    if (!buffer_reserve(text, MAX_HEADING + 2 * *size + *size / BYTES_PER_LINE + 2, error))
        return false;
    char *start = text->data;
    char *next = start + snprintf(start, MAX_HEADING, "\n%.16s\n%8zu", type, *size);
    for (size_t i = 0; i < *size; i++) {
        if (i % BYTES_PER_LINE == 0)
            *next++ = '\n';
        *next++ = "0123456789abcdef"[data[i] >> 4];
        *next++ = "0123456789abcdef"[data[i] & 15];
    }
    *next++ = '\n';
    *size = next - start;
    return true;
}
