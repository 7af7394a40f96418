/* What the scheduler offers its clients beyond a list of jobs. */
#include "batch/scheduler.h"
#include "cases.h"
#include "job_cases.h"

#include <stdlib.h>

/* Each job that ends adds the next. */
struct relay {
    struct scheduler *scheduler;
    struct job jobs[30];
    int ended;
};

static void pass_on(void *context, const struct job *job, const struct job_result *result)
{
    struct relay *relay = context;
    EXPECT(result->status == JOB_OK && job == &relay->jobs[relay->ended], "job %d went wrong",
           relay->ended);
    if (++relay->ended < COUNT_OF(relay->jobs))
        scheduler_add(relay->scheduler, &relay->jobs[relay->ended], 1);
}

static bool drop_bytes(void *context, const struct job *job, struct byte_list *bytes,
                       struct gpufilter_error *error)
{
    (void)context, (void)job;
    return bytes->size > 0 || FAIL(error, GPUFILTER_FAILED, "no bytes");
}

void the_observer_may_add_jobs(const struct site *site)
{
    struct loaded picture = new_picture(FORMAT_JPEG, 50, 40, GPUFILTER_RGB);
    struct byte_list file = encoded(&picture);
    struct filter filter = {0};
    struct job_options options = job_options_default();
    struct engine *engine =
        engine_new((struct engine_options){.device = site->gpu ? DEVICE_GPU : DEVICE_CPU},
                   (struct warnings){0}, &(struct gpufilter_error){0});
    add_step(&filter, "gauss5");
    for (int threads = 1; threads <= 4; threads += 3) {
        struct relay relay = {0};
        struct observer observer = {
            .finished = pass_on, .take_bytes = drop_bytes, .context = &relay};
        for (int i = 0; i < COUNT_OF(relay.jobs); i++)
            relay.jobs[i] =
                (struct job){{MEDIUM_BYTES, .data = file.data, .size = (int64_t)file.size},
                             &filter,
                             &options,
                             .output.medium = MEDIUM_BYTES};
        relay.scheduler = scheduler_new(engine, threads, &observer, &(struct gpufilter_error){0});
        scheduler_add(relay.scheduler, relay.jobs, 1);
        scheduler_run(relay.scheduler);
        EXPECT(relay.ended == COUNT_OF(relay.jobs), "the run ended after %d jobs", relay.ended);
        scheduler_free(relay.scheduler);
    }
    engine_free(engine);
    filter_free(&filter);
    free(file.data);
    loaded_free(&picture);
}
