libengine_la_SOURCES += \
	src/filter/arithmetic.h src/filter/border.h src/filter/narrow.c src/filter/narrow.h \
	src/filter/plan.c src/filter/plan.h src/filter/quantise.c src/filter/quantise.h \
	src/filter/srgb.c src/cpu/cpu.h src/cpu/gray.c src/cpu/scalar.c \
	src/engine/chain.c src/engine/chain.h src/engine/cost.c src/engine/cost.h \
	src/engine/engine.c src/engine/engine.h src/engine/runner.c src/engine/runner.h \
	src/engine/variants.c src/engine/variants.h

UNIT_TESTS += tests/unit/accuracy tests/unit/bands tests/unit/differential
