libengine_la_SOURCES += \
	src/ops/border.h src/ops/filter.h src/ops/srgb.c src/ops/convolve/arithmetic.h \
	src/ops/convolve/kernel.c src/ops/convolve/kernel.h src/ops/convolve/narrow.c \
	src/ops/convolve/narrow.h src/ops/convolve/plan.c src/ops/convolve/plan.h \
	src/ops/convolve/quantise.c src/ops/convolve/quantise.h src/ops/convolve/weights.c \
	src/ops/convolve/weights.h
