/* The attribute is text: the size, the checksum and the recipes, in hexadecimal. */
#include "io/mark.h"

#include "base/common.h"
#include "codec/deflate/checksum.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MAX_TEXT_BYTES = (2 + MAX_RECIPES) * sizeof "ffffffffffffffff" };

void digest_add(struct digest *digest, struct bytes bytes)
{
    size_t at = MIN(digest->size, sizeof digest->start);
    size_t first = MIN(bytes.size, sizeof digest->start - at);
    if (first > 0)
        memcpy(digest->start + at, bytes.data, first);
    if (bytes.size > first)
        digest->rest_crc = crc_update(digest->rest_crc, bytes.data + first, bytes.size - first);
    digest->size += bytes.size;
}

bool digest_of_file(struct digest *digest, const char *path)
{
    *digest = (struct digest){0};
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    uint8_t piece[64 << 10];
    ssize_t size;
    while ((size = read(descriptor, piece, sizeof piece)) > 0)
        digest_add(digest, (struct bytes){piece, size});
    close(descriptor);
    return size == 0;
}

struct mark mark_for(const struct digest *digest)
{
    return (struct mark){.size = digest->size,
                         .checksum =
                             crc_update(digest->rest_crc, digest->start, sizeof digest->start)};
}

bool mark_fits(const struct mark *mark, const struct digest *digest)
{
    return mark->size == digest->size && mark->checksum == mark_for(digest).checksum;
}

bool mark_find(struct mark *mark, const char *path)
{
    char text[MAX_TEXT_BYTES + 1] = "", *rest;
    if (getxattr(path, MARK_ATTRIBUTE, text, MAX_TEXT_BYTES) <= 0)
        return false;
    *mark = (struct mark){.size = strtoull(text, &rest, 16)};
    mark->checksum = strtoull(rest, &rest, 16);
    while (*rest == ' ' && mark->recipe_count < MAX_RECIPES)
        mark->recipes[mark->recipe_count++] = strtoull(rest, &rest, 16);
    struct digest digest;
    return digest_of_file(&digest, path) && mark_fits(mark, &digest);
}

bool mark_has_recipe(const struct mark *mark, uint64_t recipe)
{
    for (int i = 0; i < mark->recipe_count; i++)
        if (mark->recipes[i] == recipe)
            return true;
    return false;
}

void mark_add_recipe(struct mark *mark, uint64_t recipe)
{
    memmove(mark->recipes + 1, mark->recipes, sizeof mark->recipes - sizeof recipe);
    mark->recipes[0] = recipe;
    mark->recipe_count = MIN(mark->recipe_count + 1, MAX_RECIPES);
}

bool mark_write(const struct mark *mark, int descriptor)
{
    char text[MAX_TEXT_BYTES];
    int length = snprintf(text, sizeof text, "%" PRIx64 " %" PRIx32, mark->size, mark->checksum);
    for (int i = 0; i < mark->recipe_count; i++)
        length += snprintf(text + length, sizeof text - length, " %" PRIx64, mark->recipes[i]);
    return fsetxattr(descriptor, MARK_ATTRIBUTE, text, length, 0) == 0;
}

bool mark_is_possible(const char *path)
{
    return getxattr(path, MARK_ATTRIBUTE, NULL, 0) >= 0 || errno != ENOTSUP;
}
