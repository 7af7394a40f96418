libengine_la_SOURCES += \
	src/ops/border.h src/ops/colour/colour.c src/ops/colour/colour.h src/ops/colour/light.c \
	src/ops/colour/light.h src/ops/colour/pixel.h src/ops/convolve/arithmetic.h \
	src/ops/convolve/convolve.c src/ops/convolve/convolve.h src/ops/convolve/kernel.c \
	src/ops/convolve/kernel.h src/ops/convolve/narrow.c src/ops/convolve/narrow.h \
	src/ops/convolve/plan.c src/ops/convolve/plan.h src/ops/convolve/quantise.c \
	src/ops/convolve/quantise.h src/ops/convolve/scalar.c src/ops/convolve/weights.c \
	src/ops/convolve/weights.h src/ops/filter.h src/ops/geometry/copy.c \
	src/ops/geometry/copy.h src/ops/geometry/crop.c src/ops/geometry/crop.h \
	src/ops/geometry/turn.c src/ops/geometry/turn.h src/ops/operation.c src/ops/operation.h \
	src/ops/resize/cache.c src/ops/resize/cache.h \
	src/ops/resize/lanczos.c src/ops/resize/lanczos.h \
	src/ops/resize/plan.c src/ops/resize/resize.c src/ops/resize/resize.h \
	src/ops/resize/weights.c src/ops/resize/weights.h src/ops/sample.h src/ops/srgb.c \
	src/ops/traits.c src/ops/traits.h src/ops/window.c src/ops/window.h
libengine_la_SOURCES += \
	src/ops/bilateral/arithmetic.h src/ops/bilateral/bilateral.c src/ops/bilateral/bilateral.h \
	src/ops/bilateral/scalar.c src/ops/rank/extreme.c src/ops/rank/extreme.h \
	src/ops/rank/histograms.c src/ops/rank/histograms.h src/ops/rank/lines.c src/ops/rank/lines.h \
	src/ops/rank/rank.c src/ops/rank/rank.h src/ops/rank/scalar.c src/ops/redact/cells.h \
	src/ops/redact/redact.c src/ops/redact/redact.h src/ops/rank/hat.c src/ops/rank/hat.h
libengine_la_SOURCES += \
	src/ops/geometry/pad.c src/ops/geometry/pad.h src/ops/overlay/overlay.c \
	src/ops/overlay/overlay.h src/ops/tone/histogram.h src/ops/tone/scalar.c \
	src/ops/tone/statistic.c src/ops/tone/statistic.h src/ops/tone/tiles.h src/ops/tone/tone.c \
	src/ops/tone/tone.h src/ops/colour/profile.c src/ops/colour/profile.h

UNIT_TESTS += tests/unit/nonlinear tests/unit/resize_weights tests/unit/simd
CLI_TESTS += tests/cli/test_nonlinear.py tests/cli/test_hiding_steps.py \
	tests/cli/test_framing.py tests/cli/test_tones.py
