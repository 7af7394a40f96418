/* Tells jobs that would do the same to a file from those that would not. */
#ifndef BATCH_RECIPE_H
#define BATCH_RECIPE_H

#include "batch/job.h"

/* A hash of the steps, regions and options that decide the output's bytes, however they were spelt.
 * Files keep it, so it depends on no address or padding, and on no order of regions. */
uint64_t job_recipe(const struct job *job);

#endif
