/* libgpufilter: filters for 8-bit images, with the same pixels on every CPU and GPU.
 *
 * A filter says what to compute, and a context says where. Make one of each, then apply them to any
 * number of images, of any sizes. gpufilter-steps(7) defines the filters, and gpufilter(1) their
 * options.
 *
 * Failure: a function that can fail returns NULL or a status other than GPUFILTER_OK, and fills in
 * `error` unless that is NULL. The filter and the context stay usable; a destination holds
 * unspecified pixels after GPUFILTER_FAILED, and is untouched after any other status.
 *
 * Ownership: nothing that is passed in is kept, except by work queued on a stream. Text that is
 * returned belongs to the library, and is never NULL.
 *
 * Threads: a context is for one thread at a time, but for gpufilter_interrupt(). Any number of
 * threads may use one filter while none changes or frees it.
 *
 * The library never prints, exits or reads gpufilter(1)'s environment variables. It does not depend
 * on the locale, and leaves that and the thread's current CUDA device as they were. */
#ifndef GPUFILTER_H
#define GPUFILTER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Why a call failed. The values are also the exit codes of gpufilter(1). */
enum gpufilter_status {
    GPUFILTER_OK = 0,
    GPUFILTER_FAILED = 1,     /* this image could not be done: bad data, no memory, an I/O error */
    GPUFILTER_INVALID = 2,    /* a bad argument, filter or kernel file */
    GPUFILTER_UNAVAILABLE = 3 /* the device or variant that was asked for cannot run this job */
};

/* What lies behind a status, where a caller can do something about it. Later releases add more. */
enum gpufilter_cause {
    GPUFILTER_CAUSE_OTHER = 0,          /* only the message tells, as for a damaged file */
    GPUFILTER_CAUSE_NO_MEMORY = 1,      /* on the host or on a GPU */
    GPUFILTER_CAUSE_SYSTEM = 2,         /* a system call failed, with an errno */
    GPUFILTER_CAUSE_UNKNOWN_FORMAT = 3, /* the file has no signature that is known */
    GPUFILTER_CAUSE_UNKNOWN_STEP = 4,   /* no step has that name, or one like it */
    GPUFILTER_CAUSE_SEVERAL_STEPS = 5,  /* one step's text holds more than one */
    GPUFILTER_CAUSE_PIXEL_LIMIT = 6,    /* the picture is past the option "max-pixels" */
    GPUFILTER_CAUSE_NEEDS_GRAY = 7,     /* the option "gray" would let it be done */
    GPUFILTER_CAUSE_NEEDS_BILEVEL = 8,  /* likewise "bilevel" */
    GPUFILTER_CAUSE_NEEDS_PAGE = 9,     /* likewise "page" */
    GPUFILTER_CAUSE_NEEDS_RANGE = 10,   /* likewise "range" */
    GPUFILTER_CAUSE_NEEDS_FORCE = 11,   /* likewise "force": replacing the input loses some of it */
    GPUFILTER_CAUSE_NEEDS_FILES = 12,   /* likewise "allow-files": the step names a file */
    GPUFILTER_CAUSE_WRONG_ARRAY = 13, /* a destination has another size or layout than its result */
    GPUFILTER_CAUSE_RAW_FRAME_CUT = 14,  /* the data ends inside one of the frames of "raw" */
    GPUFILTER_CAUSE_NEEDS_METADATA = 15, /* the option "metadata" must say what an input keeps */
    GPUFILTER_CAUSE_INPUT_CHANGED = 16   /* the input was changed, replaced or removed meanwhile */
};

/* Filled in by a call that fails, and left alone by one that succeeds. */
struct gpufilter_error {
    enum gpufilter_status status;
    char message[1020]; /* one line, with no newline or full stop */
};

/* These read an error that the library has filled in, or a whole copy of one. The second gives an
 * errno value for GPUFILTER_CAUSE_SYSTEM, and else 0. */
enum gpufilter_cause gpufilter_error_cause(const struct gpufilter_error *error);
int gpufilter_error_errno(const struct gpufilter_error *error);

/* The channels of a pixel: one byte each, interleaved. Alpha is not premultiplied. Only the option
 * "gray" and steps that use luma or bring a colour tell red from blue, so without those BGR and
 * BGRA pass as RGB and RGBA. */
enum gpufilter_layout {
    GPUFILTER_GRAY = 0,
    GPUFILTER_GRAY_ALPHA = 1,
    GPUFILTER_RGB = 2,
    GPUFILTER_RGBA = 3,
    GPUFILTER_CMYK = 4 /* amounts of ink: 0 is none */
};

/* A view of the caller's pixels, top row first. Any address and stride give the right result, and
 * the bytes between rows are never written, so it may be part of a larger image; the border then
 * begins at the part's edges. A source is only read. */
struct gpufilter_image {
    void *pixels;
    size_t stride;     /* bytes from a row to the next: at least a row's, and below 2^31 */
    int width, height; /* 1 to 1,000,000 */
    enum gpufilter_layout layout;
};

/* A batch of images of one size, as an array of any strides holds them: interleaved or in planes,
 * flipped, or every other pixel. The sample of item n, row y, column x and channel c lies at
 *
 *   pixels + n * item_stride + y * row_stride + x * pixel_stride + c * channel_stride
 *
 * Strides are in bytes, and may be negative. A source's may be 0. One for an axis of length 1 is
 * not looked at. Other bytes than the samples are never written. */
struct gpufilter_array {
    void *pixels;
    int items;         /* 0 or more */
    int width, height; /* 1 to 1,000,000 */
    enum gpufilter_layout layout;
    ptrdiff_t item_stride;
    ptrdiff_t row_stride, pixel_stride; /* less than 2^31 from 0 */
    ptrdiff_t channel_stride;
};

/* An image file in any format that gpufilter(1) recognises: its bytes, unless `path` is set. */
struct gpufilter_file {
    const char *path;
    const void *data;
    size_t size;
};

/* The release of the library that is running, such as "1.2.3". */
const char *gpufilter_version(void);

/* Filters */

struct gpufilter_filter;

/* Makes a filter of one step from the text of --kernel, such as "gauss:2.5", or of none if that is
 * NULL. */
struct gpufilter_filter *gpufilter_filter_new(const char *kernel, struct gpufilter_error *error);

/* Does what adding --NAME=VALUE to the command line does; a flag takes a NULL value. After a
 * failure the filter is unchanged.
 *
 *   "kernel"          adds a step, up to 64
 *   "region"          adds a region, which any earlier "grow" enlarges
 *   "border", "alpha" replace the former mode, for all steps
 *   "linear", "gray"  are flags
 *   "allow-files"     is a flag that lets later steps name a kernel file or an overlay, which is
 *                     read at once. Without it no step's text opens a file, so it may come from a
 *                     stranger
 *   "background"      is the colour of "pad" and "flatten", and also concerns jobs
 *
 * These concern only jobs: "format", "quality", "compression", "subsample", "page", "range", "raw",
 * "max-pixels", "metadata" and "codec", and the flags "srgb", "lossless", "bilevel",
 * "progressive", "optimize", "strip", "force", "no-clobber", "preserve-date" and "keep-alpha".
 *
 * Jobs to arrays also take "dtype", which is "uint8", "float32", "float16" or "bfloat16", and
 * "mean" and "std", which are one number or one for each channel, between commas, and by themselves
 * choose "float32". A level p is then stored as (p / 255 - mean) / std, worked in float32 and
 * rounded once more. The destination's address and strides must be multiples of a sample's size. */
enum gpufilter_status gpufilter_filter_add_option(struct gpufilter_filter *filter, const char *name,
                                                  const char *value, struct gpufilter_error *error);

/* What gpufilter(1) would say about doubtful steps: lines that each end in a newline, or "". It
 * lasts until the filter is changed or freed. */
const char *gpufilter_filter_warnings(const struct gpufilter_filter *filter);

/* Gives `result` the width, height and layout of what the filter makes of a source like `source`,
 * and a stride without padding. Neither's `pixels` is looked at or changed, nor the source's
 * stride. */
enum gpufilter_status gpufilter_filter_result(const struct gpufilter_filter *filter,
                                              const struct gpufilter_image *source,
                                              struct gpufilter_image *result,
                                              struct gpufilter_error *error);

/* Takes NULL too. Neither contexts nor queued work need the filter afterwards. */
void gpufilter_filter_free(struct gpufilter_filter *filter);

/* Contexts */

/* A device, and scratch memory that grows as needed and is kept until the context is freed. */
struct gpufilter_context;

/* `device` is the text of --device, and NULL stands for "auto":
 *
 *   "cpu"           never starts CUDA
 *   "gpu", "gpu:N"  starts CUDA now, in that device's primary context; "gpu" is "gpu:0"
 *   "auto"          begins on the CPU. Once the work so far would have repaid it, starts CUDA in a
 *                   thread of its own, and from then on sends each image where it is done sooner.
 *                   If there is no GPU, or it fails, goes on with the CPU: after a shortage of GPU
 *                   memory for the rest of that call, and otherwise for good
 *
 * `variant` is the text of --variant, or NULL for the quickest for each step. It settles "auto",
 * and must not contradict another `device`. Like CUDA, a context does not survive fork() unless it
 * is for the CPU. */
struct gpufilter_context *gpufilter_context_new(const char *device, const char *variant,
                                                struct gpufilter_error *error);

/* As many threads as the caller may now use CPUs, by its affinity and any cgroup's quota. */
enum { GPUFILTER_ALL_CPUS = -1 };

/* Lets each call use up to `threads` threads, counting the caller's: 1 to 1024, or
 * GPUFILTER_ALL_CPUS. They are started in a call that has enough work for them, and have ended when
 * it returns; but once a GPU has coded files, they may sleep beside CUDA's until the context goes.
 */
enum gpufilter_status gpufilter_context_set_threads(struct gpufilter_context *context, int threads,
                                                    struct gpufilter_error *error);

/* The variants that the latest call to filter or read used, joined by '+', or "" if there was none
 * or it failed. It lasts until the context is next used. */
const char *gpufilter_context_variants(const struct gpufilter_context *context);

/* The index of the array or file on which the latest call for a list failed, or -1 if it succeeded
 * or none was to blame. Messages do not name it. */
ptrdiff_t gpufilter_context_culprit(const struct gpufilter_context *context);

/* Why "auto" gave up a GPU that is present, in a line that ends in a newline, or "". It lasts as
 * long as the context. */
const char *gpufilter_context_warnings(const struct gpufilter_context *context);

/* Takes NULL too. Queued work still ends well. Waits for CUDA if "auto" is starting it. */
void gpufilter_context_free(struct gpufilter_context *context);

/* Filtering
 *
 * The destination is as gpufilter_filter_result() says: like the source, unless a step changes the
 * size or adds or flattens alpha, or the option "gray" makes it GPUFILTER_GRAY, or
 * GPUFILTER_GRAY_ALPHA for a source with alpha. The two may not share a byte, though their rows may
 * interleave: filtering in place is GPUFILTER_INVALID. An image that a region or a crop misses
 * wholly is GPUFILTER_FAILED, as is CMYK under "linear" or in a step on tones, without "gray". */

/* Filters an image in host memory, on any device, and returns when it is done. It uses the calling
 * thread alone, unless the context was given more. The image goes through in bands, so scratch
 * memory follows its width and the filter's reach, unless a step takes a statistic. */
enum gpufilter_status gpufilter_apply(struct gpufilter_context *context,
                                      const struct gpufilter_filter *filter,
                                      const struct gpufilter_image *source,
                                      const struct gpufilter_image *destination,
                                      struct gpufilter_error *error);

/* Queues the filtering of an image in the memory of the context's GPU (or managed or mapped memory)
 * on `stream`: a cudaStream_t of that device, or NULL for the legacy default stream. The context
 * must be for "gpu" or a GPU variant. A fault during the work shows when the stream is waited for.
 *
 * Images are used where they lie, at any address and stride. Only a filter that reaches far costs a
 * copy within the device, unless both are multiples of 16.
 *
 * All such calls on a context share its scratch memory, so it serves one stream at a time: before
 * changing streams, make the new one wait for the old. The call waits for the device only where
 * that memory must grow, or take a new overlay or the weights of a new resize, which
 * gpufilter_prepare() rules out.
 *
 * A call may be captured in a CUDA graph. Unless the context has been prepared, the call then takes
 * scratch memory of its own, which lasts as long as the graph does, with or without the context. */
enum gpufilter_status gpufilter_apply_on_device(struct gpufilter_context *context,
                                                const struct gpufilter_filter *filter,
                                                const struct gpufilter_image *source,
                                                const struct gpufilter_image *destination,
                                                void *stream, struct gpufilter_error *error);

/* Readies a GPU's context for this filter and sources of this size and layout, at any alignment;
 * for another context it only checks that they suit each other. It waits for the device, and while
 * it runs needs room there for two more such images.
 *
 * From then on gpufilter_apply_on_device() neither waits nor allocates device memory for them, and
 * may be captured in a CUDA graph. Preparations add up. A graph uses the context's scratch memory:
 * it is valid until the context is freed, or is prepared for or applied to something new. */
enum gpufilter_status gpufilter_prepare(struct gpufilter_context *context,
                                        const struct gpufilter_filter *filter, int width,
                                        int height, enum gpufilter_layout layout,
                                        struct gpufilter_error *error);

/* Batches and lists
 *
 * These filter each of `count` sources into the destination of the same index, which has as many
 * items. The sources may differ in size and layout. No destination may share a byte with a source,
 * another destination or itself. All are checked before any is written.
 *
 * Interleaved pixels are used where they lie, and so is RGB in planes (a `pixel_stride` of 1 on
 * both sides) unless a step mixes the colours. Any other strides cost a copy. */

/* As gpufilter_apply(). The context's threads share the items, or the bands of large ones. */
enum gpufilter_status gpufilter_apply_arrays(struct gpufilter_context *context,
                                             const struct gpufilter_filter *filter,
                                             const struct gpufilter_array *sources,
                                             const struct gpufilter_array *destinations,
                                             size_t count, struct gpufilter_error *error);

/* As gpufilter_apply_on_device(). The items of a batch share their launches, and so do single
 * images of any sizes. */
enum gpufilter_status gpufilter_apply_arrays_on_device(struct gpufilter_context *context,
                                                       const struct gpufilter_filter *filter,
                                                       const struct gpufilter_array *sources,
                                                       const struct gpufilter_array *destinations,
                                                       size_t count, void *stream,
                                                       struct gpufilter_error *error);

/* As those two, with a filter for each source. */
enum gpufilter_status gpufilter_apply_each(struct gpufilter_context *context,
                                           const struct gpufilter_filter *const *filters,
                                           const struct gpufilter_array *sources,
                                           const struct gpufilter_array *destinations, size_t count,
                                           struct gpufilter_error *error);
enum gpufilter_status gpufilter_apply_each_on_device(struct gpufilter_context *context,
                                                     const struct gpufilter_filter *const *filters,
                                                     const struct gpufilter_array *sources,
                                                     const struct gpufilter_array *destinations,
                                                     size_t count, void *stream,
                                                     struct gpufilter_error *error);

/* Jobs
 *
 * A job does what gpufilter(1) does to one file, with the same bytes, warnings and use of memory.
 *
 * To a file or to bytes, the format is the option "format", or else follows the path's extension or
 * the input. A file appears whole or not at all.
 *
 * To an array goes the file's first picture, or that of "page". It is turned upright, by its EXIF
 * or else its XMP, and made RGB, or grey under "gray", and then goes through the steps. Alpha is
 * dropped before them, unless one is "flatten"; with "background" it is flattened after them; and
 * with "keep-alpha" it stays, or is added. A colour profile is heeded only under "srgb". */

enum gpufilter_place {
    GPUFILTER_NOWHERE = 0, /* for an output: only the header is read, to describe an array */
    GPUFILTER_IN_FILE = 1,
    GPUFILTER_IN_BYTES = 2,
    GPUFILTER_IN_ARRAY = 3, /* of one item */
    /* In the memory of the context's GPU, which no queued work may still be using. */
    GPUFILTER_IN_DEVICE_ARRAY = 4
};

struct gpufilter_picture {
    const char
        *format;       /* as the option has it, or "heic", "gif", "bmp" or "raw"; "" for an array */
    int width, height; /* as displayed */
    enum gpufilter_layout layout;
};

/* Begin with zeros, and set `size` to the struct's, since later releases add members at its end. */
struct gpufilter_job {
    size_t size;
    const struct gpufilter_filter *filter;
    enum gpufilter_place from, to; /* which say what counts of the next four */
    struct gpufilter_file input;
    struct gpufilter_array input_array;
    const char *output_path;
    struct gpufilter_array output_array;
    /* If set, is called once, on any thread, for memory that will hold `output_data`. It may give
     * NULL. */
    void *(*allocate)(void *user_data, size_t size);
    void *user_data;

    /* The rest is filled in. A job that was never begun is GPUFILTER_FAILED, and has no `error`. */
    enum gpufilter_status status;
    int is_skipped; /* under "no-clobber"; it then has no pictures */
    struct gpufilter_picture input_picture, output_picture;
    int pages;                    /* that the input lists, else 1 */
    void *output_data;            /* of GPUFILTER_IN_BYTES */
    size_t output_size;           /* of that, or of a file */
    char *warnings;               /* lines that each end in a newline, or NULL */
    struct gpufilter_error error; /* whose status is GPUFILTER_OK if there is none */
};

/* Runs every job, whatever becomes of the others, on the context's threads and device, and returns
 * when all are done. If any failed, the status and `error` are those of the first, which is the
 * culprit. A job that makes no sense, or whose output is another's input or output, fails the call
 * with GPUFILTER_INVALID before any has begun. */
enum gpufilter_status gpufilter_run(struct gpufilter_context *context, struct gpufilter_job *jobs,
                                    size_t count, struct gpufilter_error *error);

/* For another thread than the context's, while that is in gpufilter_run(): begins no more jobs. */
void gpufilter_interrupt(struct gpufilter_context *context);

/* After each run, whatever its status: frees the jobs' warnings, and any output that `allocate` did
 * not hold. */
void gpufilter_jobs_clear(struct gpufilter_job *jobs, size_t count);

/* Reading files
 *
 * These run a job to an array for each file, drop its warnings, and stop at the first failure. */

/* Reads the files' headers, and describes what each will become: one item, interleaved and without
 * padding, whose `pixels` are NULL. */
enum gpufilter_status gpufilter_measure(struct gpufilter_context *context,
                                        const struct gpufilter_filter *filter,
                                        const struct gpufilter_file *files, size_t count,
                                        struct gpufilter_array *results,
                                        struct gpufilter_error *error);

/* Fills the items of the destinations, in order, from the files, of which there are as many. An
 * item of another size or layout than its file's result is GPUFILTER_INVALID, which may be found
 * after others were written. A context for a GPU decodes ordinary PNG and JPEG there, to the same
 * pixels. */
enum gpufilter_status gpufilter_read(struct gpufilter_context *context,
                                     const struct gpufilter_filter *filter,
                                     const struct gpufilter_file *files, size_t count,
                                     const struct gpufilter_array *destinations,
                                     size_t destination_count, struct gpufilter_error *error);

/* Likewise into the memory of the context's GPU, which no queued work may still be using. It works
 * on streams of its own, and returns when the pixels are there. */
enum gpufilter_status gpufilter_read_on_device(struct gpufilter_context *context,
                                               const struct gpufilter_filter *filter,
                                               const struct gpufilter_file *files, size_t count,
                                               const struct gpufilter_array *destinations,
                                               size_t destination_count,
                                               struct gpufilter_error *error);

/* Loaders
 *
 * A loader reads a data set into batches for a model, on threads of its own and ahead of the
 * caller. Each file is a job to an array, and the steps must make all of one size. Like a context,
 * a loader is for one thread at a time. */

struct gpufilter_loader;

/* Begin with zeros, and set `size` to the struct's. */
struct gpufilter_loading {
    size_t size;
    const struct gpufilter_filter *filter;
    const struct gpufilter_file *files;
    size_t count;
    int batch_size;
    int batches_ahead; /* or 0, for as many as keep the device busy */
    int is_planar;     /* an item's channels lie one after another */
    int drops_last;    /* batch, if it would be short */
    int shuffles;
    /* Each rank of so many takes its share. Some files are taken twice, to make the shares equal.
     */
    int rank, world_size;
    /* The order, the crops and the flips follow from this, the epoch and the files' indices. */
    uint64_t seed;
    /* Unless these are zeros, a part of each picture is drawn before the steps: the least and the
     * greatest share of its area, and of the part's width over its height. */
    double crop_scale[2], crop_ratio[2];
    double flip_chance; /* that a result is mirrored left to right */
};

/* What went into an item. */
struct gpufilter_draw {
    size_t file;
    int x, y, width, height; /* of the picture as displayed */
    int is_flipped;
};

/* Why a file has no item, or a warning about it if the status is GPUFILTER_OK. */
struct gpufilter_remark {
    size_t file;
    struct gpufilter_error error;
};

/* Made by the library, so later releases may add members. */
struct gpufilter_batch {
    /* Without gaps, and in the GPU's memory if the context is for "gpu". A file that fails leaves
     * no item, so there may even be none. */
    struct gpufilter_array images;
    const struct gpufilter_draw *draws;     /* one for each item */
    const struct gpufilter_remark *remarks; /* in the order of the files' places */
    size_t remark_count;
};

/* It uses the context's device, and as many threads. The context, the filter and the files must
 * last, unchanged and otherwise unused, until it is freed. */
struct gpufilter_loader *gpufilter_loader_new(struct gpufilter_context *context,
                                              const struct gpufilter_loading *loading,
                                              struct gpufilter_error *error);

/* The batches in an epoch. */
size_t gpufilter_loader_length(const struct gpufilter_loader *loader);

/* Stops any epoch that is under way, and begins this one. */
enum gpufilter_status gpufilter_loader_start(struct gpufilter_loader *loader, uint64_t epoch,
                                             struct gpufilter_error *error);

/* Gives the epoch's next batch, whose pixels are ready for any stream; or NULL if it is not there
 * within `milliseconds`, unless that is negative. After the last, or a failure, the epoch is over.
 */
enum gpufilter_status gpufilter_loader_next(struct gpufilter_loader *loader, int milliseconds,
                                            struct gpufilter_batch **batch,
                                            struct gpufilter_error *error);

/* Drops the batches that are ahead, and waits only for the files that have been begun. */
void gpufilter_loader_stop(struct gpufilter_loader *loader);

/* These take NULL too. A batch may outlive its loader, and be freed on any thread, but not while
 * a CUDA graph is being captured. Work that is queued on any stream may still use its pixels, and
 * is not waited for, unless the driver is older than CUDA 12.5. */
void gpufilter_loader_free(struct gpufilter_loader *loader);
void gpufilter_batch_free(struct gpufilter_batch *batch);

/* Device memory, for programs that have no CUDA of their own */

/* In the memory of the context's GPU. It may outlive the context. */
void *gpufilter_device_alloc(struct gpufilter_context *context, size_t size,
                             struct gpufilter_error *error);

/* Takes NULL too, on any thread. Waits for the device, so queued work may still be using it. */
void gpufilter_device_free(void *memory);

/* Copies from there to the host's memory, after all work on `stream`. */
enum gpufilter_status gpufilter_device_read(struct gpufilter_context *context, void *to,
                                            const void *from, size_t size, void *stream,
                                            struct gpufilter_error *error);

/* Waits for all work on `stream` of the context's GPU, and reports a fault in it. */
enum gpufilter_status gpufilter_device_wait(struct gpufilter_context *context, void *stream,
                                            struct gpufilter_error *error);

#ifdef __cplusplus
}
#endif

#endif
