#include "codec/bytes.h"

#include "base/common.h"

#include <stdlib.h>
#include <string.h>

struct bytes text_bytes(const char *text)
{
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

struct bytes bytes_after(struct bytes bytes, size_t count)
{
    count = MIN(count, bytes.size);
    return count ? (struct bytes){bytes.data + count, bytes.size - count} : bytes;
}

bool bytes_begin_with(struct bytes bytes, struct bytes prefix)
{
    return bytes.size >= prefix.size && memcmp(bytes.data, prefix.data, prefix.size) == 0;
}

bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.size == b.size && bytes_begin_with(a, b);
}

bool bytes_contain(struct bytes bytes, struct bytes part)
{
    return memmem(bytes.data, bytes.size, part.data, part.size) != NULL;
}

bool bytes_take_prefix(struct bytes *bytes, struct bytes prefix)
{
    if (!bytes_begin_with(*bytes, prefix))
        return false;
    *bytes = bytes_after(*bytes, prefix.size);
    return true;
}

size_t padding_size(struct bytes bytes)
{
    static const char padding[] = {'\0', '\xff', ' ', '\t', '\r', '\n'};
    size_t size = 0;
    while (size < bytes.size && memchr(padding, bytes.data[size], sizeof padding))
        size++;
    return size;
}

uint32_t big_endian_get(const uint8_t *data, int size)
{
    uint32_t value = 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | data[i];
    return value;
}

void big_endian_set(uint8_t *data, int size, uint32_t value)
{
    for (int i = size - 1; i >= 0; i--, value >>= 8)
        data[i] = value;
}

bool byte_list_append(struct byte_list *list, struct bytes bytes, struct gpufilter_error *error)
{
    if (bytes.size == 0)
        return true;
    if (bytes.size > list->capacity - list->size) {
        /* With room for a short ending, which would else double a file that came in one piece. */
        size_t capacity = MAX(2 * list->capacity, list->size + bytes.size + bytes.size / 256);
        uint8_t *data = realloc(list->data, capacity);
        if (!data)
            return FAIL_NO_MEMORY(error);
        list->data = data;
        list->capacity = capacity;
    }
    memcpy(list->data + list->size, bytes.data, bytes.size);
    list->size += bytes.size;
    return true;
}
