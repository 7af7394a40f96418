ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -include config.h -I$(srcdir)/src -I$(srcdir) $(CODEC_CFLAGS) $(ISAL_CFLAGS) \
	$(TIFF_CFLAGS) $(WEBP_CFLAGS) $(HEIF_CFLAGS) $(GIF_CFLAGS) $(LCMS_CFLAGS) $(ARCHIVE_CFLAGS) \
	$(CUDA_CPPFLAGS)
# A multiplication fused with an addition rounds otherwise, and would change pixels.
AM_CFLAGS = -std=c11 -ffp-contract=off -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes \
	-Wmissing-prototypes -Wformat=2 -Wvla
if WERROR
AM_CFLAGS += -Werror
endif

# libengine filters pixels in memory; libfiles adds codecs and the pipeline.
noinst_LTLIBRARIES = libengine.la libfiles.la
libengine_la_SOURCES = src/gpufilter.h
nodist_libengine_la_SOURCES =
libengine_la_LIBADD =
libfiles_la_SOURCES =
libfiles_la_LIBADD = libengine.la $(CODEC_LIBS) $(ISAL_LIBS)

bin_PROGRAMS =
EXTRA_PROGRAMS =
dist_man_MANS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = LICENSE NEWS README README.md bootstrap docs pyproject.toml tools

# Tests: C programs under tests/unit and pytest files under tests/cli, all speaking TAP.
check_LTLIBRARIES = libtap.la
libtap_la_SOURCES = \
	tests/unit/cases.c tests/unit/cases.h tests/unit/steps.c tests/unit/steps.h \
	tests/unit/tap.c tests/unit/tap.h
LDADD = libtap.la libfiles.la
UNIT_TESTS =
CLI_TESTS =
check_PROGRAMS = $(UNIT_TESTS)
TESTS = $(UNIT_TESTS) $(CLI_TESTS)
EXTRA_DIST += $(CLI_TESTS) tests/cli/conftest.py tests/cli/program.py tests/run-pytest
TEST_EXTENSIONS = .py
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(srcdir)/build-aux/tap-driver.sh --comments
PY_LOG_DRIVER = $(LOG_DRIVER)
PY_LOG_COMPILER = $(srcdir)/tests/run-pytest $(PYTHON)
AM_TESTS_ENVIRONMENT = export GPUFILTER='$(abs_builddir)/gpufilter';

include src/base/local.mk
include src/syntax/local.mk
include src/ops/local.mk
include src/ops/blur/local.mk
include src/ops/simd.mk
include src/device/local.mk
include kernels/local.mk
include src/graph/local.mk
include src/codec/local.mk
include src/codec/deflate/local.mk
include src/codec/png/local.mk
include src/codec/tiff/local.mk
include src/codec/webp/local.mk
include src/io/local.mk
include src/batch/local.mk
include src/cli/local.mk
include src/library/local.mk
include python/local.mk
include tests/fuzz/local.mk
include tests/faults/local.mk
include bench/local.mk

# Runs clang-tidy on each C file of this configuration whose name ends in the pattern TIDIED.
# Huge pages speed its analyzer up.
TIDIED = \.c
.PHONY: tidy
tidy: $(BUILT_SOURCES) config.h
	printf '%s\n' $(SOURCES) tests/faults/inject.c | grep '/.*$(TIDIED)$$' | sort -u | \
		GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x4000000 \
		xargs -P "$$(nproc)" -I FILE clang-tidy --quiet $(srcdir)/FILE -- \
		--target=$(host) -std=c11 -fno-caret-diagnostics -I. $(AM_CPPFLAGS) $(CPPFLAGS)
