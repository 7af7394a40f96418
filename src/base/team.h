/* Threads that all run one function, and are started only as work appears. What the work is, and
 * who takes which, is the function's to say under the team's lock. */
#ifndef BASE_TEAM_H
#define BASE_TEAM_H

#include "base/diagnostics.h"

#include <pthread.h>

enum { MAX_THREADS = 1024 };

struct team {
    pthread_mutex_t lock;
    pthread_cond_t woken, is_home;
    void (*work)(void *context);
    void *context;
    int threads, helper_count, max_helpers; /* the helpers are those beside the caller's */
    int idle;                               /* threads that wait and have not been woken */
    int wakeups;                            /* that no thread has answered yet */
    bool has_ended;                         /* as it has until it runs */
    bool keeps_threads;
    int away;                    /* threads that have an errand */
    struct team_thread *resting; /* the others */
};

/* The team must not move afterwards, and needs team_free(). */
void team_init(struct team *team, int threads, void (*work)(void *context), void *context);
void team_free(struct team *team);

/* Calls `work` on this thread, and on the others as team_wake() asks. Returns when all have, and
 * may then be called again. `work` begins and ends with the lock held. */
void team_run(struct team *team);

/* Between runs. From now on the threads sleep until the next run instead of ending, which saves
 * that run some milliseconds; but the team no longer survives fork(). */
void team_keep_threads(struct team *team);

/* One turn of a loop. `thread` is below the number of threads, and no two turns have it at once. */
typedef bool team_turn(void *context, size_t index, int thread, struct gpufilter_error *error);

/* Shares a loop of `count` turns among up to `threads` threads. After a turn has failed no more
 * begin. The error is then that of the lowest index, which goes to `failed` unless that is NULL. */
bool team_loop(int threads, size_t count, team_turn *turn, void *context, size_t *failed,
               struct gpufilter_error *error);

/* The rest need the lock. */

/* The threads that team_wake() could set to work. */
int team_count_spare(const struct team *team);

/* Sets one more thread to work, if there is one to be had. */
bool team_wake(struct team *team);

/* Has a thread that does not count among the team's call `errand`, which begins and ends with the
 * lock held. The run lasts until it has returned. */
bool team_send(struct team *team, void (*errand)(void *context), void *context);

/* Sleeps until team_wake() or team_end(). */
void team_wait(struct team *team);

/* Sets `has_ended`, and wakes every thread. */
void team_end(struct team *team);

#endif
