# Apart from libgpufilter, so that its tests are real programs that run on any machine.
noinst_LTLIBRARIES += libinterface.la
libinterface_la_SOURCES = \
	src/library/apply.c src/library/arguments.c src/library/arguments.h \
	src/library/context_handle.c src/library/filter_handle.c src/library/handles.h \
	src/library/draws.c src/library/draws.h src/library/floats.c src/library/floats.h \
	src/library/host.c src/library/host.h src/library/jobs.c src/library/jobs.h \
	src/library/loaded_batch.c src/library/loaded_batch.h src/library/loader.c \
	src/library/overlap.c src/library/overlap.h src/library/read.c

include_HEADERS = src/gpufilter.h
lib_LTLIBRARIES = libgpufilter.la
libgpufilter_la_SOURCES =
libgpufilter_la_LIBADD = libinterface.la libfiles.la
# For each release, change -version-info as "Updating library version information" in libtool's
# manual says. Hiding the CUDA runtime lets a program have another of its own.
libgpufilter_la_LDFLAGS = -version-info 2:0:2 -no-undefined -export-symbols-regex '^gpufilter_'

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = gpufilter.pc
CLEANFILES += gpufilter.pc
EXTRA_DIST += gpufilter.pc.in
gpufilter.pc: gpufilter.pc.in Makefile
	$(AM_V_GEN)sed -e 's|@prefix[@]|$(prefix)|' -e 's|@libdir[@]|$(libdir)|' \
		-e 's|@includedir[@]|$(includedir)|' -e 's|@version[@]|$(VERSION)|' \
		-e 's|@private_libs[@]|$(CODEC_LIBS) $(ISAL_LIBS) $(CUDA_LIBS) $(LIBS) -pthread|' $(srcdir)/gpufilter.pc.in >$@.tmp
	$(AM_V_at)mv $@.tmp $@

dist_man_MANS += man/libgpufilter.3
EXTRA_DIST += examples/blur.c examples/thumbnail.c

UNIT_TESTS += tests/unit/library
tests_unit_library_SOURCES = \
	tests/unit/library.c tests/unit/library_cases.c tests/unit/library_cases.h \
	tests/unit/library_gpu.h
if HAVE_CUDA
tests_unit_library_SOURCES += tests/unit/library_gpu.c
endif
tests_unit_library_LDADD = libtap.la libinterface.la libfiles.la
# On the CPU and any GPU, and again on a fake one.
UNIT_TESTS += tests/unit/arrays tests/unit/arrays_on_fake_gpu
tests_unit_arrays_SOURCES = \
	tests/unit/array_cases.c tests/unit/array_cases.h tests/unit/arrays.c tests/unit/reading.c
tests_unit_arrays_LDADD = $(tests_unit_library_LDADD)
tests_unit_arrays_on_fake_gpu_SOURCES = $(tests_unit_arrays_SOURCES) $(FAKE_GPU)
tests_unit_arrays_on_fake_gpu_LDADD = $(tests_unit_library_LDADD)
tests_unit_arrays_on_fake_gpu_LDFLAGS = -Wl,--wrap=gpu_open
UNIT_TESTS += tests/unit/jobs tests/unit/jobs_on_fake_gpu
tests_unit_jobs_SOURCES = \
	tests/unit/array_cases.c tests/unit/array_cases.h tests/unit/job_cases.c \
	tests/unit/job_cases.h tests/unit/jobs.c tests/unit/loading.c tests/unit/scheduling.c
tests_unit_jobs_LDADD = $(tests_unit_library_LDADD)
tests_unit_jobs_on_fake_gpu_SOURCES = $(tests_unit_jobs_SOURCES) $(FAKE_GPU)
tests_unit_jobs_on_fake_gpu_LDADD = $(tests_unit_library_LDADD)
tests_unit_jobs_on_fake_gpu_LDFLAGS = -Wl,--wrap=gpu_open
UNIT_TESTS += tests/unit/shortage
tests_unit_shortage_SOURCES = tests/unit/shortage.c $(FAKE_GPU)
tests_unit_shortage_LDADD = $(tests_unit_library_LDADD)
tests_unit_shortage_LDFLAGS = -Wl,--wrap=gpu_open
CLI_TESTS += tests/cli/test_library.py
AM_TESTS_ENVIRONMENT += export CC='$(CC)' CFLAGS='$(CFLAGS)' LDFLAGS='$(LDFLAGS)' MAKE='$(MAKE)';
