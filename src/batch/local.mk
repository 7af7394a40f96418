libfiles_la_SOURCES += \
	src/batch/archives.h src/batch/carry.c src/batch/carry.h src/batch/recipe.c src/batch/recipe.h \
	src/batch/depot.c src/batch/depot.h src/batch/lanes.c src/batch/lanes.h \
	src/batch/colours.c src/batch/colours.h src/batch/profiles.c src/batch/profiles.h \
	src/batch/overlay_file.c src/batch/overlay_file.h \
	src/batch/frame.c src/batch/frame.h src/batch/gpu_group.c src/batch/gpu_group.h \
	src/batch/gpu_job.c src/batch/gpu_job.h src/batch/grouper.c src/batch/grouper.h \
	src/batch/job.h src/batch/job_run.c src/batch/job_run.h src/batch/job_state.c \
	src/batch/job_state.h src/batch/options.c src/batch/options.h src/batch/reporter.c \
	src/batch/reporter.h src/batch/scheduler.c src/batch/scheduler.h src/batch/share.c \
	src/batch/share.h src/batch/stage.c src/batch/stage.h src/batch/target.c src/batch/target.h
if HAVE_ARCHIVE
libfiles_la_SOURCES += \
	src/batch/archives.c src/batch/members.c src/batch/members.h src/io/gunzip.c src/io/tar.c src/io/tar.h
else
libfiles_la_SOURCES += src/batch/archives_absent.c
endif

UNIT_TESTS += tests/unit/share
CLI_TESTS += \
	tests/cli/test_faults.py tests/cli/test_pipeline.py tests/cli/test_shrinking.py \
	tests/cli/test_streams.py tests/cli/test_archives.py
EXTRA_DIST += tests/cli/faults.py tests/faults/inject.c

# Built without CFLAGS: a sanitizer must not instrument what runs before it has started, and an
# optimiser would turn this calloc() into a call to itself.
check_DATA = tests/inject.so
CLEANFILES += tests/inject.so
tests/inject.so: tests/faults/inject.c
	$(AM_V_CCLD)$(MKDIR_P) tests && \
	$(CC) -D_GNU_SOURCE $(CODEC_CFLAGS) $(AM_CFLAGS) -shared -fPIC -o $@ \
		$(srcdir)/tests/faults/inject.c -ldl
