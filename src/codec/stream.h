/* Bytes in and out of the codecs, from files and pipes alike. */
#ifndef CODEC_STREAM_H
#define CODEC_STREAM_H

#include "codec/store.h"

/* Buffered reading of a descriptor, which it does not own. It waits only for bytes that were asked
 * for, so a frame on an open pipe is not held up by the next. */
struct source;

struct source *source_new(int descriptor, struct gpufilter_error *error);

/* Reads a file that is in memory, and that outlives the source. */
struct source *source_from_memory(struct bytes file, struct gpufilter_error *error);

/* Makes a second source that reads on from the same place and does not move the first, which must
 * rest until the second is freed. Gives NULL for an input that cannot seek. */
bool source_look_ahead(const struct source *source, struct source **ahead,
                       struct gpufilter_error *error);

/* Moves a source from source_look_ahead() on, without reading. */
void source_skip(struct source *ahead, size_t size);

void source_free(struct source *source);

/* Makes reads fail, rather than go on waiting for a pipe, once `descriptor` is readable. */
void source_stop_on(struct source *source, int descriptor);

/* Shows all that is buffered, consuming none: at least `wanted` bytes, unless the input ends first.
 * The buffer grows to hold them, and they stay valid until the next peek or read. */
bool source_peek(struct source *source, size_t wanted, struct bytes *bytes,
                 struct gpufilter_error *error);

/* Shows exactly `size` bytes; an early end is the error that the file is truncated. */
bool source_require(struct source *source, size_t size, struct bytes *bytes,
                    struct gpufilter_error *error);

/* Consumes bytes that the last peek showed. */
void source_consume(struct source *source, size_t size);

/* Reads exactly `size` bytes; an early end is the error that the file is truncated. */
bool source_read(struct source *source, void *data, size_t size, struct gpufilter_error *error);

/* Appends until the list has `size` bytes, or the input ends. It grows with what arrives, whatever
 * size a header has claimed. */
bool source_fill_list(struct source *source, struct byte_list *list, size_t size,
                      struct gpufilter_error *error);

/* Consumes what padding_size() counts, up to the next other byte or the end. */
bool source_pass_padding(struct source *source, struct gpufilter_error *error);

/* Gives all the rest of the input, for a format that is not read in order. A pipe is read to its
 * end. The store starts zeroed, needs freeing even after a failure, and must not outlive the
 * source. */
bool source_take_rest(struct source *source, struct store *store, struct gpufilter_error *error);

/* Of a file in memory or a regular one; SIZE_MAX for a pipe. */
size_t source_bytes_left(const struct source *source);

/* Whether the input's end has been met, which tells a truncation from a failure to read. */
bool source_has_ended(const struct source *source);

#define FAIL_TRUNCATED(error) FAIL(error, GPUFILTER_FAILED, "the file is truncated")

/* Where a writer's bytes go. */
struct sink {
    bool (*write)(void *context, const void *data, size_t size, struct gpufilter_error *error);
    void *context;
};

/* Appends to the list. */
struct sink byte_list_sink(struct byte_list *list);

static inline bool sink_write(struct sink sink, const void *data, size_t size,
                              struct gpufilter_error *error)
{
    return sink.write(sink.context, data, size, error);
}

#endif
