#include "library/gpu_reader.h"

#include "base/team.h"
#include "batch/gpu_group.h"

#include <stdlib.h>

/* A group's passes mostly wait on one another, so several small groups at once end sooner than one
 * large one, and the first starts while the rest are still being prepared. */
enum { LANES = 4, GROUP_PICTURES = 64, GROUP_BYTES = 128 << 20 };

/* The JPEG kernels count in 32 bits. */
enum { MAX_DECODED_PIXELS = 1 << 27 };

struct pending {
    struct gpu_picture picture;
    struct chain chain;
    size_t index;
    struct pending *next;
};

struct gpu_reader {
    struct lane {
        pthread_mutex_t in_use;
        struct engine_worker *worker;
    } lanes[LANES];
    pthread_mutex_t lock;   /* of the spares, and of a round */
    struct pending *spares; /* whose memory has been touched already */
};

struct waiting {
    struct pending *first;
    int count;
    size_t bytes;
};

/* One pass over some of the files. */
struct round {
    const struct file_list *list;
    struct gpu_reader *reader;
    const size_t *indices; /* NULL for all, and the GPU may decode them */
    size_t unprepared;
    struct waiting waiting;
    unsigned groups;
    size_t *declined; /* which the CPU must decode, and judge */
    size_t declined_count;
    _Atomic bool has_gpu_failed;
};

static struct pending *take_pending(struct gpu_reader *reader, struct gpufilter_error *error)
{
    pthread_mutex_lock(&reader->lock);
    struct pending *pending = reader->spares;
    if (pending)
        reader->spares = pending->next;
    pthread_mutex_unlock(&reader->lock);
    if (!pending)
        pending = calloc(1, sizeof *pending);
    if (!pending) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    *pending = (struct pending){.picture = {&pending->chain, .memory = pending->picture.memory}};
    return pending;
}

static void give_back(struct gpu_reader *reader, struct pending *first)
{
    enum { MOST_KEPT_BYTES = 512 << 10 };
    for (struct pending *pending = first, *next; pending; pending = next) {
        next = pending->next;
        chain_free(&pending->chain);
        if (pending->picture.memory.capacity > MOST_KEPT_BYTES)
            buffer_free(&pending->picture.memory);
        pthread_mutex_lock(&reader->lock);
        pending->next = reader->spares;
        reader->spares = pending;
        pthread_mutex_unlock(&reader->lock);
    }
}

/* Packs the scan or decodes the pixels. A scan that cannot be packed has spent its reader. */
static bool prepare(const struct round *round, struct pending *pending, struct buffer *room,
                    bool *is_declined, struct gpufilter_error *error)
{
    struct gpu_picture *picture = &pending->picture;
    struct open_file file;
    bool done = file_open(&file, round->list, pending->index, room, &pending->chain, error);
    struct shape shape = pending->chain.input;
    if (done && room && file.in_memory && jpeg_reader_can_pack(file.reader) &&
        (int64_t)shape.width * shape.height <= MAX_DECODED_PIXELS && libjpeg_agrees_with_passes()) {
        *is_declined = !jpeg_reader_pack(file.reader, &picture->task.decoding, &picture->scan,
                                         &picture->memory);
    } else if (done) {
        struct image rows = gpu_picture_rows(shape, NULL);
        done = file_decode(&file, &rows, &picture->memory, error);
    }
    file_close(&file);
    const struct view *destination = &round->list->destinations[pending->index];
    picture->destination = destination->on_gpu ? destination : NULL;
    return done;
}

static bool run_in_lane(struct engine *engine, struct lane *lane, struct gpu_group *group,
                        struct gpufilter_error *error)
{
    pthread_mutex_lock(&lane->in_use);
    if (!lane->worker)
        lane->worker = engine_worker_new(engine, error);
    group->queue = lane->worker ? engine_enter_gpu(lane->worker, NULL, error) : NULL;
    bool done = group->queue && gpu_group_run(group, error);
    if (group->queue) {
        /* Nothing may write to the caller's memory once the call has returned. */
        if (!done)
            group->queue->device->methods->finish(group->queue, &(struct gpufilter_error){0});
        queue_leave(group->queue);
    }
    pthread_mutex_unlock(&lane->in_use);
    return done;
}

static void decline(struct round *round, size_t index)
{
    pthread_mutex_lock(&round->reader->lock);
    round->declined[round->declined_count++] = index;
    pthread_mutex_unlock(&round->reader->lock);
}

static bool run_group(struct round *round, struct pending *first, struct lane *lane,
                      struct gpufilter_error *error)
{
    struct gpufilter_context *context = round->list->context;
    struct gpu_group group = {.forced = engine_variant(context->engine),
                              .usual_bytes = GROUP_BYTES};
    for (struct pending *pending = first; pending; pending = pending->next)
        group.pictures[group.count++] = &pending->picture;
    if (!run_in_lane(context->engine, lane, &group, error)) {
        round->has_gpu_failed = true;
        return false;
    }
    for (const struct pending *pending = first; pending; pending = pending->next) {
        const struct gpu_picture *picture = &pending->picture;
        context->ran |= picture->ran;
        if (!picture->is_done)
            decline(round, pending->index);
        else if (!picture->destination)
            view_copy(&round->list->destinations[pending->index],
                      &(struct view){
                          .image = gpu_picture_rows(pending->chain.output, picture->memory.data)});
    }
    return true;
}

/* Adds `pending`, unless it is NULL, to those that wait, and runs them if they are enough. */
static bool join_group(struct round *round, struct pending *pending, struct gpufilter_error *error)
{
    struct gpu_reader *reader = round->reader;
    struct waiting *waiting = &round->waiting;
    size_t bytes = pending ? gpu_picture_bytes(&pending->picture) : 0;
    struct pending *group = NULL;
    struct lane *lane = NULL;
    pthread_mutex_lock(&reader->lock);
    if (pending) {
        pending->next = waiting->first;
        *waiting = (struct waiting){pending, waiting->count + 1, waiting->bytes + bytes};
    }
    if (--round->unprepared == 0 || waiting->count == GROUP_PICTURES ||
        waiting->bytes >= GROUP_BYTES) {
        group = waiting->first;
        *waiting = (struct waiting){0};
        lane = &reader->lanes[round->groups++ % LANES];
    }
    pthread_mutex_unlock(&reader->lock);
    bool done = !group || run_group(round, group, lane, error);
    give_back(reader, group);
    return done;
}

static bool read_file(void *argument, size_t turn, int thread, struct gpufilter_error *error)
{
    struct round *round = argument;
    struct pending *pending = take_pending(round->reader, error);
    if (!pending)
        return false;
    pending->index = round->indices ? round->indices[turn] : turn;
    struct buffer *room = round->indices ? NULL : &round->list->context->of_thread[thread].file;
    bool is_declined = false, is_prepared = prepare(round, pending, room, &is_declined, error);
    if (is_declined)
        decline(round, pending->index);
    if (is_declined || !is_prepared) {
        give_back(round->reader, pending);
        pending = NULL;
    }
    return is_prepared && join_group(round, pending, error);
}

static bool run_round(struct round *round, struct gpufilter_error *error)
{
    struct gpufilter_context *context = round->list->context;
    size_t failed = NO_CULPRIT;
    bool done = team_loop(context->threads, round->unprepared, read_file, round, &failed, error);
    give_back(round->reader, round->waiting.first);
    if (failed != NO_CULPRIT && !round->has_gpu_failed)
        context->culprit = round->indices ? round->indices[failed] : failed;
    return done;
}

static struct gpu_reader *gpu_reader_new(void)
{
    struct gpu_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return NULL;
    pthread_mutex_init(&reader->lock, NULL);
    for (int i = 0; i < LANES; i++)
        pthread_mutex_init(&reader->lanes[i].in_use, NULL);
    return reader;
}

bool gpu_read(const struct file_list *list, struct gpufilter_error *error)
{
    struct gpufilter_context *context = list->context;
    if (!context->gpu_reader)
        context->gpu_reader = gpu_reader_new();
    struct round all = {list, context->gpu_reader, .unprepared = list->count,
                        .declined = calloc(MAX(list->count, 1), sizeof(size_t))};
    bool done = all.reader && all.declined ? run_round(&all, error) : FAIL_NO_MEMORY(error);
    /* Pixels from the CPU are never declined. */
    struct round again = {list, all.reader, all.declined, .unprepared = all.declined_count};
    done = done && run_round(&again, error);
    free(all.declined);
    return done;
}

void gpu_reader_free(struct gpu_reader *reader)
{
    if (!reader)
        return;
    for (int i = 0; i < LANES; i++)
        engine_worker_free(reader->lanes[i].worker);
    for (struct pending *spare = reader->spares, *next; spare; spare = next) {
        next = spare->next;
        buffer_free(&spare->picture.memory);
        free(spare);
    }
    free(reader);
}
