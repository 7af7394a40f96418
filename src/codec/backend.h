/* What each format provides to the table behind codec.h, whose contracts these functions keep. */
#ifndef CODEC_BACKEND_H
#define CODEC_BACKEND_H

#include "codec/gpu.h"
#include "codec/stretch.h"

/* A format's reader or writer begins with one of these. */
struct reader {
    const struct reader_methods *methods;
    struct picture picture; /* reader_free() frees its metadata */
    /* A reader whose samples are not plain bytes makes this and uses it. For any other,
     * reader_read() maps the rows to a range that is given. */
    struct sample_map map;
    bool maps_rows;
    int widening; /* if not 0, the factor by which such a reader has made bytes of its samples */
    bool finds_range; /* it sees to any range by itself, RANGE_AUTO too */
    bool stretches;   /* RANGE_AUTO for any other reader */
    struct stretcher stretch;
};

struct writer {
    const struct writer_methods *methods;
    int strip_rows;
    size_t held_bytes;
    /* NULL in a format that keeps all its coefficients or none. */
    struct rectangle (*changed_part)(const struct writer *writer, struct rectangle strip);
};

struct file_writer {
    const struct format_writing *writing;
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

/* Of a format whose readers can hand their coefficients to its writers. */
struct coefficient_methods {
    /* The output has the same format, size and layout. */
    bool (*can_keep)(const struct reader *reader, const struct picture *output,
                     const struct write_options *options);
    bool (*take)(struct reader *reader, struct interval rows, struct buffer *coefficients,
                 struct gpufilter_error *error);
    /* NULL where the reader holds them all anyway. */
    bool (*keep)(struct reader *reader, struct areas wanted, int lead, struct buffer *memory,
                 struct gpufilter_error *error);
    size_t (*strip_bytes)(const struct reader *reader, int rows);
};

#define DEEP_SAMPLES_LOSS "samples of more than 8 bits are rounded to 8"
#define MISSING_END_WARNING "the end of the file is missing, but every pixel is there"
#define TRAILING_DATA_LOSS "the data behind the picture's end is dropped"

/* Zeroed, of `size` bytes that begin with a struct reader. */
void *reader_new(size_t size, const struct reader_methods *methods, struct gpufilter_error *error);

/* Where no further picture follows: makes a loss of anything but padding. */
bool drop_trailing_data(struct file_reader *file, struct gpufilter_error *error);

/* A reader calls this as soon as it knows the size. */
bool check_picture_size(int64_t width, int64_t height, const struct read_options *options,
                        struct gpufilter_error *error);

/* For a file that has fewer `pages` than the one that is asked for. */
bool fail_missing_page(const struct file_reader *file, int64_t pages,
                       struct gpufilter_error *error);

/* An uncompressed format's cost: that of the system's copy. */
#define COPY_COST 0.3

/* Of each direction. A picture goes to the first that takes it. */
enum { FORMAT_GPU_CODERS = 3 };

struct format_reading {
    /* From the first SIGNATURE_BYTES of a file, and if no format knows those, from the first
     * LONG_SIGNATURE_BYTES; or from all of a shorter file. NULL for raw frames. */
    bool (*recognise)(struct bytes start);
    size_t
        file_size; /* of the format's struct, which begins with a file_reader and starts zeroed */
    /* The source still holds the picture's signature. */
    struct reader *(*open_picture)(struct file_reader *file, struct gpufilter_error *error);
    bool (*seek_picture)(struct file_reader *file, bool *found, struct gpufilter_error *error);
    double cost;
    /* Either may be NULL. The first sets any `pages`; the second is called even if that failed. */
    bool (*open_file)(struct file_reader *file, struct gpufilter_error *error);
    void (*close_file)(struct file_reader *file);
    /* Any of these may be NULL. */
    const struct gpu_decoder *gpu_decoders[FORMAT_GPU_CODERS];
    const struct coefficient_methods *coefficients;
    void (*keep_indices)(struct reader *reader);
};

/* The first is less than the smallest frame of a stream. */
enum { SIGNATURE_BYTES = 3, LONG_SIGNATURE_BYTES = 16 };

struct format_writing {
    struct writer *(*open)(struct sink sink, const struct picture *picture,
                           const struct write_options *options, struct gpufilter_error *error);
    double cost;
    const double *cost_by_level; /* NULL unless `compression` counts */
    bool is_serial;              /* the work is not in `encode` */
    /* For a format with an index. Its struct begins with a file_writer, and starts zeroed. */
    size_t file_size;
    bool (*finish_file)(struct file_writer *file, struct sink sink, struct bytes *start,
                        struct gpufilter_error *error);
    void (*close_file)(struct file_writer *file);
    const struct gpu_encoder *gpu_encoders[FORMAT_GPU_CODERS]; /* may be NULL */
};

extern const struct format_reading png_reading, jpeg_reading, pnm_reading, tiff_reading,
    webp_reading, avif_reading, heic_reading, gif_reading, bmp_reading, raw_reading;
/* Raw frames are written as PNM without a header. */
extern const struct format_writing png_writing, jpeg_writing, pnm_writing, tiff_writing,
    webp_writing, avif_writing;

/* A build without their libraries knows these too. */
bool tiff_recognise(struct bytes start);
bool webp_recognise(struct bytes start);
bool avif_recognise(struct bytes start);
bool heic_recognise(struct bytes start); /* and any HEIF whose first brand names no codec */
bool gif_recognise(struct bytes start);
bool bmp_recognise(struct bytes start);

/* Of a common format that is not read, or NULL. */
const char *foreign_format_name(struct bytes start);

/* Sets the error for a file that no format has recognised, naming the common ones. */
bool explain_unknown_format(struct bytes start, struct gpufilter_error *error);

#endif
