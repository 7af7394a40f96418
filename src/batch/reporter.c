#include "batch/reporter.h"

void report_warning(struct reporter *reporter, const char *file, const char *message)
{
    const struct observer *observer = reporter->observer;
    pthread_mutex_lock(&reporter->lock);
    observer->warned(observer->context, file, message);
    pthread_mutex_unlock(&reporter->lock);
}

/* FNV-1a. */
static uint64_t hash_of(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * 0x100000001b3;
    return hash;
}

void report_warning_once(struct reporter *reporter, struct said_warnings *said, const char *file,
                         const char *message)
{
    uint64_t hash = hash_of(message);
    bool is_new = true;
    pthread_mutex_lock(&reporter->lock);
    for (int i = 0; i < COUNT_OF(said->hashes); i++)
        is_new &= said->hashes[i] != hash;
    if (is_new)
        said->hashes[said->count++ % COUNT_OF(said->hashes)] = hash;
    pthread_mutex_unlock(&reporter->lock);
    if (is_new)
        report_warning(reporter, file, message);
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
