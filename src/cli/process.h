/* What the process inherits and must put in order: descriptors, signals, limits and the
 * environment. */
#ifndef CLI_PROCESS_H
#define CLI_PROCESS_H

#include "batch/job.h"

/* Call before any file is opened or thread started. Afterwards a signal that ends the process
 * leaves no temporary file, and no output that has not been reported. */
bool process_set_up(struct gpufilter_error *error);

/* Asks for fewer hardware queues than eight, with which CUDA starts about a third sooner. With one,
 * streams wait for one another, and the JPEG codec loses a third of its rate; two are enough.
 * PNG's launches are long, and need four. */
void process_hasten_cuda_start(const struct job *jobs, size_t count);

#endif
