bin_PROGRAMS += gpufilter
gpufilter_SOURCES = \
	src/cli/collisions.c src/cli/collisions.h src/cli/command.c src/cli/command.h \
	src/cli/inputs.c src/cli/inputs.h src/cli/jobs.c \
	src/cli/jobs.h src/cli/magick_words.c src/cli/magick_words.h \
	src/cli/main.c src/cli/messages.c src/cli/messages.h \
	src/cli/gpu_start.c src/cli/gpu_start.h \
	src/cli/name_index.c src/cli/name_index.h src/cli/process.c src/cli/process.h \
	src/cli/pattern.c src/cli/pattern.h \
	src/cli/progress.c src/cli/progress.h src/cli/regions.c src/cli/regions.h src/cli/report.c \
	src/cli/report.h src/cli/run.c src/cli/run.h src/cli/settings.c src/cli/settings.h \
	src/cli/sidecar.c src/cli/sidecar.h src/cli/text.c src/cli/text.h \
	src/cli/types.c src/cli/types.h \
	src/cli/usage.c src/cli/usage.h
gpufilter_LDADD = libfiles.la

installcheck-local:
	'$(DESTDIR)$(bindir)/gpufilter' -k gauss5 $(srcdir)/test-images/chart.png installed.png
	./gpufilter -k gauss5 $(srcdir)/test-images/chart.png - | cmp - installed.png
CLEANFILES += installed.png

dist_man_MANS += man/gpufilter.1 man/gpufilter-formats.7 man/gpufilter-steps.7

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = completion/gpufilter
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = completion/_gpufilter

CLI_TESTS += \
	tests/cli/test_batch.py tests/cli/test_collisions.py tests/cli/test_completion.py \
	tests/cli/test_manual.py tests/cli/test_messages.py tests/cli/test_process.py \
	tests/cli/test_regions.py tests/cli/test_sidecars.py tests/cli/test_usage.py
