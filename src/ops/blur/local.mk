libengine_la_SOURCES += \
	src/ops/blur/blur.c src/ops/blur/blur.h src/ops/blur/box.c src/ops/blur/box.h \
	src/ops/blur/coarse.c src/ops/blur/coarse.h src/ops/blur/coarse_plan.c src/ops/blur/lines.c \
	src/ops/blur/lines.h

CLI_TESTS += tests/cli/test_wide_blurs.py
