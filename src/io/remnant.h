/* Tells a finished output from what a power cut leaves of one. New files are not synced, so the
 * name may reach the disk without the data. */
#ifndef IO_REMNANT_H
#define IO_REMNANT_H

#include <stdbool.h>

enum remnant {
    REMNANT_ABSENT,
    REMNANT_BLANK, /* empty, or all zeros: replacing it loses nothing */
    REMNANT_CUT,   /* a picture that does not end as ours do; it may be someone else's */
    REMNANT_WHOLE, /* as far as can be told */
};

/* A file that `may_be_raw` is blank only if it is empty, since zeros are black frames. */
enum remnant remnant_at(const char *path, bool may_be_raw);

#endif
