libengine_la_SOURCES += \
	src/base/buffer.c src/base/buffer.h src/base/clock.h src/base/common.h \
	src/base/diagnostics.c src/base/diagnostics.h src/base/image.c src/base/image.h
