#include "batch/reporter.h"

void report_warning(struct reporter *reporter, const char *file, const char *message)
{
    const struct observer *observer = reporter->observer;
    pthread_mutex_lock(&reporter->lock);
    observer->warned(observer->context, file, message);
    pthread_mutex_unlock(&reporter->lock);
}

void report_progress(struct reporter *reporter, int progress, int frames)
{
    const struct observer *observer = reporter->observer;
    pthread_mutex_lock(&reporter->lock);
    reporter->progress += progress;
    reporter->frames_done += frames;
    observer->advanced(observer->context, (double)reporter->progress / PROGRESS_PER_JOB,
                       reporter->frames_done);
    pthread_mutex_unlock(&reporter->lock);
}

void report_result(struct reporter *reporter, const struct job *job,
                   const struct job_result *result)
{
    const struct observer *observer = reporter->observer;
    pthread_mutex_lock(&reporter->lock);
    reporter->jpegs_by_cpu += result->status == JOB_OK && result->used_libjpeg;
    observer->finished(observer->context, job, result);
    pthread_mutex_unlock(&reporter->lock);
}

static void warn_without_file(void *reporter, const char *message)
{
    report_warning(reporter, NULL, message);
}

struct warnings reporter_warnings(struct reporter *reporter)
{
    return (struct warnings){warn_without_file, reporter};
}
