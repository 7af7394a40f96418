/* Runs of bytes: views, big-endian numbers, and a list that grows. */
#ifndef CODEC_BYTES_H
#define CODEC_BYTES_H

#include "base/diagnostics.h"

#include <stddef.h>
#include <stdint.h>

struct bytes {
    const uint8_t *data;
    size_t size;
};

/* A string literal, which may hold zeros, without its terminator. */
#define LITERAL_BYTES(text) ((struct bytes){(const uint8_t *)(text), sizeof(text) - 1})

struct bytes text_bytes(const char *text);

/* What follows the first `count` bytes, if anything. */
struct bytes bytes_after(struct bytes bytes, size_t count);
bool bytes_begin_with(struct bytes bytes, struct bytes prefix);
bool bytes_equal(struct bytes a, struct bytes b);
bool bytes_contain(struct bytes bytes, struct bytes part);

/* Removes `prefix` if `bytes` begin with it, and says whether they did. */
bool bytes_take_prefix(struct bytes *bytes, struct bytes prefix);

/* How many of the first bytes are what programs put between frames: 0, 255 and white space. */
size_t padding_size(struct bytes bytes);

/* Numbers of 1 to 4 bytes. */
uint32_t big_endian_get(const uint8_t *data, int size);
void big_endian_set(uint8_t *data, int size, uint32_t value);

/* Starts zeroed; free() its data. */
struct byte_list {
    uint8_t *data;
    size_t size, capacity;
};

bool byte_list_append(struct byte_list *list, struct bytes bytes, struct gpufilter_error *error);

static inline struct bytes byte_list_view(const struct byte_list *list)
{
    return (struct bytes){list->data, list->size};
}

#endif
