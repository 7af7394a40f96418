/* Takes jobs through decoding, filtering and encoding, on several threads and either device. The
 * command and the library are its two clients. */
#ifndef BATCH_SCHEDULER_H
#define BATCH_SCHEDULER_H

#include "batch/job.h"

/* Keeps its scratch memory, and what it has learnt of the devices, from one run to the next. */
struct scheduler;

/* The engine and the observer outlive it. */
struct scheduler *scheduler_new(struct engine *engine, int threads, const struct observer *observer,
                                struct gpufilter_error *error);

/* For the run that is under way, or else the next. A job must last until it has finished, or
 * that has ended. Any thread may call this and the next two, and so may the observer. */
void scheduler_add(struct scheduler *scheduler, struct job *jobs, size_t count);

/* Says about how many bytes of input are still to be added, which a GPU's start must repay. */
void scheduler_expect(struct scheduler *scheduler, double bytes);

/* Drops the jobs that have not begun, of which the observer is never told. */
void scheduler_drop_waiting(struct scheduler *scheduler);

/* Runs every job, whatever becomes of the others. The calling thread takes part, and the rest are
 * started as work appears. Until a GPU is in use they have ended on return, so nothing is left that
 * fork() would break. */
void scheduler_run(struct scheduler *scheduler);

/* A run on a thread of its own, which waits for more jobs until the second is called. That returns
 * when it has ended. */
bool scheduler_start(struct scheduler *scheduler, struct gpufilter_error *error);
void scheduler_finish(struct scheduler *scheduler);

void scheduler_free(struct scheduler *scheduler);

#endif
