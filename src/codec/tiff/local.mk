if HAVE_TIFF
libfiles_la_SOURCES += \
	src/codec/tiff/fax.c src/codec/tiff/fax.h src/codec/tiff/jpeg_strile.c \
	src/codec/tiff/jpeg_strile.h src/codec/tiff/packbits.c src/codec/tiff/packbits.h \
	src/codec/tiff/handle.c src/codec/tiff/handle.h src/codec/tiff/page.c src/codec/tiff/page.h \
	src/codec/tiff/samples.c src/codec/tiff/samples.h src/codec/tiff/striles.c \
	src/codec/tiff/striles.h src/codec/tiff/tags.c src/codec/tiff/tags.h \
	src/codec/tiff/numbers.c src/codec/tiff/numbers.h src/codec/tiff/tiff_reader.c src/codec/tiff/tiff_writer.c
UNIT_TESTS += tests/unit/bigtiff
endif

CLI_TESTS += tests/cli/test_tiff.py tests/cli/test_tiff_flaws.py tests/cli/test_tiff_metadata.py
EXTRA_DIST += tests/cli/tiff_files.py
