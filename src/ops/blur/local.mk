libengine_la_SOURCES += \
	src/ops/blur/blur.c src/ops/blur/blur.h src/ops/blur/box.c src/ops/blur/box.h \
	src/ops/blur/coarse.c src/ops/blur/coarse.h src/ops/blur/coarse_plan.c src/ops/blur/lines.c \
	src/ops/blur/lines.h
if HAVE_X86_SIMD
libengine_la_SOURCES += src/ops/blur/simd/avx2.c src/ops/blur/simd/avx512.c src/ops/blur/simd/kernels.h
endif

CLI_TESTS += tests/cli/test_wide_blurs.py
