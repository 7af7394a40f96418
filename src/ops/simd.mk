if HAVE_SIMD
libengine_la_SOURCES += \
	src/ops/bilateral/simd/kernels.h src/ops/blur/simd/kernels.h src/ops/colour/simd/kernels.h \
	src/ops/convolve/simd/finish.h src/ops/convolve/simd/fold.c src/ops/convolve/simd/fold.h \
	src/ops/convolve/simd/folded_kernels.h src/ops/convolve/simd/sliding_kernels.h \
	src/ops/convolve/simd/kernels.h src/ops/convolve/simd/matrix.c \
	src/ops/convolve/simd/narrow.c src/ops/convolve/simd/narrow_kernels.h \
	src/ops/convolve/simd/paired_kernels.h src/ops/convolve/simd/paths.c \
	src/ops/convolve/simd/paths.h src/ops/convolve/simd/quad_kernels.h \
	src/ops/convolve/simd/separable.c src/ops/convolve/simd/strip.c src/ops/convolve/simd/strip.h \
	src/ops/geometry/simd/kernels.h src/ops/rank/simd/extreme_kernels.h \
	src/ops/rank/simd/histogram_kernels.h src/ops/rank/simd/median_kernels.h \
	src/ops/resize/simd/kernels.h src/ops/tone/simd/kernels.h \
	src/ops/colour/simd/profile_kernels.h
endif
if HAVE_X86_SIMD
libengine_la_SOURCES += \
	src/ops/bilateral/simd/avx2.c src/ops/bilateral/simd/avx512.c src/ops/blur/simd/avx2.c \
	src/ops/blur/simd/avx512.c src/ops/colour/simd/avx2.c src/ops/colour/simd/avx512.c \
	src/ops/convolve/simd/avx2.c src/ops/convolve/simd/avx512.c src/ops/geometry/simd/avx2.c \
	src/ops/geometry/simd/avx512.c src/ops/rank/simd/avx2.c src/ops/rank/simd/avx512.c \
	src/ops/resize/simd/avx2.c src/ops/resize/simd/avx512.c src/ops/tone/simd/avx2.c \
	src/ops/tone/simd/avx512.c
endif
if HAVE_NEON
libengine_la_SOURCES += \
	src/ops/bilateral/simd/neon.c src/ops/blur/simd/neon.c src/ops/colour/simd/neon.c \
	src/ops/convolve/simd/neon.c src/ops/geometry/simd/neon.c src/ops/rank/simd/neon.c \
	src/ops/resize/simd/neon.c src/ops/tone/simd/neon.c
endif

# Each side that has a selection network, and how many rows of medians that makes at once.
MEDIAN_TILES = 3:2 5:4 7:4 9:4
MEDIAN_NETWORK_USERS = \
	src/ops/rank/simd/avx2.lo src/ops/rank/simd/avx512.lo src/ops/rank/simd/neon.lo
BUILT_SOURCES += median_networks.h
CLEANFILES += median_networks.h
EXTRA_DIST += src/ops/rank/networks.awk
$(MEDIAN_NETWORK_USERS): median_networks.h
median_networks.h: src/ops/rank/networks.awk src/ops/simd.mk
	$(AM_V_GEN)$(AWK) -v tiles='$(MEDIAN_TILES)' -f $(srcdir)/src/ops/rank/networks.awk >$@.tmp
	$(AM_V_at)mv $@.tmp $@
