libengine_la_SOURCES += \
	src/filter/arguments.c src/filter/arguments.h src/filter/arithmetic.h src/filter/border.h \
	src/filter/cells.c src/filter/cells.h src/filter/describe.c src/filter/draft.c \
	src/filter/draft.h src/filter/filter.c src/filter/filter.h src/filter/fixed.h \
	src/filter/grid.c src/filter/grid.h src/filter/kernel.c src/filter/kernel.h \
	src/filter/kernel_file.c src/filter/kernel_file.h src/filter/named.c src/filter/named.h \
	src/filter/narrow.c src/filter/narrow.h src/filter/options.c src/filter/plan.c \
	src/filter/plan.h src/filter/printed_array.c src/filter/printed_array.h \
	src/filter/quantise.c src/filter/quantise.h src/filter/srgb.c src/filter/suggest.c \
	src/filter/suggest.h src/filter/text.c src/filter/text.h \
	src/filter/weights.c src/filter/weights.h

# The fixed filters, in the order of --list: compiled in, and installed as examples.
FIXED_FILTERS = \
	filters/identity.kernel \
	filters/gauss3.kernel filters/gauss5.kernel filters/gauss7.kernel filters/gauss9.kernel \
	filters/box3.kernel filters/box5.kernel \
	filters/sharpen.kernel filters/emboss.kernel filters/laplacian.kernel \
	filters/sobel-x.kernel filters/sobel-y.kernel filters/scharr-x.kernel filters/scharr-y.kernel
dist_pkgdata_DATA = $(FIXED_FILTERS)

nodist_libengine_la_SOURCES += fixed_filters.c
CLEANFILES += fixed_filters.c
fixed_filters.c: tools/embed-kernels.awk $(FIXED_FILTERS) src/filter/local.mk
	$(AM_V_GEN)(cd $(srcdir) && $(AWK) -f tools/embed-kernels.awk $(FIXED_FILTERS)) >$@.tmp
	$(AM_V_at)mv $@.tmp $@

UNIT_TESTS += tests/unit/filter_text tests/unit/kernel_file
CLI_TESTS += tests/cli/test_filters.py tests/cli/test_kernel_files.py
EXTRA_DIST += test-images/chart.png test-images/generate.py test-images/logo.png tests/cli/model.py

dist_man_MANS += man/gpufilter-kernel.5
