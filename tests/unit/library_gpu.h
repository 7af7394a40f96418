#ifndef TESTS_LIBRARY_GPU_H
#define TESTS_LIBRARY_GPU_H

/* The library's cases in device memory. Needs a GPU, and a build with CUDA. */
void run_device_cases(void);

#endif
