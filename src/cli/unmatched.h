/* The names in a table, and the label files, that match no input. Most belong to other images. One
 * that seems meant for an input is not lost among those, since that image is written with nothing
 * hidden; and one that only its encoding keeps from matching is refused. */
#ifndef CLI_UNMATCHED_H
#define CLI_UNMATCHED_H

#include "batch/pipeline.h"
#include "cli/name_index.h"

struct suspicion {
    const char *input; /* for which a name seems meant; NULL if there is none */
    const char *difference;
    bool is_of_encoding;
};

/* Starts zeroed but for the first three, and needs freeing. */
struct unmatched {
    const char *source;     /* the table or the folder */
    const struct job *jobs; /* those that the source mentions have a `boxes.file` */
    size_t job_count;

    struct name_index lookalikes;
    bool is_any_mentioned;
    struct unmatched_list {
        size_t count;
        struct unmatched_name {
            const char *name;
            int line; /* 0 for a label file */
            struct suspicion suspicion;
        } first[5];
    } near_misses, others;
};

/* These borrow the name. A label's path below the folder begins at `own_name`. */
bool unmatched_add_row(struct unmatched *unmatched, const char *name, int line,
                       struct gpufilter_error *error);
bool unmatched_add_label(struct unmatched *unmatched, const char *path, size_t own_name,
                         struct gpufilter_error *error);

void unmatched_warn(const struct unmatched *unmatched, const struct warnings *warnings);
void unmatched_free(struct unmatched *unmatched);

#endif
