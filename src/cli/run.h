/* Runs the jobs, and tells how they went. */
#ifndef CLI_RUN_H
#define CLI_RUN_H

#include "cli/jobs.h"

/* Under --dry-run only prints them, on standard output. Returns the exit status. */
enum gpufilter_status run_jobs(const struct job_list *list, const struct settings *settings);

#endif
