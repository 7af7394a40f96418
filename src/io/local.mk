libfiles_la_SOURCES += \
	src/io/input.c src/io/input.h src/io/location.c src/io/location.h src/io/output.c \
	src/io/output.h src/io/pipe.h src/io/spool.c src/io/spool.h src/io/temporary.c \
	src/io/temporary.h

CLI_TESTS += tests/cli/test_safe_output.py
