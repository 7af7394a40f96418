/* A caller's jobs, through the context's scheduler. */
#ifndef LIBRARY_JOBS_H
#define LIBRARY_JOBS_H

#include "library/handles.h"

/* Hands results to the jobs of the context's call. */
struct observer jobs_observer(struct gpufilter_context *context);

bool check_job_filter(const struct gpufilter_context *context,
                      const struct gpufilter_filter *filter, struct gpufilter_error *error);

/* Borrows from `file`. A path's size is left unknown. */
bool input_from_file(struct job_input *input, struct gpufilter_file file,
                     struct gpufilter_error *error);

/* As gpufilter_run(), between call_begin() and call_end(). If it `stops`, no job begins after one
 * has failed. */
bool run_jobs_of_call(struct gpufilter_context *context, struct gpufilter_job *jobs, size_t count,
                      bool stops, struct gpufilter_error *error);

#endif
