libengine_la_SOURCES += \
	src/syntax/arguments.c src/syntax/arguments.h src/syntax/box_header.c src/syntax/box_header.h \
	src/syntax/boxes.c src/syntax/boxes.h src/syntax/cells.c src/syntax/cells.h \
	src/syntax/csv.c src/syntax/csv.h src/syntax/encoding.c src/syntax/encoding.h \
	src/syntax/describe.c src/syntax/draft.c src/syntax/draft.h src/syntax/filter.c \
	src/syntax/fixed.h src/syntax/geometry.c src/syntax/geometry.h src/syntax/grid.c \
	src/syntax/grid.h src/syntax/kernel_file.c src/syntax/kernel_file.h src/syntax/named.c \
	src/syntax/named.h src/syntax/nonlinear.c src/syntax/nonlinear.h src/syntax/options.c \
	src/syntax/picture_size.c src/syntax/picture_size.h src/syntax/overlay.c src/syntax/overlay.h \
	src/syntax/printed_array.c src/syntax/printed_array.h \
	src/syntax/respell.c src/syntax/respell.h src/syntax/suggest.c src/syntax/suggest.h src/syntax/syntax.h \
	src/syntax/text.c src/syntax/text.h src/syntax/tones.c src/syntax/tones.h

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
fixed_filters.c: tools/embed-kernels.awk $(FIXED_FILTERS) src/syntax/local.mk
	$(AM_V_GEN)(cd $(srcdir) && $(AWK) -f tools/embed-kernels.awk $(FIXED_FILTERS)) >$@.tmp
	$(AM_V_at)mv $@.tmp $@

UNIT_TESTS += tests/unit/filter_text tests/unit/kernel_file
CLI_TESTS += tests/cli/test_filters.py tests/cli/test_kernel_files.py tests/cli/test_sizes.py
EXTRA_DIST += test-images/chart.png test-images/generate.py test-images/logo.png tests/cli/model.py

dist_man_MANS += man/gpufilter-kernel.5
