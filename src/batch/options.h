/* How a job reads and writes, beside its filter. The command and the library set these by name. */
#ifndef BATCH_OPTIONS_H
#define BATCH_OPTIONS_H

#include "codec/codec.h"
#include "ops/filter.h"

/* Where files are decoded and encoded. */
enum codec_choice { CODEC_AUTO, CODEC_CPU, CODEC_GPU };

/* How much metadata an output gets. The default depends on the filter. */
enum metadata_choice { CARRY_DEFAULT, CARRY_ALL, CARRY_RIGHTS, CARRY_NONE };

struct job_options {
    struct read_options read;   /* the job supplies `warnings` */
    struct write_options write; /* and `file`; `format` is the one that was asked for, if any */
    enum codec_choice codec;
    enum subsampling subsampling;
    uint8_t background[3];
    bool has_background; /* so that an array without alpha is flattened */
    bool wants_srgb;     /* colours are converted before the first step */
    bool keeps_alpha;    /* in an array, which gets it where the input has none */
    double growth;       /* of a job's boxes, as for detection_region() */
    enum metadata_choice metadata;
    bool strips;           /* so that can only be CARRY_NONE */
    bool force;            /* replace an input although part of it is lost */
    bool no_clobber;       /* skip a job whose output exists */
    bool resumes;          /* skip a job that has already replaced its input */
    bool make_directories; /* create the folders above an output */
    bool preserve_date;    /* give an output its input's time of modification */
};

struct job_options job_options_default(void);

/* Whether there is such an option, and then whether it takes a value. */
bool job_option_exists(const char *name, bool *takes_value);

/* Sets one that exists. A refusal is GPUFILTER_INVALID, changes nothing, and begins with `name`. */
bool job_options_set(struct job_options *options, const char *name, const char *value,
                     struct gpufilter_error *error);

/* Gives a filter those that its steps use too. */
void job_options_share(const struct job_options *options, struct filter *filter);

/* Never CARRY_DEFAULT. */
enum metadata_choice job_options_metadata(const struct job_options *options,
                                          const struct filter *filter);

/* Fails if the filter drops metadata unasked, which an input that is replaced would lose for good.
 */
bool job_options_check_replacing(const struct job_options *options, const struct filter *filter,
                                 struct gpufilter_error *error);

/* For a file whose name has that extension, with its dot. FORMAT_NONE follows the input,
 * and is also for a format that is only read. */
enum format job_options_format(const struct job_options *options, const char *extension);

#endif
