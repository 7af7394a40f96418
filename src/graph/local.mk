libengine_la_SOURCES += \
	src/graph/chain.c src/graph/chain.h src/graph/engine.c src/graph/engine.h \
	src/graph/engine_options.c src/graph/forecast.c src/graph/forecast.h src/graph/runner.c \
	src/graph/runner.h src/graph/task_list.c src/graph/task_list.h src/graph/variant_list.c \
	src/graph/variants.c src/graph/variants.h

UNIT_TESTS += tests/unit/accuracy tests/unit/bands tests/unit/choice tests/unit/differential
