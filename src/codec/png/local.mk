libfiles_la_SOURCES += \
	src/codec/png/ancillary.h src/codec/png/ancillary_read.c src/codec/png/ancillary_write.c \
	src/codec/png/chunk.c src/codec/png/chunk.h \
	src/codec/png/decoder.h src/codec/png/decoder_libpng.c src/codec/png/decoder_plain.c \
	src/codec/png/gpu/coders.c src/codec/png/gpu/coders.h src/codec/png/gpu/passes.h \
	src/codec/png/header.c src/codec/png/header.h src/codec/png/piece.c src/codec/png/piece.h \
	src/codec/png/png_reader.c src/codec/png/png_writer.c src/codec/png/predict.c \
	src/codec/png/predict.h src/codec/png/predict_kernels.h src/codec/png/raw_profile.c \
	src/codec/png/raw_profile.h
if HAVE_X86_SIMD
libfiles_la_SOURCES += src/codec/png/predict_avx2.c
endif
if HAVE_NEON
libfiles_la_SOURCES += src/codec/png/predict_neon.c
endif

UNIT_TESTS += tests/unit/png_read tests/unit/png_simd tests/unit/png_write
CLI_TESTS += tests/cli/test_png.py
EXTRA_DIST += tests/unit/png_decoders.h
