/* What the process inherits and must put in order: descriptors, signals and limits. */
#ifndef CLI_PROCESS_H
#define CLI_PROCESS_H

#include "base/diagnostics.h"

/* Call before any file is opened or thread started. Afterwards a signal that ends the process
 * leaves no temporary file, and no output that has not been reported. */
bool process_set_up(struct gpufilter_error *error);

#endif
