/* Seeded JPEG files of several scans, made by libjpeg. */
#ifndef TESTS_SCAN_RECIPES_H
#define TESTS_SCAN_RECIPES_H

#include "codec/bytes.h"

enum { SCAN_SAMPLINGS = 12 }; /* 0 and 1 are grey, 2 is 4:4:4, 3 is 4:2:2 and 4 is 4:2:0 */

enum scan_script {
    SCRIPT_LIBJPEG,
    SCRIPT_MOZJPEG,
    SCRIPT_PHOTOSHOP,
    SCRIPT_SEQUENTIAL, /* with several scans unless it is grey */
    SCRIPT_COARSE_DC,  /* interleaved, and refined plane by plane, which leaves out filler blocks */
    SCRIPT_RANDOM,
    SCAN_SCRIPTS,
    SCRIPT_LONGEST, /* two scans for each coefficient; too slow to be among the others */
};

enum scan_paint { PAINT_SMOOTH, PAINT_PATCHY, PAINT_TILED, PAINT_NOISE, PAINT_FLAT, SCAN_PAINTS };

enum scan_restarts { RESTARTS_NONE, RESTARTS_FIXED, RESTARTS_CHANGING, RESTART_KINDS };

struct scan_recipe {
    int width, height, quality, sampling;
    enum scan_script script;
    enum scan_paint content;
    enum scan_restarts restarts;
};

struct scan_recipe random_scan_recipe(void);

/* free() the data. */
struct byte_list make_scans(const struct scan_recipe *recipe);

#endif
