/* The JSON lines of --report. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "batch/job.h"

#include <stdio.h>

/* Zeroed, it drops its lines. */
struct report {
    const char *path;
    FILE *stream;
    bool on_terminal;
    const struct filter *filter;
    int write_error; /* errno of the first line that was lost */
};

/* "-" is standard output. With `make_folders`, creates those above the file. */
bool report_open(struct report *report, const char *path, bool make_folders,
                 const struct filter *filter, struct gpufilter_error *error);

/* Writes and flushes a line. The job's output may be NULL. */
void report_add(struct report *report, const struct job *job, const struct job_result *result);

/* Fails if any line was lost. */
bool report_close(struct report *report, struct gpufilter_error *error);

#endif
