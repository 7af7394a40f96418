/* NPP's calls for the same filters, with a replicated border. */
#ifndef BENCH_NPP_RIVAL_H
#define BENCH_NPP_RIVAL_H

#include "ops/operation.h"

/* The microseconds of NPP's quickest way to do the step `name` between the task's device images,
 * or 0 if it has none. */
double npp_best_time(const char *name, const struct step *step, const struct task *task);

#endif
