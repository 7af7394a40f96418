/* Reads the picture of an overlay step, once for all the jobs of its filter. */
#ifndef BATCH_OVERLAY_FILE_H
#define BATCH_OVERLAY_FILE_H

#include "ops/filter.h"

/* Takes the file's first picture, as it is displayed. */
overlay_reader overlay_file_read;

#endif
