libengine_la_SOURCES += \
	src/device/device.c src/device/device.h
if HAVE_CUDA
libengine_la_SOURCES += \
	src/device/cuda/capture.c src/device/cuda/open.c src/device/cuda/pool.c \
	src/device/cuda/queue.c src/device/cuda/queue.h src/device/cuda/tables.c src/device/cuda/transfer.c
libengine_la_LIBADD += $(CUDA_LIBS)
endif
