/* The names in a table, and the label files, that match no input. Most belong to other images, and
 * get a warning. One that was evidently meant for an input is refused, since that image would
 * otherwise be written with nothing hidden. */
#ifndef CLI_UNMATCHED_H
#define CLI_UNMATCHED_H

#include "batch/pipeline.h"
#include "cli/name_index.h"

/* Starts zeroed but for the first three, and needs freeing. */
struct unmatched {
    const char *source;     /* the table or the folder */
    const struct job *jobs; /* those that the source mentions have a `boxes.file` */
    size_t job_count;

    struct name_index lookalikes;
    bool is_any_mentioned;
    size_t count;
    struct unmatched_name {
        const char *name;
        int line;
    } first[5];
};

/* These borrow the name. A label's path below the folder begins at `own_name`. */
bool unmatched_add_row(struct unmatched *unmatched, const char *name, int line,
                       struct gpufilter_error *error);
bool unmatched_add_label(struct unmatched *unmatched, const char *path, size_t own_name,
                         struct gpufilter_error *error);

void unmatched_warn(const struct unmatched *unmatched, const struct warnings *warnings);
void unmatched_free(struct unmatched *unmatched);

#endif
