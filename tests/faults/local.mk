# The program again, with a GPU that fails on demand. The fakes take the place of the library's
# objects, which the linker then leaves in their archive.
check_PROGRAMS += tests/gpufilter-fake-gpu
tests_gpufilter_fake_gpu_SOURCES = $(gpufilter_SOURCES) $(FAKE_GPU)
tests_gpufilter_fake_gpu_LDADD = libfiles.la
tests_gpufilter_fake_gpu_LDFLAGS = -Wl,--wrap=gpu_open

# The codecs' tests, for a GPU and with their kernels on the host.
GPU_TRIAL = tests/unit/gpu_trial.c tests/unit/gpu_trial.h
FAKE_GPU = \
	tests/faults/fake_gpu.c tests/faults/fake_png.c tests/faults/fake_scans.c \
	tests/faults/gpu_faults.c tests/faults/gpu_faults.h
UNIT_TESTS += tests/unit/gpu_jpeg tests/unit/gpu_jpeg_on_host
tests_unit_gpu_jpeg_SOURCES = tests/unit/gpu_jpeg.c $(GPU_TRIAL)
tests_unit_gpu_jpeg_on_host_SOURCES = tests/unit/gpu_jpeg.c $(GPU_TRIAL) $(FAKE_GPU)
tests_unit_gpu_jpeg_on_host_LDFLAGS = -Wl,--wrap=gpu_open
tests_fuzz_gpu_jpeg_SOURCES = tests/fuzz/gpu_jpeg.c $(GPU_TRIAL) $(FAKE_GPU)
tests_fuzz_gpu_jpeg_LDFLAGS = -Wl,--wrap=gpu_open

PNG_TEST = \
	tests/unit/gpu_png.c tests/unit/png_deflaters.c tests/unit/png_deflaters.h \
	tests/unit/png_odd_deflater.c tests/unit/png_recipes.c tests/unit/png_recipes.h \
	tests/unit/png_wrapping.h $(GPU_TRIAL)
FENCED_GPU = $(FAKE_GPU) tests/faults/fences.c
FENCED_GPU_FLAGS = \
	-Wl,--wrap=gpu_open,--wrap=gpu_take,--wrap=gpu_run_png_pass,--wrap=gpu_run_scans_pass
UNIT_TESTS += tests/unit/gpu_png tests/unit/gpu_png_on_host
tests_unit_gpu_png_SOURCES = $(PNG_TEST)
tests_unit_gpu_png_on_host_SOURCES = $(PNG_TEST) $(FENCED_GPU)
tests_unit_gpu_png_on_host_LDFLAGS = $(FENCED_GPU_FLAGS)
tests_fuzz_gpu_png_SOURCES = tests/fuzz/gpu_png.c $(GPU_TRIAL) $(FENCED_GPU)
tests_fuzz_gpu_png_LDFLAGS = $(FENCED_GPU_FLAGS)

SCANS_TEST = tests/unit/gpu_scans.c tests/unit/scan_recipes.c tests/unit/scan_recipes.h \
	tests/unit/random_areas.h $(GPU_TRIAL)
UNIT_TESTS += tests/unit/gpu_scans tests/unit/gpu_scans_on_host
tests_unit_gpu_scans_SOURCES = $(SCANS_TEST)
tests_unit_gpu_scans_on_host_SOURCES = $(SCANS_TEST) $(FENCED_GPU)
tests_unit_gpu_scans_on_host_LDFLAGS = $(FENCED_GPU_FLAGS)

if HAVE_CUDA
check_PROGRAMS += tests/gpufilter-failing-cuda
tests_gpufilter_failing_cuda_SOURCES = $(gpufilter_SOURCES) \
	tests/faults/failing_cuda.c tests/faults/gpu_faults.c tests/faults/gpu_faults.h
tests_gpufilter_failing_cuda_LDADD = libfiles.la
tests_gpufilter_failing_cuda_LDFLAGS = -Wl,--wrap=gpu_open,--wrap=cudaMalloc \
	-Wl,--wrap=cudaMallocHost,--wrap=cudaLaunchKernel,--wrap=cudaEventSynchronize

check_PROGRAMS += tests/differential-on-other-gpu tests/arrays-on-other-gpu
tests_differential_on_other_gpu_SOURCES = tests/unit/differential.c tests/faults/other_gpu.c
tests_differential_on_other_gpu_LDFLAGS = -Wl,--wrap=gpu_open,--wrap=cudaLaunchKernel
tests_arrays_on_other_gpu_SOURCES = $(tests_unit_arrays_SOURCES) tests/faults/other_gpu.c
tests_arrays_on_other_gpu_LDADD = $(tests_unit_arrays_LDADD)
tests_arrays_on_other_gpu_LDFLAGS = $(tests_differential_on_other_gpu_LDFLAGS)
endif

CLI_TESTS += \
	tests/cli/test_gpu_batches.py tests/cli/test_gpu_codec.py tests/cli/test_gpu_faults.py \
	tests/cli/test_gpu_png.py tests/cli/test_other_gpus.py
EXTRA_DIST += tests/cli/gpu_programs.py
