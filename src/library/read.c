/* The calls that take a list of files through one filter, as jobs. */
#include "library/arguments.h"
#include "library/jobs.h"

#include <stdlib.h>

/* With their outputs left to the caller. */
static struct gpufilter_job *list_jobs(const struct gpufilter_filter *filter,
                                       const struct gpufilter_file *files, size_t count,
                                       struct gpufilter_error *error)
{
    if (!IS_GIVEN(filter, error) || (count > 0 && !IS_GIVEN(files, error)) ||
        !filter_check(&filter->definition, error))
        return NULL;
    struct gpufilter_job *jobs = calloc(MAX(count, 1), sizeof *jobs);
    if (!jobs)
        (void)FAIL_NO_MEMORY(error);
    for (size_t i = 0; jobs && i < count; i++) {
        jobs[i].size = sizeof *jobs;
        jobs[i].filter = filter;
        jobs[i].from = files[i].path ? GPUFILTER_IN_FILE : GPUFILTER_IN_BYTES;
        jobs[i].input = files[i];
    }
    return jobs;
}

enum gpufilter_status gpufilter_measure(struct gpufilter_context *context,
                                        const struct gpufilter_filter *filter,
                                        const struct gpufilter_file *files, size_t count,
                                        struct gpufilter_array *results,
                                        struct gpufilter_error *error)
{
    struct gpufilter_error cause;
    call_begin(context);
    struct gpufilter_job *jobs = list_jobs(filter, files, count, &cause);
    bool done = jobs && (count == 0 || IS_GIVEN(results, &cause)) &&
                run_jobs_of_call(context, jobs, count, true, &cause);
    for (size_t i = 0; done && i < count; i++)
        results[i] = packed_array(SHAPE_OF(&jobs[i].output_picture),
                                  float_options_sample_size(&filter->floats));
    gpufilter_jobs_clear(jobs, count);
    free(jobs);
    return call_end(context, done, &cause, error);
}

static bool deal_items(struct gpufilter_job *jobs, size_t job_count, enum gpufilter_place place,
                       const struct gpufilter_array *destinations, size_t count,
                       struct gpufilter_error *error)
{
    size_t items = 0;
    if (count > 0 && !IS_GIVEN(destinations, error))
        return false;
    for (size_t i = 0; i < count; items += destinations[i++].items)
        if (!check_array(&destinations[i], "destination", error))
            return false;
    if (items != job_count)
        return FAIL(error, GPUFILTER_INVALID, "there are %zu files, but room for %zu images",
                    job_count, items);
    for (const struct gpufilter_array *batch = destinations; job_count > 0; batch++) {
        for (int item = 0; item < batch->items; item++, jobs++, job_count--) {
            jobs->to = place;
            jobs->output_array = *batch;
            jobs->output_array.items = 1;
            jobs->output_array.pixels = (char *)batch->pixels + item * batch->item_stride;
        }
    }
    return true;
}

static enum gpufilter_status read_files(struct gpufilter_context *context,
                                        const struct gpufilter_filter *filter,
                                        const struct gpufilter_file *files, size_t count,
                                        enum gpufilter_place place,
                                        const struct gpufilter_array *destinations,
                                        size_t destination_count, struct gpufilter_error *error)
{
    struct gpufilter_error cause;
    call_begin(context);
    struct gpufilter_job *jobs = list_jobs(filter, files, count, &cause);
    bool done = jobs && deal_items(jobs, count, place, destinations, destination_count, &cause) &&
                run_jobs_of_call(context, jobs, count, true, &cause);
    gpufilter_jobs_clear(jobs, count);
    free(jobs);
    return call_end(context, done, &cause, error);
}

enum gpufilter_status gpufilter_read(struct gpufilter_context *context,
                                     const struct gpufilter_filter *filter,
                                     const struct gpufilter_file *files, size_t count,
                                     const struct gpufilter_array *destinations,
                                     size_t destination_count, struct gpufilter_error *error)
{
    return read_files(context, filter, files, count, GPUFILTER_IN_ARRAY, destinations,
                      destination_count, error);
}

enum gpufilter_status gpufilter_read_on_device(struct gpufilter_context *context,
                                               const struct gpufilter_filter *filter,
                                               const struct gpufilter_file *files, size_t count,
                                               const struct gpufilter_array *destinations,
                                               size_t destination_count,
                                               struct gpufilter_error *error)
{
    return read_files(context, filter, files, count, GPUFILTER_IN_DEVICE_ARRAY, destinations,
                      destination_count, error);
}
