libengine_la_SOURCES += \
	src/engine/chain.c src/engine/chain.h src/engine/cost.c src/engine/cost.h \
	src/engine/engine.c src/engine/engine.h src/engine/runner.c src/engine/runner.h \
	src/engine/variants.c src/engine/variants.h

UNIT_TESTS += tests/unit/accuracy tests/unit/bands tests/unit/differential
