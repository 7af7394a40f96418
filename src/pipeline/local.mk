libfiles_la_SOURCES += \
	src/pipeline/clock.h \
	src/pipeline/convert.c src/pipeline/convert.h \
	src/pipeline/frame.c src/pipeline/frame.h \
	src/pipeline/gpu_batch.c src/pipeline/gpu_batch.h \
	src/pipeline/gpu_job.c src/pipeline/gpu_job.h \
	src/pipeline/input.c src/pipeline/input.h \
	src/pipeline/job.c src/pipeline/job.h \
	src/pipeline/location.c src/pipeline/location.h \
	src/pipeline/output.c src/pipeline/output.h \
	src/pipeline/pipe.h \
	src/pipeline/pipeline.c src/pipeline/pipeline.h \
	src/pipeline/reporter.c src/pipeline/reporter.h \
	src/pipeline/run.c src/pipeline/run.h \
	src/pipeline/spool.c src/pipeline/spool.h \
	src/pipeline/target.c src/pipeline/target.h \
	src/pipeline/temporary.c src/pipeline/temporary.h \
	src/pipeline/workload.c src/pipeline/workload.h

CLI_TESTS += \
	tests/cli/test_faults.py tests/cli/test_pipeline.py tests/cli/test_safe_output.py \
	tests/cli/test_streams.py
EXTRA_DIST += tests/cli/faults.py tests/faults/inject.c

# Built without CFLAGS: a sanitizer must not instrument what runs before it has started, and an
# optimiser would turn this calloc() into a call to itself.
check_DATA = tests/inject.so
CLEANFILES += tests/inject.so
tests/inject.so: tests/faults/inject.c
	$(AM_V_CCLD)$(MKDIR_P) tests && \
	$(CC) -D_GNU_SOURCE $(AM_CFLAGS) -shared -fPIC -o $@ $(srcdir)/tests/faults/inject.c -ldl
