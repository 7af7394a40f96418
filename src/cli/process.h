/* What the process inherits and must put in order: descriptors, signals, limits and the
 * environment. */
#ifndef CLI_PROCESS_H
#define CLI_PROCESS_H

#include "base/diagnostics.h"

/* Call before any file is opened or thread started. Afterwards a signal that ends the process
 * leaves no temporary file, and no output that has not been reported. */
bool process_set_up(struct gpufilter_error *error);

/* Asks for one hardware queue instead of eight, with which CUDA starts about a third sooner.
 * Streams then wait for one another, so the JPEG codec runs at two thirds of its speed. */
void process_hasten_cuda_start(void);

#endif
