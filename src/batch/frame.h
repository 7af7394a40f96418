/* One picture of a job, cut into bands that are read, filtered and written. A frame's bands are
 * read by one thread at a time and written by one at a time, both in order; any number may be
 * filtered meanwhile. Nothing here locks.
 *
 * A result of strong shrinking needs a great many of the input's rows. Such a chain is split where
 * those have become narrow: the *early* stage's bands are read and filtered, and their results are
 * gathered in order for the *final* stage. A chain is also split before a wide blur or a
 * statistic. Other frames have the final stage alone.
 *
 * Where the target keeps its input's coefficients, bands carry those too, and have pixels only
 * around the regions. */
#ifndef BATCH_FRAME_H
#define BATCH_FRAME_H

#include "batch/stage.h"
#include "batch/target.h"
#include "io/spool.h"

enum stage_index { STAGE_EARLY, STAGE_FINAL, STAGES };

struct frame {
    /* Fixed once it is open. */
    struct job_state *job;
    struct target target;
    struct workload workload;
    struct route route;
    enum stage_index first_stage;
    bool reads_ahead; /* all of it is read although none can be written */
    size_t own_bytes; /* the memory beside its bands */

    /* The reading thread's, as are the target's reader and the first stage. */
    struct stage stages[STAGES];
    struct rectangle *region_sources; /* where coefficients are kept: what each region needs */
    struct buffer coefficient_memory; /* the reader's; outlasts frame_close() */

    /* The whole output: an array, or our own if the bands are not whole strips in the order of its
     * rows. */
    struct view whole;
    struct buffer whole_memory; /* outlasts frame_close(), for the next picture */

    /* The writing thread's. */
    struct writer *writer;
    struct spool spool;

    struct frame *next; /* its owner's to use */
};

/* A band and its memory. Starts zeroed, and may be used again for any frame. */
struct band_slot {
    struct frame *frame;
    enum stage_index stage;
    bool ends_stage;
    struct request band;
    struct encoded_strip strip;
    struct buffer source_memory, result_memory;
};

/* A thread's scratch memory. */
struct workspace {
    struct engine *engine;
    struct engine_worker *worker;
    struct buffer pixels, encoder;
    struct queue *courier; /* for transfers, or NULL */
    struct buffer cargo;   /* which they carry */
};

/* What else there is to do, which decides a picture's device and the height of its bands. */
struct outlook {
    int threads;
    double pictures_left;     /* counting this one; for a stream, those seen so far */
    double pictures_expected; /* at least those; a library expects as many again as it has seen */
};

/* As target_open(). The frame is zeroed or closed, must not move, and needs frame_close() even
 * after a failure. */
bool frame_open_input(struct frame *frame, struct job_state *job, struct engine *engine,
                      struct outlook outlook, struct gpufilter_error *error);

/* Writes nothing, since earlier frames may still be under way. Returns the side that it failed on.
 */
enum job_side frame_open_output(struct frame *frame, struct gpufilter_error *error);

/* The first stage's next band. */
bool frame_read_band(struct frame *frame, struct band_slot *slot, struct workspace *workspace,
                     struct gpufilter_error *error);

/* For a frame of two stages: these take the early bands in order, and cut a final one whenever
 * stage_has_rows(). One thread at a time does either. */
bool band_gather(struct band_slot *slot, struct gpufilter_error *error);
bool frame_cut_band(struct frame *frame, struct band_slot *slot, struct gpufilter_error *error);

bool band_filter(struct band_slot *slot, struct workspace *workspace,
                 struct gpufilter_error *error);
bool band_encode(struct band_slot *slot, struct workspace *workspace,
                 struct gpufilter_error *error);

/* The last band also ends the picture and flushes it. */
bool band_write(struct band_slot *slot, struct workspace *workspace, struct gpufilter_error *error);

void frame_close(struct frame *frame);

/* What it keeps for the next picture. */
size_t frame_spare_bytes(const struct frame *frame);

/* Closes it too. */
void frame_free(struct frame *frame);
void band_slot_free(struct band_slot *slot);
void workspace_free(struct workspace *workspace);

#endif
