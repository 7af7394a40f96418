/* One picture of a job, cut into bands that are read, filtered and written. A frame's bands are
 * read by one thread at a time and written by one at a time, both in order; any number may be
 * filtered meanwhile. Nothing here locks. */
#ifndef BATCH_FRAME_H
#define BATCH_FRAME_H

#include "batch/target.h"
#include "io/spool.h"

struct frame {
    /* Fixed once it is open. */
    struct job_state *job;
    struct target target;
    struct route route;
    int band_rows;
    bool holds_source; /* the bands are views of the whole picture, rather than copies */
    bool reads_ahead;  /* all of it is read although none can be written */
    size_t band_bytes; /* the memory of one band */
    size_t own_bytes;  /* the memory beside its bands */

    /* The reading thread's. */
    struct reader *reader; /* NULL after the last band */
    int rows_read, next_top;
    struct image kept; /* the whole source, or the rows that the next band shares with the last */
    struct image upright;
    struct metadata late;

    /* The writing thread's. */
    struct writer *writer;
    struct spool spool;

    /* Outlasts frame_close(), for the next picture. */
    struct buffer kept_memory, upright_memory;
    struct frame *next; /* its owner's to use */
};

/* A band and its memory. Starts zeroed, and may be used again for any frame. */
struct band_slot {
    struct frame *frame;
    struct band band;
    struct encoded_strip strip;
    bool ends_frame;
    struct buffer source_memory, result_memory;
};

/* A thread's scratch memory. Starts zeroed but for `engine`. */
struct workspace {
    struct engine *engine;
    struct engine_worker *worker;
    struct buffer pixels, encoder;
};

/* Reads the header of the job's next picture, and takes no memory for pixels. The frame is
 * zeroed or closed, must not move, and needs frame_close() even after a failure. */
bool frame_open_input(struct frame *frame, struct job_state *job, struct file_reader *file,
                      struct engine *engine, double pictures_left, struct gpufilter_error *error);

/* Once the job's output is open. Writes nothing, since earlier frames may still be under way. */
bool frame_open_writer(struct frame *frame, struct gpufilter_error *error);

bool frame_read_band(struct frame *frame, struct band_slot *slot, struct workspace *workspace,
                     struct gpufilter_error *error);
bool band_filter(struct band_slot *slot, struct workspace *workspace, variant_set *ran,
                 struct gpufilter_error *error);
bool band_encode(struct band_slot *slot, struct workspace *workspace,
                 struct gpufilter_error *error);

/* The last band also ends the picture and flushes it. */
bool band_write(struct band_slot *slot, struct workspace *workspace, struct gpufilter_error *error);

void frame_close(struct frame *frame);

/* Closes it too. */
void frame_free(struct frame *frame);
void band_slot_free(struct band_slot *slot);
void workspace_free(struct workspace *workspace);

#endif
