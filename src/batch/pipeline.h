/* Takes files through decoding, filtering and encoding, on several threads. */
#ifndef BATCH_PIPELINE_H
#define BATCH_PIPELINE_H

#include "base/detection.h"
#include "codec/codec.h"
#include "graph/engine.h"
#include "io/ledger.h"

/* One input and where it goes. "-" is standard input or output. */
struct job {
    char *input, *output;
    enum format format;      /* of the output; FORMAT_NONE follows the input */
    bool output_is_new;      /* it is known that nothing had the name when the run began */
    int64_t input_bytes;     /* of a regular file that is named, else 0 */
    struct detections boxes; /* regions for each of its pictures, after the filter's own */
};

/* Where JPEG is decoded and encoded. */
enum codec_choice { CODEC_AUTO, CODEC_CPU, CODEC_GPU };

struct pipeline_options {
    const struct filter *filter;
    double growth; /* of the jobs' boxes, as for detection_region() */
    struct engine_options engine;
    int threads;
    enum codec_choice codec;
    struct read_options read;   /* the pipeline supplies `warnings` */
    struct write_options write; /* and here `format` and `file` too */
    enum subsampling subsampling;
    uint8_t background[3];
    bool strip_metadata;
    bool force;            /* replace an input although part of it is lost */
    bool no_clobber;       /* skip a job whose output exists */
    bool make_directories; /* create the folders above an output */
    bool preserve_date;    /* give an output its input's time of modification */
    struct ledger *ledger; /* with room for every job */
};

enum job_status { JOB_OK, JOB_SKIPPED, JOB_FAILED };

struct job_result {
    enum job_status status;
    struct gpufilter_error error;
    const char *error_file; /* the job's input or its output, whichever the error is about */
    struct shape shape;     /* of the last frame, in the layout that its steps were given */
    struct shape output;
    int64_t frames;
    variant_set variants;
    struct route route;
    double decode_ms, filter_ms, encode_ms; /* summed over the threads */
    double total_ms;
};

/* Called from any thread, but one call at a time. */
struct observer {
    void (*warned)(void *context, const char *file, const char *message);   /* `file` may be NULL */
    void (*advanced)(void *context, double jobs_done, int64_t frames_done); /* after each band */
    void (*finished)(void *context, const struct job *job, const struct job_result *result);
    void *context;
};

/* Runs every job, whatever becomes of the others. Fails only if none could be started. */
bool pipeline_run(const struct pipeline_options *options, const struct job *jobs, size_t job_count,
                  const struct observer *observer, struct gpufilter_error *error);

#endif
