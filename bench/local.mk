EXTRA_PROGRAMS = gpufilter-bench
gpufilter_bench_SOURCES = bench/bench.h bench/cpu.c bench/main.c
gpufilter_bench_LDADD = libengine.la
if HAVE_CUDA
gpufilter_bench_SOURCES += bench/gpu.c bench/gpu_timer.c bench/gpu_timer.h bench/npp_rival.h
endif
if HAVE_NPP
gpufilter_bench_SOURCES += bench/npp_rival.c
gpufilter_bench_LDADD += $(NPP_LIBS)
endif
CLEANFILES += gpufilter-bench

.PHONY: bench
bench: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) gpufilter-bench
