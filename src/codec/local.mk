libfiles_la_SOURCES += \
	src/codec/backend.h src/codec/codec.c src/codec/codec.h src/codec/recognise.c \
	src/codec/stream.c src/codec/stream.h \
	src/codec/metadata.c src/codec/metadata.h \
	src/codec/pnm/header.c src/codec/pnm/header.h src/codec/pnm/reader.c src/codec/pnm/writer.c
