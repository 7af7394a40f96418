libfiles_la_SOURCES += \
	src/codec/backend.h src/codec/bytes.c src/codec/bytes.h src/codec/codec.c \
	src/codec/codec.h src/codec/metadata.c src/codec/metadata.h src/codec/foreign.c \
	src/codec/absent.c src/codec/adam7.h src/codec/bilevel.c src/codec/bilevel.h src/codec/loader.c \
	src/codec/loader.h src/codec/store.c src/codec/store.h src/codec/stream.c src/codec/stream.h \
	src/codec/formats.h src/codec/reading.c src/codec/writing.c src/codec/range.c src/codec/range.h \
	src/codec/stretch.c src/codec/stretch.h \
	src/codec/jpeg/blocks.c src/codec/jpeg/blocks.h \
	src/codec/jpeg/patches.c src/codec/jpeg/patches.h \
	src/codec/jpeg/embedded.c src/codec/jpeg/embedded.h src/codec/jpeg/ending.c \
	src/codec/jpeg/ending.h src/codec/jpeg/encoder.c src/codec/jpeg/encoder.h \
	src/codec/jpeg/attachments.c src/codec/jpeg/attachments.h src/codec/jpeg/coding.c \
	src/codec/jpeg/guard.c src/codec/jpeg/guard.h src/codec/jpeg/jpeg.h \
	src/codec/jpeg/jpeg_input.c src/codec/jpeg/jpeg_input.h src/codec/jpeg/jpeg_reader.c \
	src/codec/jpeg/jpeg_writer.c src/codec/jpeg/preamble.c src/codec/jpeg/rows.c \
	src/codec/jpeg/rows.h src/codec/jpeg/scans.c src/codec/jpeg/scans.h \
	src/codec/jpeg/segments.c src/codec/jpeg/segments.h src/codec/jpeg/stray.c \
	src/codec/jpeg/stray.h src/codec/jpeg/outline.c src/codec/jpeg/outline.h \
	src/codec/jpeg/trailer.c src/codec/jpeg/trailer.h \
	src/codec/jpeg/gpu/pack.c src/codec/jpeg/gpu/pack.h src/codec/jpeg/gpu/passes.h \
	src/codec/gpu.c src/codec/gpu.h src/codec/gpu_coding.h src/codec/jpeg/gpu/coders.c \
	src/codec/jpeg/gpu/agreement.c src/codec/jpeg/gpu/prepare.c src/codec/jpeg/gpu/prepare.h \
	src/codec/jpeg/gpu/pack_scans.c src/codec/jpeg/gpu/scan_passes.h \
	src/codec/jpeg/gpu/scans_decoder.c \
	src/codec/metadata/colour.c src/codec/metadata/colour.h src/codec/metadata/photoshop.c \
	src/codec/metadata/exif.c src/codec/metadata/iptc.c src/codec/metadata/kinds.h \
	src/codec/metadata/exif_reframe.c src/codec/metadata/reframing.c \
	src/codec/metadata/reframing.h src/codec/metadata/text_reframe.c \
	src/codec/metadata/xmp_reframe.c src/codec/metadata/reduce.c \
	src/codec/metadata/exif_reduce.c src/codec/metadata/xmp_reduce.c \
	src/codec/metadata/as_exif.c src/codec/metadata/as_exif.h src/codec/metadata/ifd_draft.c \
	src/codec/metadata/ifd_draft.h src/codec/metadata/ifd.c src/codec/metadata/ifd.h \
	src/codec/metadata/xml.c \
	src/codec/metadata/xml.h src/codec/metadata/xmp.c \
	src/codec/pnm/pnm_header.c src/codec/pnm/pnm_header.h src/codec/pnm/pnm_reader.c \
	src/codec/pnm/pnm_writer.c src/codec/bmp/bmp_reader.c src/codec/icc/icc.h \
	src/codec/heif/boxes.c src/codec/heif/boxes.h src/codec/heif/stream_header.c \
	src/codec/heif/stream_header.h src/codec/heif/streams.c src/codec/heif/streams.h \
	src/codec/heif/transforms.c src/codec/heif/transforms.h src/codec/heif/repack.c \
	src/codec/heif/repack.h
if HAVE_LCMS
libfiles_la_SOURCES += src/codec/icc/icc.c
endif
if HAVE_GIF
libfiles_la_SOURCES += src/codec/gif/gif_reader.c
endif
if HAVE_HEIF
libfiles_la_SOURCES += \
	src/codec/heif/avif_writer.c src/codec/heif/heif_reader.c src/codec/heif/library.c \
	src/codec/heif/library.h src/codec/heif/pixels.c src/codec/heif/pixels.h
endif

UNIT_TESTS += tests/unit/jpeg tests/unit/metadata tests/unit/pnm
CLI_TESTS += tests/cli/test_jpeg.py tests/cli/test_metadata.py tests/cli/test_pnm.py
CLI_TESTS += tests/cli/test_carried_metadata.py tests/cli/test_oblong_pixels.py
CLI_TESTS += tests/cli/test_kept_samples.py tests/cli/test_range.py
CLI_TESTS += tests/cli/test_jpeg_regions.py tests/cli/test_output_options.py tests/cli/test_size_metadata.py
CLI_TESTS += tests/cli/test_colours.py tests/cli/test_gif_and_bmp.py tests/cli/test_heif.py
EXTRA_DIST += tests/cli/bmp_files.py tests/cli/profile_files.py
EXTRA_DIST += tests/cli/jpeg_files.py tests/unit/kept_trial.h tests/unit/memory_file.h
