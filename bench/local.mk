EXTRA_PROGRAMS += gpufilter-bench
gpufilter_bench_SOURCES = bench/bench.h bench/cpu.c bench/main.c
gpufilter_bench_LDADD = libfiles.la
if HAVE_CUDA
gpufilter_bench_SOURCES += \
	bench/gpu.c bench/gpu_timer.c bench/gpu_timer.h bench/jpeg.c bench/npp_rival.h \
	bench/nvjpeg_rival.h
# A library, since the rule for CUDA sources makes libtool objects.
EXTRA_LTLIBRARIES = libexperiments.la
libexperiments_la_SOURCES = \
	bench/experiments/harness.cu bench/experiments/harness.cuh bench/experiments/passes.cu \
	bench/experiments/walks.cu
gpufilter_bench_LDADD += libexperiments.la $(CUDA_LIBS)
endif
if HAVE_NPP
gpufilter_bench_SOURCES += bench/npp_rival.c
gpufilter_bench_LDADD += $(NPP_LIBS)
endif
if HAVE_NVJPEG
gpufilter_bench_SOURCES += bench/nvjpeg_rival.c
gpufilter_bench_LDADD += $(NVJPEG_LIBS)
endif
-include bench/experiments/*.d
CLEANFILES += gpufilter-bench libexperiments.la bench/experiments/*.d bench/experiments/*.ptxas

.PHONY: bench
bench: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) gpufilter-bench

EXTRA_DIST += bench/formats.py bench/instructions.py bench/redaction.py bench/scans.py
EXTRA_DIST += bench/batches.py bench/datasets.py bench/devices.py bench/frameworks.py bench/harness.py \
	bench/library.py bench/opencv.py bench/peers.py bench/radius_sweep.py
