/* Stands in for archives.c in a build without libarchive. */
#include "batch/archives.h"

bool archives_run(struct engine *engine, int threads, const struct observer *observer,
                  struct member_planner planner, const struct job *jobs, size_t count,
                  struct gpufilter_error *error)
{
    (void)engine, (void)threads, (void)planner, (void)error;
    struct job_result result = {.status = JOB_FAILED, .error_side = SIDE_INPUT};
    (void)FAIL(&result.error, GPUFILTER_FAILED,
               "tar needs libarchive, and this gpufilter was built without it");
    for (size_t i = 0; i < count; i++)
        observer->finished(observer->context, &jobs[i], &result);
    return true;
}
