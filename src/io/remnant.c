#include "io/remnant.h"

#include "base/common.h"
#include "codec/heif/boxes.h"

#include <endian.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *start, *end;
} formats[] = {{"\x89PNG", "IEND\xae\x42\x60\x82"}, {"\xff\xd8\xff", "\xff\xd9"}};

static bool has_at(int descriptor, off_t offset, const char *text)
{
    char found[16];
    ssize_t size = (ssize_t)strlen(text);
    return pread(descriptor, found, size, offset) == size && memcmp(found, text, size) == 0;
}

static bool is_all_zeros(int descriptor)
{
    static const char zeros[4096];
    char block[sizeof zeros];
    ssize_t size;
    while ((size = read(descriptor, block, sizeof block)) > 0)
        if (memcmp(block, zeros, size) != 0)
            return false;
    return size == 0;
}

/* At byte 4, a WebP gives the size of what follows, and our TIFF the place of its directories,
 * which come last. A BigTIFF gives that at byte 8. */
static bool points_past_end(int descriptor, off_t size)
{
    uint64_t number = 0;
    bool is_big = has_at(descriptor, 0, "II+"), is_webp = has_at(descriptor, 8, "WEBP");
    size_t bytes = is_big ? 8 : 4;
    return (is_big || is_webp || has_at(descriptor, 0, "II*")) &&
           (pread(descriptor, &number, bytes, (off_t)bytes) < (ssize_t)bytes ||
            le64toh(number) + 8 > (uint64_t)size);
}

/* An AVIF's boxes fill it exactly, and one holds its pixels. */
static bool has_whole_boxes(int descriptor, off_t size)
{
    enum { MOST_BOXES = 64 }; /* ours has three */
    bool has_pixels = false;
    off_t at = 0;
    for (int count = 0; at < size; count++) {
        uint8_t header[LONG_BOX_HEADER_BYTES];
        ssize_t got = pread(descriptor, header, sizeof header, at);
        struct bytes box = {header, MAX(got, 0)};
        size_t length = box_size(box);
        if (length == SIZE_MAX || count == MOST_BOXES)
            return true;
        if (length == 0 || length > (uint64_t)(size - at))
            return false;
        has_pixels |= box_is(box, "mdat");
        at += (off_t)length;
    }
    return has_pixels;
}

static enum remnant judge_contents(int descriptor, off_t size)
{
    for (int i = 0; i < COUNT_OF(formats); i++)
        if (has_at(descriptor, 0, formats[i].start))
            return has_at(descriptor, size - (off_t)strlen(formats[i].end), formats[i].end)
                       ? REMNANT_WHOLE
                       : REMNANT_CUT;
    if (points_past_end(descriptor, size) ||
        (has_at(descriptor, 4, "ftypavif") && !has_whole_boxes(descriptor, size)))
        return REMNANT_CUT;
    return is_all_zeros(descriptor) ? REMNANT_BLANK : REMNANT_WHOLE;
}

enum remnant remnant_at(const char *path, bool may_be_raw)
{
    struct stat file;
    if (stat(path, &file) < 0)
        return REMNANT_ABSENT;
    if (!S_ISREG(file.st_mode))
        return REMNANT_WHOLE;
    if (file.st_size == 0)
        return REMNANT_BLANK;
    int descriptor = may_be_raw ? -1 : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return REMNANT_WHOLE;
    enum remnant remnant = judge_contents(descriptor, file.st_size);
    close(descriptor);
    return remnant;
}
