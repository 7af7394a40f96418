libfiles_la_SOURCES += \
	src/pipeline/convert.c src/pipeline/convert.h \
	src/pipeline/frame.c src/pipeline/frame.h \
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
