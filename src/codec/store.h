/* Bytes that can be read in any order: part of a file, memory, or what a pipe gives or will get. */
#ifndef CODEC_STORE_H
#define CODEC_STORE_H

#include "codec/bytes.h"

/* Zeroed, it is empty and can be appended to. */
struct store {
    uint64_t size;
    const uint8_t *memory; /* unless it is in a file */
    struct byte_list appended;
    bool is_in_file, owns_file;
    int descriptor;
    uint64_t start; /* in that file */
};

/* These own nothing. */
struct store store_of_bytes(struct bytes bytes);
struct store store_of_file(int descriptor, uint64_t start, uint64_t size);

/* Past a few megabytes, all moves to a file without a name in $TMPDIR. */
bool store_append(struct store *store, struct bytes bytes, struct gpufilter_error *error);

static inline bool store_holds(const struct store *store, uint64_t offset, uint64_t size)
{
    return offset <= store->size && size <= store->size - offset;
}

/* Reading past the end is the error that the file is truncated. */
bool store_read(const struct store *store, uint64_t offset, void *data, size_t size,
                struct gpufilter_error *error);

void store_free(struct store *store);

#endif
