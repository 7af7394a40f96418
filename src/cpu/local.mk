libengine_la_SOURCES += src/cpu/cpu.h src/cpu/gray.c src/cpu/scalar.c src/cpu/support.c
if HAVE_X86_SIMD
libengine_la_SOURCES += \
	src/cpu/avx2.c src/cpu/avx512.c src/cpu/simd.c src/cpu/simd.h src/cpu/simd_finish.h \
	src/cpu/simd_kernels.h src/cpu/simd_matrix.c src/cpu/simd_narrow.c \
	src/cpu/simd_narrow_kernels.h src/cpu/simd_paired_kernels.h \
	src/cpu/simd_quad_kernels.h src/cpu/simd_separable.c \
	src/cpu/simd_strip.c src/cpu/simd_strip.h src/cpu/simd_vectors.h
endif

UNIT_TESTS += tests/unit/simd
