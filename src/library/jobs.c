#include "library/jobs.h"

#include "io/identity.h"
#include "io/path.h"
#include "library/arguments.h"
#include "library/overlap.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A caller's jobs, and the scheduler's that stand for them. */
struct call {
    struct gpufilter_context *context;
    struct gpufilter_job *given;
    size_t count;
    bool stops;
    struct job *jobs;
    struct view (*pixels)[2];                       /* each job's input and output */
    struct gpufilter_array *sources, *destinations; /* likewise, or of no items */
    int *sample_sizes;                              /* of those destinations */
    struct ledger *ledger;
    int64_t sampled_size; /* of an input file */
    struct queue *gpu;    /* entered while the jobs are checked, once one has an array there */
};

static struct gpufilter_job *given_for(const struct gpufilter_context *context,
                                       const struct job *job)
{
    return &context->call->given[job - context->call->jobs];
}

static void keep_warning(void *context, const struct job *job, enum job_side side,
                         const char *message)
{
    (void)side;
    struct gpufilter_job *given = given_for(context, job);
    char *longer;
    if (asprintf(&longer, "%s%s\n", given->warnings ? given->warnings : "", message) < 0) {
        (void)FAIL_NO_MEMORY(&given->error);
        return;
    }
    free(given->warnings);
    given->warnings = longer;
}

static struct gpufilter_picture describe(enum format format, struct shape shape)
{
    shape = shape_upright(shape);
    return (struct gpufilter_picture){format_name(format), shape.width, shape.height, shape.layout};
}

static void keep_result(void *receiver, const struct job *job, const struct job_result *result)
{
    struct gpufilter_context *context = receiver;
    struct gpufilter_job *given = given_for(context, job);
    if (result->status == JOB_FAILED)
        given->error = result->error;
    given->status = given->error.status;
    given->is_skipped = result->status == JOB_SKIPPED;
    given->pages = result->pages;
    given->input_picture = describe(result->input_format, result->input);
    given->output_picture = describe(result->format, result->output);
    given->output_size = result->output_bytes;
    context->ran |= result->variants;
    if (given->status != GPUFILTER_OK && context->call->stops)
        scheduler_drop_waiting(context->scheduler);
}

/* Growing a heap waits for other threads' page faults. That is done here, since the caller's
 * allocator may hold a lock that all of them need, as Python's does. */
static void grow_heap(size_t size)
{
    enum { CALLERS_HEADER_BYTES = 256 };
    void *volatile room = malloc(size + CALLERS_HEADER_BYTES);
    free(room);
}

static bool take_bytes(void *context, const struct job *job, struct byte_list *bytes,
                       struct gpufilter_error *error)
{
    struct gpufilter_job *given = given_for(context, job);
    if (!given->allocate) {
        void *fitted = realloc(bytes->data, bytes->size);
        given->output_data = fitted ? fitted : bytes->data;
        *bytes = (struct byte_list){0};
        return true;
    }
    grow_heap(bytes->size);
    given->output_data = given->allocate(given->user_data, bytes->size);
    if (!given->output_data)
        return FAIL_NO_MEMORY(error);
    memcpy(given->output_data, bytes->data, bytes->size);
    return true;
}

struct observer jobs_observer(struct gpufilter_context *context)
{
    return (struct observer){keep_warning, NULL, keep_result, take_bytes, context};
}

/* To a library, "-" is a name like any other. */
static char *literal_path(const char *path)
{
    return (char *)(strcmp(path, "-") == 0 ? "./-" : path);
}

bool input_from_file(struct job_input *input, struct gpufilter_file file,
                     struct gpufilter_error *error)
{
    *input = file.path ? (struct job_input){MEDIUM_FILE, .path = literal_path(file.path)}
                       : (struct job_input){MEDIUM_BYTES, .data = file.size ? file.data : "",
                                            .size = (int64_t)file.size};
    return input->path || input->data ||
           FAIL(error, GPUFILTER_INVALID, "the file's path and data are both NULL");
}

static bool take_array(struct call *call, struct view *view, const struct gpufilter_array *array,
                       bool on_gpu, const char *role, struct gpufilter_error *error)
{
    if (!check_array(array, role, error))
        return false;
    if (array->items != 1)
        return FAIL(error, GPUFILTER_INVALID, "the %s has %d items, but a job takes one", role,
                    array->items);
    *view = view_of_array(array, on_gpu);
    if (on_gpu && !call->gpu)
        call->gpu = context_enter_gpu(call->context, NULL, error);
    return !on_gpu || (call->gpu && check_reach(call->gpu, array, role, error));
}

/* Only the choice of a GPU's codec needs it. No job can begin meanwhile, so in a long list most
 * files are taken to be like the last that was looked at. The stride is a prime, lest it follow a
 * pattern in the list. */
static void estimate_size(struct call *call, size_t index)
{
    enum { STRIDE = 13 };
    struct job_input *input = &call->jobs[index].input;
    input->is_size_guessed = index > STRIDE && index % STRIDE != 0 && call->sampled_size > 0;
    if (!input->is_size_guessed)
        call->sampled_size = path_file_size(input->path);
    input->size = call->sampled_size;
}

static bool take_input(struct call *call, size_t index, struct gpufilter_error *error)
{
    const struct gpufilter_job *given = &call->given[index];
    struct job_input *input = &call->jobs[index].input;
    const struct gpufilter_array *array = &given->input_array;
    const char *path = given->input.path;
    switch (given->from) {
    case GPUFILTER_IN_FILE:
        if (!IS_GIVEN(path, error) || !input_from_file(input, given->input, error))
            return false;
        if (engine_device(call->context->engine) != DEVICE_CPU && given->to != GPUFILTER_NOWHERE)
            estimate_size(call, index);
        return true;
    case GPUFILTER_IN_BYTES:
        return input_from_file(
            input, (struct gpufilter_file){NULL, given->input.data, given->input.size}, error);
    case GPUFILTER_IN_ARRAY:
    case GPUFILTER_IN_DEVICE_ARRAY:
        *input = (struct job_input){MEDIUM_ARRAY, .pixels = &call->pixels[index][0]};
        call->sources[index] = *array;
        if (!take_array(call, &call->pixels[index][0], array,
                        given->from == GPUFILTER_IN_DEVICE_ARRAY, "source", error))
            return false;
        input->size = (int64_t)image_bytes(input->pixels->image);
        return true;
    default:
        return FAIL(error, GPUFILTER_INVALID, "the job's 'from', %d, is no place for an input",
                    (int)given->from);
    }
}

static bool choose_format(struct job *job, const char *extension, struct gpufilter_error *error)
{
    struct write_options options = job->options->write;
    options.format = job->output.format = job_options_format(job->options, extension);
    if (options.format != FORMAT_NONE)
        return write_options_check(&options, error);
    if (*extension && job->options->read.raw_width == 0)
        return FAIL(error, GPUFILTER_INVALID,
                    "cannot write a %s file: end the name in .png, .jpg, .tif, .webp, .avif or "
                    ".pnm, or give a format",
                    extension);
    return job->input.medium != MEDIUM_ARRAY ||
           FAIL(error, GPUFILTER_INVALID, "an array has no format to follow: give one");
}

/* As the command does, lest a file be passed on as redacted. */
static bool check_regions(const struct filter *filter, struct gpufilter_error *error)
{
    return !filter_has_regions(filter) || filter->step_count > 0 ||
           FAIL(error, GPUFILTER_INVALID,
                "regions without a step would hide nothing: add one, such as fill");
}

static bool take_output(struct call *call, size_t index, struct gpufilter_error *error)
{
    const struct gpufilter_job *given = &call->given[index];
    struct job *job = &call->jobs[index];
    const char *output_path = given->output_path;
    switch (given->to) {
    case GPUFILTER_IN_FILE:
        if (!call->ledger)
            call->ledger = ledger_new(call->count);
        if (!(call->ledger || FAIL_NO_MEMORY(error)) || !IS_GIVEN(output_path, error))
            return false;
        job->output = (struct job_output){MEDIUM_FILE, .path = literal_path(output_path),
                                          .ledger = call->ledger};
        return check_regions(job->filter, error) &&
               choose_format(job, path_extension(output_path), error);
    case GPUFILTER_IN_BYTES:
        job->output.medium = MEDIUM_BYTES;
        return check_regions(job->filter, error) && choose_format(job, "", error);
    case GPUFILTER_IN_ARRAY:
    case GPUFILTER_IN_DEVICE_ARRAY:
        job->output = (struct job_output){MEDIUM_ARRAY, .pixels = &call->pixels[index][1]};
        call->destinations[index] = given->output_array;
        call->sample_sizes[index] = float_options_sample_size(&given->filter->floats);
        return take_array(call, &call->pixels[index][1], &given->output_array,
                          given->to == GPUFILTER_IN_DEVICE_ARRAY, "destination", error) &&
               float_options_attach(&given->filter->floats, &call->pixels[index][1], error);
    case GPUFILTER_NOWHERE:
        job->output.medium = MEDIUM_NONE;
        return true;
    default:
        return FAIL(error, GPUFILTER_INVALID, "the job's 'to', %d, is no gpufilter_place",
                    (int)given->to);
    }
}

bool check_job_filter(const struct gpufilter_context *context,
                      const struct gpufilter_filter *filter, struct gpufilter_error *error)
{
    return IS_GIVEN(filter, error) && filter_check(&filter->definition, error) &&
           (filter->options.codec != CODEC_GPU || context->for_device ||
            FAIL(error, GPUFILTER_INVALID, "the codec 'gpu' needs a context for 'gpu'"));
}

static bool take_job(struct call *call, size_t index, struct gpufilter_error *error)
{
    const struct gpufilter_filter *filter = call->given[index].filter;
    if (!check_job_filter(call->context, filter, error))
        return false;
    call->jobs[index].filter = &filter->definition;
    call->jobs[index].options = &filter->options;
    return take_input(call, index, error) && take_output(call, index, error);
}

struct file_use {
    struct identity identity;
    size_t job;
    bool is_output;
};

/* Outputs come first among the uses of a file. */
static int compare_uses(const void *first, const void *second)
{
    const struct file_use *a = first, *b = second;
    int order = identity_compare(&a->identity, &b->identity);
    return order ? order : b->is_output - a->is_output;
}

/* A job may replace its own input, but no file that another job uses. */
static bool check_collisions(struct call *call, struct gpufilter_error *error)
{
    struct file_use *uses = calloc(2 * call->count, sizeof *uses), *end = uses;
    struct resolver resolvers[2] = {0};
    bool ok = uses || FAIL_NO_MEMORY(error);
    for (size_t i = 0; ok && i < 2 * call->count; i++) {
        const struct job *job = &call->jobs[i / 2];
        const char *path = i % 2 ? job->output.path : job->input.path;
        if (!path)
            continue;
        *end = (struct file_use){.job = i / 2, .is_output = i % 2};
        ok = identity_find(&resolvers[i % 2], path, &end++->identity, error);
    }
    if (ok)
        qsort(uses, end - uses, sizeof *uses, compare_uses);
    for (const struct file_use *first = uses, *use = uses; ok && use < end; use++) {
        if (identity_compare(&first->identity, &use->identity) != 0)
            first = use;
        if (first->is_output && first->job != use->job && !first->identity.is_device) {
            call->context->culprit = first->job;
            ok = FAIL(error, GPUFILTER_INVALID, "its output is also the %s of job %zu",
                      use->is_output ? "output" : "input", use->job);
        }
    }
    while (end != uses)
        free((--end)->identity.path);
    free(uses);
    return ok;
}

static bool take_jobs(struct call *call, struct gpufilter_error *error)
{
    struct gpufilter_context *context = call->context;
    call->jobs = calloc(call->count, sizeof *call->jobs);
    call->pixels = calloc(call->count, sizeof *call->pixels);
    call->sources = calloc(2 * call->count, sizeof *call->sources);
    call->sample_sizes = calloc(call->count, sizeof *call->sample_sizes);
    if (!call->jobs || !call->pixels || !call->sources || !call->sample_sizes)
        return FAIL_NO_MEMORY(error);
    call->destinations = call->sources + call->count;
    for (size_t i = 0; i < call->count; i++) {
        if (!take_job(call, i, error)) {
            context->culprit = i;
            return false;
        }
    }
    return check_apart(call->sources, call->destinations, call->sample_sizes, call->count,
                       &context->culprit, error) &&
           (!call->ledger || check_collisions(call, error));
}

static bool clear_results(struct gpufilter_job *jobs, size_t count, struct gpufilter_error *error)
{
    for (struct gpufilter_job *job = jobs; job < jobs + count; job++) {
        if (job->size != sizeof *job)
            return FAIL(error, GPUFILTER_INVALID, "a job's size is %zu, not this release's %zu",
                        job->size, sizeof *job);
        job->status = GPUFILTER_FAILED;
        job->error.status = GPUFILTER_OK;
        job->error.message[0] = '\0';
        job->warnings = job->output_data = NULL;
    }
    return true;
}

static bool find_failure(struct call *call, struct gpufilter_error *error)
{
    bool is_whole = true;
    for (size_t i = 0; i < call->count; i++) {
        is_whole &= call->given[i].status == GPUFILTER_OK;
        if (call->given[i].error.status != GPUFILTER_OK) {
            call->context->culprit = i;
            *error = call->given[i].error;
            return false;
        }
    }
    return is_whole || FAIL(error, GPUFILTER_FAILED, "the call was interrupted");
}

bool run_jobs_of_call(struct gpufilter_context *context, struct gpufilter_job *jobs, size_t count,
                      bool stops, struct gpufilter_error *error)
{
    if (!IS_GIVEN(context, error) || count == 0)
        return context;
    struct call call = {context, jobs, count, .stops = stops};
    bool done =
        IS_GIVEN(jobs, error) && clear_results(jobs, count, error) && take_jobs(&call, error);
    if (call.gpu)
        queue_leave(call.gpu);
    if (done) {
        context->call = &call;
        scheduler_add(context->scheduler, call.jobs, count);
        scheduler_run(context->scheduler);
        context->call = NULL;
        done = find_failure(&call, error);
    }
    free(call.jobs);
    free(call.pixels);
    free(call.sources);
    free(call.sample_sizes);
    ledger_free(call.ledger);
    return done;
}

enum gpufilter_status gpufilter_run(struct gpufilter_context *context, struct gpufilter_job *jobs,
                                    size_t count, struct gpufilter_error *error)
{
    struct gpufilter_error cause;
    call_begin(context);
    return call_end(context, run_jobs_of_call(context, jobs, count, false, &cause), &cause, error);
}

void gpufilter_interrupt(struct gpufilter_context *context)
{
    if (context)
        scheduler_drop_waiting(context->scheduler);
}

void gpufilter_jobs_clear(struct gpufilter_job *jobs, size_t count)
{
    for (size_t i = 0; jobs && i < count && jobs[i].size == sizeof *jobs; i++) {
        free(jobs[i].warnings);
        if (!jobs[i].allocate)
            free(jobs[i].output_data);
        jobs[i].warnings = jobs[i].output_data = NULL;
    }
}
