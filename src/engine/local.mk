libengine_la_SOURCES += \
	src/engine/chain.c src/engine/chain.h src/engine/cost.c src/engine/cost.h \
	src/engine/engine.c src/engine/engine.h src/engine/engine_options.c \
	src/engine/runner.c src/engine/runner.h src/engine/variant_list.c \
	src/engine/variants.c src/engine/variants.h

UNIT_TESTS += tests/unit/accuracy tests/unit/bands tests/unit/choice tests/unit/differential
