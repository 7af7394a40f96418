libfiles_la_SOURCES += \
	src/io/attributes.c src/io/attributes.h src/io/ending.c src/io/ending.h src/io/identity.c src/io/identity.h \
	src/io/backup.c src/io/backup.h src/io/mark.c src/io/mark.h src/io/gunzip.h \
	src/io/path.c src/io/path.h src/io/input.c \
	src/io/input.h src/io/ledger.c src/io/ledger.h src/io/location.c src/io/location.h \
	src/io/output.c src/io/output.h src/io/pipe.h src/io/remnant.c src/io/remnant.h \
	src/io/spool.c src/io/spool.h src/io/temporary.c src/io/temporary.h

CLI_TESTS += \
	tests/cli/test_aliases.py tests/cli/test_attributes.py tests/cli/test_resuming.py \
	tests/cli/test_replacing.py tests/cli/test_safe_output.py
