#include "batch/reporter.h"

#include <string.h>

/* A file or a stream that has more to say than this has said enough. */
enum { MAX_WARNING_BYTES = 16 << 10 };

struct reporter reporter_for(const struct observer *observer)
{
    return (struct reporter){.observer = observer, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void report_warning(struct reporter *reporter, const struct job *job, enum job_side side,
                    const char *message)
{
    const struct observer *observer = reporter->observer;
    pthread_mutex_lock(&reporter->lock);
    observer->warned(observer->context, job, side, message);
    pthread_mutex_unlock(&reporter->lock);
}

void report_progress(struct reporter *reporter, int progress, int frames)
{
    const struct observer *observer = reporter->observer;
    if (!observer->advanced)
        return;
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

static const char *message_at(const struct warning_list *list, size_t at)
{
    return (const char *)list->texts.data + at + 1;
}

static size_t after(const struct warning_list *list, size_t at)
{
    return at + strlen(message_at(list, at)) + 2;
}

void warning_list_add(struct reporter *reporter, struct warning_list *list,
                      enum warning_phase phase, const char *message)
{
    struct gpufilter_error error;
    char entry[1 + sizeof error.message] = {(char)phase};
    size_t length = strnlen(message, sizeof entry - 2), at = 0;
    memcpy(entry + 1, message, length);
    pthread_mutex_lock(&reporter->lock);
    while (at < list->texts.size && strcmp(message_at(list, at), message) != 0)
        at = after(list, at);
    if (at == list->texts.size && at < MAX_WARNING_BYTES)
        list->is_incomplete |=
            !byte_list_append(&list->texts, (struct bytes){(uint8_t *)entry, length + 2}, &error);
    pthread_mutex_unlock(&reporter->lock);
}

void report_warning_list(struct reporter *reporter, const struct job *job,
                         struct warning_list *list)
{
    const struct observer *observer = reporter->observer;
    pthread_mutex_lock(&reporter->lock);
    for (enum warning_phase phase = 0; phase < PHASES; phase++)
        for (size_t at = list->reported; at < list->texts.size; at = after(list, at))
            if (list->texts.data[at] == phase)
                observer->warned(observer->context, job, SIDE_INPUT, message_at(list, at));
    list->reported = list->texts.size;
    pthread_mutex_unlock(&reporter->lock);
}
