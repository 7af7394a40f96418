libfiles_la_SOURCES += \
	src/codec/deflate/bits.h src/codec/deflate/block.c src/codec/deflate/block.h \
	src/codec/deflate/checksum.h src/codec/deflate/deflate.c src/codec/deflate/deflate.h \
	src/codec/deflate/search.h src/codec/deflate/serial.h \
	src/codec/deflate/huffman.h src/codec/deflate/inflater.c \
	src/codec/deflate/inflater.h src/codec/deflate/levels.c src/codec/deflate/levels.h \
	src/codec/deflate/literals.h src/codec/deflate/matcher.c src/codec/deflate/matcher.h
if HAVE_X86_SIMD
libfiles_la_SOURCES += src/codec/deflate/literals_avx512.c
endif
