#include "syntax/encoding.h"

#include "syntax/text.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

static bool has_utf16_mark(const void *bytes, size_t size)
{
    return size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0);
}

bool could_be_text(const void *bytes, size_t size)
{
    return has_utf16_mark(bytes, size) || !memchr(bytes, '\0', size);
}

/* `*length` is the room in `text`, and then what was written. */
static bool convert_utf16(char *text, size_t *length, const void *bytes, size_t size,
                          struct gpufilter_error *error)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == (iconv_t)-1) // NOLINT(performance-no-int-to-ptr): as POSIX has it
        return FAIL_SYSTEM(error, errno, "cannot convert from UTF-16");
    char *from = (char *)bytes, *to = text;
    bool is_whole = iconv(converter, &from, &size, &to, length) != (size_t)-1;
    iconv_close(converter);
    *length = to - text;
    return is_whole || REFUSE(error, "the UTF-16 text is damaged or cut short; save it again");
}

char *decode_text(const void *bytes, size_t size, struct gpufilter_error *error)
{
    bool is_utf16 = has_utf16_mark(bytes, size);
    size_t length = is_utf16 ? size / 2 * 3 : size; /* two bytes become three at most */
    char *text = malloc(length + 1);
    bool ok = text || FAIL_NO_MEMORY(error);
    if (ok && is_utf16)
        ok = convert_utf16(text, &length, bytes, size, error);
    else if (ok && size > 0)
        memcpy(text, bytes, size);
    if (ok && memchr(text, '\0', length))
        ok = REFUSE(error, "not plain text; save it as CSV or text, in UTF-8 or in UTF-16 with a "
                           "byte order mark");
    if (!ok) {
        free(text);
        return NULL;
    }
    text[length] = '\0';
    return text;
}
