libengine_la_SOURCES += src/gpu/gpu.h

if HAVE_CUDA
libengine_la_SOURCES += \
	src/gpu/context.c src/gpu/context.h src/gpu/device.c src/gpu/fused_variant.c \
	src/gpu/tensor_variant.c src/gpu/texture_variants.c src/gpu/tiles.c src/gpu/tiles.h \
	src/gpu/transfer.c \
	kernels/device.cuh kernels/finish.cuh kernels/fused.cu kernels/fused.h kernels/fused_general.cuh \
	kernels/fused_narrow.cuh kernels/fused_walk.cuh kernels/launch.h kernels/looped.cu \
	kernels/planes.cuh kernels/tensor.h kernels/tensor_long.cu kernels/tensor_mma.cuh \
	kernels/tensor_short.cu kernels/tensor_store.cuh kernels/tensor_strip.cuh \
	kernels/tensor_strip_filter.cuh kernels/tensor_strip_load.cuh kernels/texture.cuh kernels/texture.h \
	kernels/texture_ends.cu kernels/unrolled.cu kernels/utility.cu
libengine_la_LIBADD += $(CUDA_LIBS)
else
libengine_la_SOURCES += src/gpu/absent.c
endif

# Without exceptions and guarded statics the kernels need no C++ runtime, so they link as C.
AM_NVCCFLAGS = -std=c++17 -O2 $(CUDA_ARCH_FLAGS) -I$(srcdir)/src -I$(srcdir) \
	--forward-unknown-to-host-compiler -fno-exceptions -fno-threadsafe-statics -Wall -Wextra
if WERROR
AM_NVCCFLAGS += -Werror=all-warnings
endif

# ptxas's report on each kernel is kept beside the object, for tools/check-kernels.
SUFFIXES = .cu
.cu.lo:
	$(AM_V_GEN)$(LIBTOOL) $(AM_V_lt) --tag=CC $(LIBTOOLFLAGS) --mode=compile \
		$(NVCC) $(AM_NVCCFLAGS) $(NVCCFLAGS) \
		--resource-usage --ptxas-options=--warn-on-double-precision-use \
		-MMD -MP -MT $@ -MF $*.d -c -o $@ $< >$*.ptxas 2>&1; status=$$?; \
	grep -v -e '^ptxas info' -e 'bytes stack frame' $*.ptxas >&2; exit $$status
-include kernels/*.d
CLEANFILES += kernels/*.d kernels/*.ptxas
EXTRA_DIST += tests/kernels
