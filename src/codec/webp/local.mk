if HAVE_WEBP
libfiles_la_SOURCES += src/codec/webp/webp_reader.c src/codec/webp/webp_writer.c
endif

CLI_TESTS += tests/cli/test_webp.py
