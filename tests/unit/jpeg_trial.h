/* One file through the GPU's JPEG codec, beside libjpeg-turbo: for its test and its fuzz target. */
#ifndef TESTS_JPEG_TRIAL_H
#define TESTS_JPEG_TRIAL_H

#include "batch/gpu_group.h"
#include "tests/unit/memory_file.h"

/* Starts zeroed but for the first three. */
struct jpeg_trial {
    int quality;
    bool decodes, encodes;

    bool is_clean; /* the CPU reads it without error or warning */
    struct loaded expected;
    struct chain chain;
    struct gpu_picture picture;
};

/* False if the host's part already leaves the file to the CPU. */
bool jpeg_trial_begin(struct jpeg_trial *trial, struct bytes file);

/* Runs the trials as a group for each pair of coders, on the first GPU, or aborts. */
void jpeg_trials_run(struct jpeg_trial *trials, int count);

/* For a picture that is done: how it differs from what the CPU gives, or NULL. */
const char *jpeg_trial_fault(const struct jpeg_trial *trial);

void jpeg_trial_free(struct jpeg_trial *trial);

#endif
