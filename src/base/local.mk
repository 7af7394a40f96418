libengine_la_SOURCES += \
	src/base/buffer.c src/base/buffer.h src/base/clock.h src/base/common.h \
	src/base/detection.c src/base/detection.h \
	src/base/diagnostics.c src/base/diagnostics.h src/base/hash.h src/base/image.c src/base/image.h \
	src/base/cpu_count.c src/base/cpu_count.h src/base/memo.c src/base/memo.h \
	src/base/processor.c src/base/processor.h src/base/team.c src/base/team.h src/base/values.c src/base/values.h \
	src/base/view.c src/base/view.h
libengine_la_SOURCES += \
	src/base/simd/avx2.h src/base/simd/avx512.h src/base/simd/neon.h src/base/simd/pixels.h \
	src/base/simd/vectors.h

UNIT_TESTS += tests/unit/cpu_count tests/unit/memo
