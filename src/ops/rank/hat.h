/* Top-hat and black-hat: the difference between a picture and its opening or closing. That needs
 * the input again at the end, so it is one operation, which borrows the passes of `extreme`. */
#ifndef OPS_RANK_HAT_H
#define OPS_RANK_HAT_H

#include "ops/rank/rank.h"

/* Fills the destinations with the sources' opening, or their closing if the plan `is_maximum`.
 * Takes tasks as `run_group` does, and uses the queue's interim memory. */
bool hat_run_passes(const struct implementation *extreme, struct queue *queue,
                    const struct task *tasks, int count, struct gpufilter_error *error);

/* Replaces each colour sample of `passed` by how far it lies below that of `own`, or above it if
 * `is_black`; by 0 where a constant border has taken it the other way. Alpha is that of `own`. */
typedef void hat_subtracter(uint8_t *passed, const uint8_t *own, int length,
                            enum gpufilter_layout layout, bool is_black);

hat_subtracter hat_subtract_singly;

bool hat_run(const struct implementation *extreme, hat_subtracter *subtract, struct queue *queue,
             const struct task *task, struct gpufilter_error *error);

#endif
