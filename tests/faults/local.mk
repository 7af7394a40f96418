# The program again, with a GPU that fails on demand. The fakes take the place of the library's
# objects, which the linker then leaves in their archive.
check_PROGRAMS += tests/gpufilter-fake-gpu
tests_gpufilter_fake_gpu_SOURCES = $(gpufilter_SOURCES) \
	tests/faults/fake_gpu.c tests/faults/fake_nvjpeg.c \
	tests/faults/gpu_faults.c tests/faults/gpu_faults.h
tests_gpufilter_fake_gpu_LDADD = libfiles.la
tests_gpufilter_fake_gpu_LDFLAGS = -Wl,--wrap=gpu_open

if HAVE_CUDA
check_PROGRAMS += tests/gpufilter-failing-cuda
tests_gpufilter_failing_cuda_SOURCES = $(gpufilter_SOURCES) \
	tests/faults/failing_cuda.c tests/faults/gpu_faults.c tests/faults/gpu_faults.h
tests_gpufilter_failing_cuda_LDADD = libfiles.la
tests_gpufilter_failing_cuda_LDFLAGS = -Wl,--wrap=gpu_open,--wrap=cudaMalloc \
	-Wl,--wrap=cudaMallocHost,--wrap=cudaLaunchKernel,--wrap=cudaEventSynchronize
endif

CLI_TESTS += tests/cli/test_gpu_codec.py tests/cli/test_gpu_faults.py
EXTRA_DIST += tests/cli/gpu_programs.py
