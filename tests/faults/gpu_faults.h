/* Failures of a GPU, real or fake, for builds of the program that the tests run:
 *
 *   GPU_FAULT_AT=N      the N-th call that can fail does
 *   GPU_FAULT_LASTS=1   and so do all after it
 *   GPU_FAULT_OPEN=1    the GPU is there, but cannot be opened
 *   GPU_FAULT_PTX=N     the build has no machine code for it, which is an sm_N
 *   GPU_FAULT_BYTES=N   any one allocation of more than N bytes on the GPU is refused
 *   GPU_FAULT_STALL=FILE  a fake decodes no JPEG of several scans until that exists
 *   GPU_FAULT_LOG=FILE  gets the line "opened" once the GPU is, "failed" for each failure, and
 *                       "refused" for each such allocation
 */
#ifndef TESTS_FAULTS_GPU_FAULTS_H
#define TESTS_FAULTS_GPU_FAULTS_H

#include "base/diagnostics.h"

#include <stddef.h>

/* Counts a call, and says whether it must fail. */
bool gpu_fault_is_due(void);

/* The same for a fake, which sets the error and is false then. */
bool fake_call(struct gpufilter_error *error);

bool gpu_fault_refuses(size_t bytes);
void gpu_fault_stall(void);

#endif
