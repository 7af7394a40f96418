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
    bool (*encode)(const struct writer *writer, struct encoded_strip *strip, struct buffer *scratch,
                   struct gpufilter_error *error);
    bool (*put)(struct writer *writer, const struct encoded_strip *strip,
                struct gpufilter_error *error);
    bool (*finish)(struct writer *writer, const struct metadata *late,
                   struct gpufilter_error *error);
    void (*free)(struct writer *writer);
};

#define DEEP_SAMPLES_LOSS "samples of more than 8 bits are rounded to 8"
#define MISSING_END_WARNING "the end of the file is missing, but every pixel is there"

/* A reader calls this as soon as it knows the size. */
bool check_picture_size(int64_t width, int64_t height, const struct read_options *options,
                        struct gpufilter_error *error);

/* An uncompressed format's cost: that of the system's copy. */
#define COPY_COST 0.3

struct format_reading {
    /* From the first SIGNATURE_BYTES of a file, or all of a shorter one. NULL for raw frames. */
    bool (*recognise)(struct bytes start);
    size_t
        file_size; /* of the format's struct, which begins with a file_reader and starts zeroed */
    /* The source still holds the picture's signature. */
    struct reader *(*open_picture)(struct file_reader *file, struct gpufilter_error *error);
    bool (*seek_picture)(struct file_reader *file, bool *found, struct gpufilter_error *error);
    double cost;
};

/* Enough to tell the formats that are read, and less than the smallest frame of a stream. */
enum { SIGNATURE_BYTES = 3 };

struct format_writing {
    struct writer *(*open)(struct sink sink, const struct picture *picture,
                           const struct write_options *options, struct gpufilter_error *error);
    double cost;
    const double *cost_by_level; /* NULL unless `compression` counts */
};

extern const struct format_reading png_reading, jpeg_reading, pnm_reading, raw_reading;
/* Raw frames are written as PNM without a header. */
extern const struct format_writing png_writing, jpeg_writing, pnm_writing;

/* Sets the error for a file that no format has recognised, naming the common ones. */
void explain_unknown_format(struct source *source, struct gpufilter_error *error);

#endif
