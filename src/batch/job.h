/* What the scheduler's clients ask for, and what they are told. A job takes one input through a
 * filter to one output. */
#ifndef BATCH_JOB_H
#define BATCH_JOB_H

#include "base/detection.h"
#include "batch/options.h"
#include "graph/engine.h"
#include "io/ledger.h"

enum medium {
    MEDIUM_FILE,  /* by its path, where "-" is standard input or output */
    MEDIUM_BYTES, /* a file in memory */
    MEDIUM_ARRAY, /* one picture's pixels, in the host's memory or the engine's GPU's */
    MEDIUM_NONE,  /* for an output: the job ends once it is planned, as for an array */
};

struct job_input {
    enum medium medium;
    char *path;
    const void *data;
    const struct view *pixels;
    int64_t size;         /* in bytes; 0 if it is unknown, as of a pipe */
    bool is_size_guessed; /* so that the file may be a pipe after all */
    struct input *opened; /* if set, the job takes this over, since a pipe is read only once */
};

struct job_output {
    enum medium medium;
    enum format format; /* FORMAT_NONE follows the input */
    char *path;
    bool is_new;           /* it is known that nothing had the name when the run began */
    bool is_marked;        /* as ours, which a file that replaces its input always is */
    bool backs_up;         /* with that: the name may have been meant as an input's */
    struct ledger *ledger; /* of the run's files, with room for this one */
    const struct view *pixels;
};

struct job {
    struct job_input input;
    const struct filter *filter;
    const struct job_options *options;
    struct job_output output;
    struct detections boxes; /* regions for each of its pictures, after the filter's own */
    /* If set, says which part of a picture of this displayed size goes through the filter. It may
     * be asked twice, on any thread. */
    struct rectangle (*choose_part)(const struct job *job, int width, int height);
    bool is_member;   /* of an archive */
    void *owner;      /* the client's */
    struct job *next; /* the scheduler's */
};

enum job_status { JOB_OK, JOB_SKIPPED, JOB_FAILED };

/* What a failure or a warning is about. */
enum job_side { SIDE_NONE, SIDE_INPUT, SIDE_OUTPUT };

struct job_result {
    enum job_status status;
    struct gpufilter_error error;
    enum job_side error_side;
    enum format input_format, format;
    struct shape input;                    /* of the last frame, as it is stored */
    struct shape output;                   /* likewise */
    enum gpufilter_layout filtered_layout; /* the input's, or RGB that was made of its CMYK */
    int pages;                             /* that the input lists, else 1 */
    int64_t frames, output_bytes;
    bool is_archive;
    struct member_counts {
        int64_t filtered, copied, left_out;
    } members; /* of that */
    variant_set variants;
    struct route route;
    double decode_ms, filter_ms, encode_ms; /* summed over the threads */
    double total_ms;
};

/* Called from any thread, but one call at a time, and with no lock that adding a job needs. */
struct observer {
    /* A job's warnings come before its result: those of reading and planning, and then those of
     * writing, whichever device did the work. One that fails has none, but from a stream's earlier
     * frames. */
    void (*warned)(void *context, const struct job *job, enum job_side side, const char *message);
    /* After each band. May be NULL. */
    void (*advanced)(void *context, double jobs_done, int64_t frames_done);
    /* The last use of the job, which the observer may then free. */
    void (*finished)(void *context, const struct job *job, const struct job_result *result);
    /* Is given an output of MEDIUM_BYTES when it is whole, and may keep the list's memory by
     * zeroing it. Several threads may call this one at once. */
    bool (*take_bytes)(void *context, const struct job *job, struct byte_list *bytes,
                       struct gpufilter_error *error);
    void *context;
};

#endif
