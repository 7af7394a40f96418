/* Reading and writing pictures a few rows at a time. Errors and warnings do not name the file. */
#ifndef CODEC_CODEC_H
#define CODEC_CODEC_H

#include "codec/metadata.h"
#include "codec/stream.h"

enum format {
    FORMAT_NONE,
    FORMAT_PNG,
    FORMAT_JPEG,
    FORMAT_PNM, /* PBM, PGM, PPM or PAM, whichever holds the pixels */
    FORMAT_PBM,
    FORMAT_PGM,
    FORMAT_PPM,
    FORMAT_PAM,
    FORMAT_TIFF,
    FORMAT_WEBP,
    FORMAT_AVIF,
    FORMAT_HEIC,
    FORMAT_GIF,
    FORMAT_BMP,
    FORMAT_RAW,
};

/* From the text of --format, or a file name's extension without its dot, in any case.
 * FORMAT_NONE if unknown. */
enum format format_from_extension(const char *extension);
const char *format_extension(enum format format);
const char *format_name(enum format format); /* as the option has it; "" for FORMAT_NONE */
bool format_is_pnm(enum format format);

/* False for FORMAT_NONE, and for one that is only read. */
bool format_is_written(enum format format);

/* Of an output that has none of its own, and so follows its input. */
enum format format_following(enum format input, bool is_bilevel);

/* Whether a named file may hold one picture after another, as a stream of any format may, and
 * whether it can record an orientation, or a profile and EXIF. */
bool format_holds_frames(enum format format);
bool format_holds_orientation(enum format format);
bool format_holds_metadata(enum format format);

/* Whether it can state colours as PNG's cICP does, and whether it stores grey as grey. */
bool format_holds_code_points(enum format format);
bool format_holds_gray(enum format format);

/* Whether it can hold more than grey, and whether it holds nothing but black and white. */
bool format_holds_colour(enum format format);
bool format_is_bilevel(enum format format);

/* The layout in which `format` stores pixels of `layout`. Fails for colour to PGM. */
bool format_layout(enum format format, enum gpufilter_layout layout, enum gpufilter_layout *stored,
                   struct gpufilter_error *error);

/* Nanoseconds of one processor for a sample of a photograph, as --verbose reports them with -j1.
 * `compression` is as in struct write_options. */
double format_decode_cost(enum format format);
double format_encode_cost(enum format format, int compression);

/* The part of that which is not done in strips, and so falls to one thread. */
double format_serial_encode_cost(enum format format);

/* Of a JPEG's chroma. The default follows a JPEG input, or else the quality. */
enum subsampling { SUBSAMPLING_DEFAULT, SUBSAMPLING_444, SUBSAMPLING_422, SUBSAMPLING_420 };

/* How a JPEG was compressed, so that its output can be compressed alike. */
struct jpeg_coding {
    int component_count; /* 0 unless the picture was a lossy 8-bit JPEG */
    int colour_space;    /* libjpeg's J_COLOR_SPACE */
    struct jpeg_component_coding {
        int horizontal_sampling, vertical_sampling;
        int table_slot;            /* 0 to 3; components that share one have equal tables */
        uint16_t quantisation[64]; /* row by row, not in zigzag order */
    } components[MAX_CHANNELS];
};

enum { MAX_PALETTE_ENTRIES = 256 };

struct palette {
    int index_bits;         /* 1, 2, 4 or 8 */
    int count, alpha_count; /* entries behind the last alpha are opaque */
    uint8_t colours[MAX_PALETTE_ENTRIES][3], alphas[MAX_PALETTE_ENTRIES];
};

struct picture {
    enum format format;
    int width, height;
    enum gpufilter_layout layout;
    struct metadata metadata;
    struct jpeg_coding jpeg;
    enum subsampling subsampling; /* asked of an output */
    enum format
        lossless_format; /* in which it is written without loss, unless a quality is given */
    bool is_bilevel;     /* its samples can only be black or white, unless it is ranged */
    bool is_indexed;     /* its layout is grey, but the samples are indices into `palette` */
    struct palette palette;
    bool is_ranged; /* its samples were mapped from another range than the whole of their type */
    /* What the file holds that no output will, such as "16-bit samples are rounded to 8 bits";
     * else NULL. A static string, which may be set as late as reader_finish(). */
    const char *loss;
    const char *metadata_loss; /* likewise, but known at once, and a loss only if all is carried */
    size_t reader_bytes; /* memory that the reader holds, where it must keep the whole picture */
};

/* An output that is coded as `input` was, as far as its format allows. It has no metadata yet. */
struct picture picture_like(const struct picture *input, enum format format, struct shape shape);

/* A `metadata_loss` that comes of the output's format or size, or NULL. `input_kinds` were the
 * `kinds_held` of its metadata as it was read. */
const char *picture_lost_metadata(const struct picture *output, unsigned input_kinds);

/* Sets a picture's `loss` or `metadata_loss`. If that is taken, `another` becomes a warning. */
void add_loss(const char **loss, const char *another, const struct warnings *warnings);

/* The sample values that become 0 and 255. */
struct sample_range {
    /* By the file, by its type, by these two, or by the picture's least and greatest samples. */
    enum { RANGE_STATED, RANGE_FULL, RANGE_GIVEN, RANGE_AUTO } kind;
    double low, high;
};

struct read_options {
    struct sample_range range;
    int64_t max_pixels;
    int64_t page;              /* if not 0, the only picture that is read, counting from 1 */
    int raw_width, raw_height; /* if not 0, the input is headerless frames */
    enum gpufilter_layout raw_layout;
    struct warnings warnings;
    int threads; /* that a library may use for one picture; 0 counts as 1 */
};

/* An input, which yields its pictures one after another. It is used by one thread at a time, though
 * not always the same one, and so is each reader and writer. Only codecs change its members. */
struct file_reader {
    struct source *source;
    struct read_options options;
    enum format format;
    enum format sole_output; /* from file_reader_set_output(), else FORMAT_NONE */
    int64_t pictures;        /* opened so far */
    int pages;               /* that will be read, in a format that lists them; 0 in a stream */
    int listed_pages;        /* likewise, whether they will be read or not */
    bool at_picture;
    bool leaves_pictures; /* beside the chosen page; known after the last file_reader_seek() */
    /* Of what lay behind the last picture: as a picture's `loss` and its metadata's flag. */
    const char *loss;
    bool drops_private_data;
};

/* By its first 16 bytes: whether a file is of a format that is known, read or not. */
bool file_may_be_picture(struct bytes start);

/* Likewise, whether it is a picture, by a signature with which other data hardly ever begins. */
bool file_is_surely_picture(struct bytes start);

/* Recognises the format. The source outlives the result. */
struct file_reader *file_reader_open(struct source *source, const struct read_options *options,
                                     struct gpufilter_error *error);

/* Says where the pictures go; `is_stream` for a pipe or the like. If that holds only one, further
 * ones are a loss or, where they are a usual part of the input's format, an error: here for pages,
 * and for frames once they are met. */
bool file_reader_set_output(struct file_reader *file, enum format output, bool is_stream,
                            struct gpufilter_error *error);

/* Sets the option `threads`, for the pictures that are opened from now on. */
void file_reader_set_threads(struct file_reader *file, int threads);

/* After a finished picture: waits to learn whether there is another, and passes over what lies
 * between. Once it has found one, it may be called again to no effect. */
bool file_reader_seek(struct file_reader *file, bool *found, struct gpufilter_error *error);

/* Opens the first picture, or the one that was found: reads its header and checks the limits.
 * Memory for pixels is not taken until the first reader_read(). Free the reader before the file. */
struct reader *file_reader_next(struct file_reader *file, struct gpufilter_error *error);
void file_reader_free(struct file_reader *file);

/* The reader's own. Metadata that follows the pixels may be added by reader_finish(). */
struct picture *reader_picture(struct reader *reader);

/* Before the first rows: if the picture has a palette that `output` can hold as it is, makes it
 * `is_indexed`. */
void reader_keep_indices(struct reader *reader, enum format output);

/* Fills `rows` with the next rows, from the top. */
bool reader_read(struct reader *reader, const struct image *rows, struct gpufilter_error *error);

/* After the last row: checks the rest of this picture, and waits for no byte of a next frame. */
bool reader_finish(struct reader *reader, struct gpufilter_error *error);
void reader_free(struct reader *reader);

struct file_writer;

/* Parts of a picture, which may overlap. Owns nothing. */
struct areas {
    const struct rectangle *rectangles;
    int count;
};

struct write_options {
    enum format format;
    int quality;                    /* 1 to 100, or 0 for the default */
    int compression;                /* 0 to 9, or -1 for the fast encoder */
    bool is_bilevel;                /* 1 bit a pixel, from grey */
    bool is_lossless;               /* for WebP and AVIF */
    bool is_progressive, optimizes; /* for JPEG */
    struct file_writer *file;       /* from file_writer_open() */
    struct warnings warnings;
    bool keeps_coefficients; /* see below */
    struct areas changed;    /* only then; they outlive the writer */
};

/* Fails with GPUFILTER_INVALID if the format cannot give what the options promise. */
bool write_options_check(const struct write_options *options, struct gpufilter_error *error);

/* What the pictures of one output share, in a format that ends with an index of them. For any other
 * it gives NULL. */
bool file_writer_open(struct file_writer **file, enum format format, struct gpufilter_error *error);

/* After the last picture: writes the index, and gives the bytes that must take the place of the
 * file's first, since they point to it. */
bool file_writer_finish(struct file_writer *file, struct sink sink, struct bytes *start,
                        struct gpufilter_error *error);
void file_writer_free(struct file_writer *file);

/* Rows on their way out. Zeroed at first, and may be used again, with any writer. */
struct encoded_strip {
    struct image rows;
    int top;
    struct buffer coefficients; /* the input's, for a writer that keeps them; it changes them */
    struct buffer encoded;      /* this and the rest belong to the writer */
    size_t encoded_size;
    uint32_t checksum;
};

struct writer;

/* `picture` describes the output, in a layout from format_layout(), and is not kept. The frames of
 * a stream are the bytes of one writer after those of another. */
struct writer *writer_open(struct sink sink, const struct picture *picture,
                           const struct write_options *options, struct gpufilter_error *error);

/* Every strip but the last is a multiple of this high. The bytes written depend on the picture and
 * options alone, not on which multiples are used. */
int writer_strip_rows(const struct writer *writer);

/* The memory that it will take, where it must keep the whole picture. */
size_t writer_held_bytes(const struct writer *writer);

/* The part of encoding that any number of threads may do at once, beside writer_put(). `scratch`
 * is the calling thread's. */
bool writer_encode(const struct writer *writer, struct encoded_strip *strip, struct buffer *scratch,
                   struct gpufilter_error *error);

/* Takes encoded strips in order, their rows still in place. */
bool writer_put(struct writer *writer, const struct encoded_strip *strip,
                struct gpufilter_error *error);

/* Hands the last bytes to the sink. `late` is metadata found after the input's pixels; it is
 * written where the format still can. */
bool writer_finish(struct writer *writer, const struct metadata *late,
                   struct gpufilter_error *error);
void writer_free(struct writer *writer);

/* A picture can stay in a lossy format without loss outside some areas. Each strip takes its
 * coefficients from the reader to a writer that `keeps_coefficients`, which makes anew only the
 * blocks that `changed` touches. */

/* Whether writer_open() would give `output` the size and the coding of the reader's picture, and
 * the format can change those areas alone. */
bool reader_can_keep_coefficients(const struct reader *reader, const struct picture *output,
                                  const struct write_options *options);

/* For such a reader, before its first rows. reader_read() may then set only the pixels of the
 * blocks that `wanted` touches, and may be up to `lead` rows beyond the top of the next strip.
 * `wanted` and `memory` outlive the reader. Adds to the picture's `reader_bytes`. */
bool reader_keep_coefficients(struct reader *reader, struct areas wanted, int lead,
                              struct buffer *memory, struct gpufilter_error *error);

/* Gives the next strip its `coefficients`, once its `rows` have been read. */
bool reader_take_coefficients(struct reader *reader, struct interval rows,
                              struct buffer *coefficients, struct gpufilter_error *error);

/* What those of a strip of so many rows take. */
size_t reader_coefficient_bytes(const struct reader *reader, int rows);

/* For such a writer: the least part of a strip that holds all the pixels that it will use. It has a
 * width of 0 if there are none. */
struct rectangle writer_changed_part(const struct writer *writer, struct rectangle strip);

#endif
