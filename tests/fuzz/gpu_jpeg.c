/* Any bytes as a JPEG for the GPU's kernels, run on the host. What they finish, libjpeg-turbo must
 * read too, with the same warnings and result. */
#include "target.h"
#include "tests/unit/gpu_trial.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct trial_plan plan = {.halves = size % 2 ? TRIAL_BOTH : TRIAL_DECODES};
    struct gpu_trial *trial = gpu_trial_new((struct bytes){data, size}, plan);
    gpu_trials_run(&trial, 1);
    if (gpu_trial_fault(trial))
        abort();
    gpu_trial_free(trial);
    return 0;
}
