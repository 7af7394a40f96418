# libFuzzer targets. They need a build with clang and its instrumentation, which tools/fuzz makes.
FUZZERS = \
	tests/fuzz/boxes tests/fuzz/filter_text tests/fuzz/gpu_jpeg tests/fuzz/gpu_png \
	tests/fuzz/jpeg tests/fuzz/kernel_file tests/fuzz/metadata tests/fuzz/png tests/fuzz/pnm \
	tests/fuzz/tiff tests/fuzz/webp tests/fuzz/bmp tests/fuzz/gif tests/fuzz/heif
EXTRA_PROGRAMS += $(FUZZERS)
CLEANFILES += $(FUZZERS)
EXTRA_DIST += tests/fuzz/lossless.h tests/fuzz/seeds.py tests/fuzz/target.h \
	tests/fuzz/guiding.txt tests/fuzz/rolled.h

.PHONY: fuzzers fuzz-seeds
fuzzers: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) LDFLAGS='$(LDFLAGS) -fsanitize=fuzzer -Wc,-static-libsan' $(FUZZERS)
fuzz-seeds:
	$(PYTHON) -B $(srcdir)/tests/fuzz/seeds.py corpus
