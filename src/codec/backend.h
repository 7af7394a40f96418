/* What each format provides to the table behind codec.h, whose contracts these functions keep. */
#ifndef CODEC_BACKEND_H
#define CODEC_BACKEND_H

#include "codec/codec.h"

/* A format's reader or writer begins with one of these. */
struct reader {
    const struct reader_methods *methods;
    struct picture picture; /* reader_free() frees its metadata */
};

struct writer {
    const struct writer_methods *methods;
    int strip_rows;
};

struct reader_methods {
    bool (*read)(struct reader *reader, const struct image *rows, struct gpufilter_error *error);
    bool (*finish)(struct reader *reader, struct gpufilter_error *error); /* may be NULL */
    void (*free)(struct reader *reader);
};

struct writer_methods {
    /* `encode` and `finish` are NULL where all the work is in `put`. */
    bool (*encode)(const struct writer *writer, struct strip *strip, struct buffer *scratch,
                   struct gpufilter_error *error);
    bool (*put)(struct writer *writer, const struct strip *strip, struct gpufilter_error *error);
    bool (*finish)(struct writer *writer, const struct metadata *late,
                   struct gpufilter_error *error);
    void (*free)(struct writer *writer);
};

#define DEEP_SAMPLES_LOSS "samples of more than 8 bits are rounded to 8"

/* A reader calls this as soon as it knows the size. */
bool check_picture_size(int64_t width, int64_t height, const struct read_options *options,
                        struct gpufilter_error *error);

/* The source still holds the file's signature. */
struct reader *png_reader_open(struct source *source, const struct read_options *options,
                               struct gpufilter_error *error);
struct writer *png_writer_open(struct sink sink, const struct picture *picture,
                               const struct write_options *options, struct gpufilter_error *error);

struct reader *jpeg_reader_open(struct source *source, const struct read_options *options,
                                struct gpufilter_error *error);
struct writer *jpeg_writer_open(struct sink sink, const struct picture *picture,
                                const struct write_options *options, struct gpufilter_error *error);

struct reader *pnm_reader_open(struct source *source, const struct read_options *options,
                               struct gpufilter_error *error);
struct reader *raw_reader_open(struct source *source, const struct read_options *options,
                               struct gpufilter_error *error);

/* Writes raw frames too, which are PNM without a header. */
struct writer *pnm_writer_open(struct sink sink, const struct picture *picture,
                               const struct write_options *options, struct gpufilter_error *error);

/* Skips what may lie between frames, and fails if anything but a frame or the end follows. */
bool pnm_seek_frame(struct source *source, struct gpufilter_error *error);

/* Tells the format by content, consuming nothing. Names the common formats that are not read. */
bool recognise_format(struct source *source, enum format *format, struct gpufilter_error *error);

#endif
