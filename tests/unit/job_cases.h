/* Filters and files for the tests of jobs, and those of the tests that have files of their own. */
#ifndef TESTS_JOB_CASES_H
#define TESTS_JOB_CASES_H

#include "array_cases.h"
#include "memory_file.h"

/* Takes names and values in turn, up to a NULL name. */
struct gpufilter_filter *new_filter(const char *step, ...);

/* Of random pixels. */
struct loaded new_picture(enum format format, int width, int height, enum gpufilter_layout layout);
struct byte_list encoded(const struct loaded *loaded);

void the_observer_may_add_jobs(const struct site *site);

void a_loader_gives_what_jobs_give(const struct site *site);
void a_loader_stops_anywhere_and_its_batches_outlive_it(const struct site *site);
void floats_need_room_and_alignment(const struct site *site);

#endif
