#include "batch/lanes.h"

#include <math.h>

/* A group's passes mostly wait on one another. So a short run ends sooner in a slow group or
 * two quick ones for each stream, of which the first starts while the rest are being prepared.
 * Each still needs so many pictures, or bytes of files, to repay its launches. */
enum { LEAST_GROUP_PICTURES = 64, LEAST_GROUP_INPUT = 3 << 20 };

void gpu_jobs_add(struct gpu_job_list *list, struct gpu_job *job)
{
    job->next = NULL;
    *(list->first ? &list->last->next : &list->first) = job;
    list->last = job;
    list->count++;
    list->device_bytes += job->device_bytes;
}

struct gpu_job *gpu_jobs_take(struct gpu_job_list *list)
{
    struct gpu_job *job = list->first;
    list->first = job->next;
    list->count--;
    list->device_bytes -= job->device_bytes;
    return job;
}

void gpu_jobs_append(struct gpu_job_list *list, struct gpu_job_list *more)
{
    while (more->first)
        gpu_jobs_add(list, gpu_jobs_take(more));
}

static int wanted_width(const struct gpu_job *job)
{
    struct gpu_coders coders = job->picture.coders;
    return MAX(coders.decoder ? coders.decoder->coder.width : 1,
               coders.encoder ? coders.encoder->coder.width : 1);
}

int lanes_width(const struct lanes *lanes, const struct gpu_job *job)
{
    return MIN(wanted_width(job), lanes->most_width);
}

bool gpu_job_is_slow(const struct gpu_job *job)
{
    return wanted_width(job) > 1;
}

static size_t group_bytes_for(const struct lanes *lanes, const struct gpu_job *job)
{
    return MAX(lanes->group_bytes * lanes_width(lanes, job), 1);
}

static int group_pictures(const struct lanes *lanes, const struct gpu_job *job)
{
    double count = (double)lanes->suited_jobs, mean_size = lanes->suited_bytes / count;
    double least = fmin(LEAST_GROUP_PICTURES,
                        ceil((double)LEAST_GROUP_INPUT * lanes_width(lanes, job) / mean_size));
    int groups = GPU_STREAMS * (gpu_job_is_slow(job) ? 1 : 2);
    return (int)fmin(fmax(ceil(count / groups), least), MAX_GROUP_PICTURES);
}

double lane_groups(const struct lanes *lanes, const struct gpu_job_list *lane)
{
    return fmax((double)lane->count / group_pictures(lanes, lane->first),
                (double)lane->device_bytes / (double)group_bytes_for(lanes, lane->first));
}

double lanes_groups(const struct lanes *lanes)
{
    double groups = 0;
    for (int i = 0; i < GPU_LANES; i++)
        groups += lanes->lists[i].first ? lane_groups(lanes, &lanes->lists[i]) : 0;
    return groups;
}

struct gpu_job_list *lanes_find(struct lanes *lanes, const struct gpu_job *job)
{
    struct gpu_coders coders = job->picture.coders;
    struct gpu_job_list *empty = NULL;
    for (struct gpu_job_list *lane = lanes->lists; lane < lanes->lists + GPU_LANES; lane++) {
        if (!lane->first)
            empty = empty ? empty : lane;
        else if (lane->first->picture.coders.decoder == coders.decoder &&
                 lane->first->picture.coders.encoder == coders.encoder)
            return lane;
    }
    return empty;
}

struct gpu_job_list *lanes_fullest(struct lanes *lanes, bool counts_slow)
{
    struct gpu_job_list *fullest = NULL;
    for (struct gpu_job_list *lane = lanes->lists; lane < lanes->lists + GPU_LANES; lane++)
        if (lane->first && (counts_slow || !gpu_job_is_slow(lane->first)) &&
            (!fullest || lane_groups(lanes, lane) > lane_groups(lanes, fullest)))
            fullest = lane;
    return fullest;
}

void lane_take_group(const struct lanes *lanes, struct gpu_job_list *lane,
                     struct gpu_job_list *jobs, struct gpu_group *group)
{
    group->count = 0;
    group->usual_bytes = group_bytes_for(lanes, lane->first);
    group->has_spent_inputs = false;
    do {
        group->pictures[group->count++] = &lane->first->picture;
        gpu_jobs_add(jobs, gpu_jobs_take(lane));
    } while (lane->first && jobs->count < group_pictures(lanes, jobs->first) &&
             jobs->device_bytes + lane->first->device_bytes <= group->usual_bytes);
}
