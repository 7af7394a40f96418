if HAVE_CUDA
libengine_la_SOURCES += \
	kernels/colour/colour.cu kernels/convolve/convolve.h kernels/convolve/finish.cuh \
	kernels/convolve/taps.cu kernels/convolve/tiles.c kernels/convolve/tiles.h \
	kernels/device.cuh kernels/fused/fused.cu kernels/fused/general.cuh kernels/fused/narrow.cuh \
	kernels/fused/walk.cuh kernels/geometry/copy.cu kernels/geometry/turn.cu \
	kernels/launch.h kernels/planes.cuh kernels/probe/native.cu \
	kernels/resize/columns.cu kernels/resize/resize.cu kernels/resize/resize.cuh \
	kernels/resize/rows.cu kernels/table.c kernels/tensor/long.cu kernels/tensor/mma.cuh \
	kernels/tensor/short.cu kernels/tensor/store.cuh kernels/tensor/strip.cuh \
	kernels/tensor/strip_filter.cuh kernels/tensor/strip_load.cuh kernels/tensor/tensor.c \
	kernels/tensor/tensor.h kernels/texture/ends.cu kernels/texture/looped.cu \
	kernels/texture/texture.c kernels/texture/texture.cuh kernels/texture/texture.h \
	kernels/texture/unrolled.cu
libengine_la_SOURCES += \
	kernels/bilateral/bilateral.cu kernels/blur/box.cu kernels/blur/coarse.cu \
	kernels/blur/samples.cuh kernels/rank/extreme.cu kernels/rank/median.cu \
	kernels/rank/pairs.cuh kernels/rank/small.cu kernels/redact/redact.cu \
	kernels/unaligned.cuh kernels/window.cuh
libengine_la_SOURCES += \
	kernels/geometry/frame.cu kernels/rank/hat.cu kernels/tone/statistic.cu \
	kernels/tone/table.cu kernels/tone/table.cuh
libfiles_la_SOURCES += kernels/jpeg/jpeg.cu kernels/png/png.cu kernels/scans/scans.cu
else
libengine_la_SOURCES += kernels/absent.c
endif

libfiles_la_SOURCES += \
	kernels/jpeg/block_codes.h kernels/jpeg/optimal_codes.h kernels/jpeg/scan_encode.h \
	kernels/jpeg/blocks.h kernels/jpeg/dct.h kernels/jpeg/huffman_decode.h \
	kernels/jpeg/huffman_encode.h kernels/jpeg/passes.h kernels/jpeg/patches.h \
	kernels/jpeg/threads.h kernels/png/codes.h kernels/png/deflate.h kernels/png/inflate.h \
	kernels/png/lanes.h kernels/png/passes.h kernels/png/resolve.h kernels/png/rows.h \
	kernels/png/starts.h kernels/png/threads.h kernels/threads.h
libfiles_la_SOURCES += \
	kernels/scans/bands.h kernels/scans/blocks.h kernels/scans/passes.h kernels/scans/walk.h

# Without exceptions and guarded statics the kernels need no C++ runtime, so they link as C.
# config.h names the architectures, so including it rebuilds them when those change.
AM_NVCCFLAGS = -std=c++17 -O2 $(NVCC_HOST_FLAGS) $(CUDA_ARCH_FLAGS) \
	-include config.h -I$(srcdir)/src -I$(srcdir) \
	--forward-unknown-to-host-compiler -fno-exceptions -fno-threadsafe-statics -Wall -Wextra
if WERROR
AM_NVCCFLAGS += -Werror=all-warnings
endif

# Files that use a later architecture's instructions where it has them. The probes, in taps.cu and
# native.cu, tell the host whether `tensor` has them; the latter has no PTX.
kernels/blur/box.lo kernels/convolve/taps.lo kernels/tensor/long.lo kernels/tensor/short.lo: \
	CUDA_ARCH_FLAGS = $(CUDA_ARCH_FLAGS_80)
kernels/rank/extreme.lo kernels/rank/median.lo kernels/rank/small.lo: \
	CUDA_ARCH_FLAGS = $(CUDA_ARCH_FLAGS_90)
kernels/probe/native.lo: \
	CUDA_ARCH_FLAGS = $(foreach flag,$(CUDA_ARCH_FLAGS_80),$(if $(findstring =sm_,$(flag)),$(flag)))

# ptxas's report on each kernel is kept beside the object, for tools/check-kernels.
SUFFIXES = .cu
.cu.lo:
	$(AM_V_GEN)$(LIBTOOL) $(AM_V_lt) --tag=CC $(LIBTOOLFLAGS) --mode=compile \
		$(NVCC) $(AM_NVCCFLAGS) $(NVCCFLAGS) \
		--resource-usage --ptxas-options=--warn-on-double-precision-use \
		-MMD -MP -MT $@ -MF $*.d -c -o $@ $< >$*.ptxas 2>&1; status=$$?; \
	grep -v -e '^ptxas info' -e 'bytes stack frame' $*.ptxas >&2; exit $$status
-include kernels/*/*.d
CLEANFILES += kernels/*/*.d kernels/*/*.ptxas
EXTRA_DIST += tests/kernels
