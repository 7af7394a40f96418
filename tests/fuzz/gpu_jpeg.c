/* Any bytes as a JPEG for the GPU's kernels, run on the host. What they finish, libjpeg-turbo must
 * read too, with the same warnings and result. */
#include "target.h"
#include "tests/unit/gpu_trial.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* The size chooses the plan. */
    int choice = (int)(size % 1024), encoder = choice / 2 % 3;
    const struct rectangle areas[] = {{choice % 23, choice % 19, 1 + choice % 13, 1 + choice % 11},
                                      {0, 0, 1, 1}};
    struct trial_plan plan = {.halves = choice % 2 ? TRIAL_BOTH : TRIAL_DECODES,
                              .optimizes = encoder == 1,
                              .is_progressive = encoder == 2,
                              .keeps_coefficients = choice % 4 == 3,
                              .changed = {areas, choice / 12 % 3}};
    struct gpu_trial *trial = gpu_trial_new((struct bytes){data, size}, plan);
    gpu_trials_run(&trial, 1);
    if (gpu_trial_fault(trial))
        abort();
    gpu_trial_free(trial);
    return 0;
}
