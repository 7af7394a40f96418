/* Count, rate and time left on standard error: one line redrawn on a terminal, else a log. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum progress_mode { PROGRESS_AUTO, PROGRESS_ALWAYS, PROGRESS_NEVER };

struct progress {
    /* The caller keeps these up to date. */
    size_t finished, skipped; /* jobs; the first counts the second */
    double jobs_done;         /* with the parts of those under way */
    int64_t frames;
    bool counts_archives;

    size_t total;
    bool enabled, redraws;
    bool started; /* whether any line has been drawn */
    int width;    /* of the line now on the terminal */
    double start_time, next_time;
};

struct progress progress_start(enum progress_mode mode, size_t total);

/* Draws the line if it is due, or was hidden. */
void progress_update(struct progress *progress);

/* Clears the terminal's line for other text, until the next update. */
void progress_hide(struct progress *progress);

/* Leaves the last figures as a whole line, if progress was shown or is always wanted. */
void progress_finish(struct progress *progress);

#endif
