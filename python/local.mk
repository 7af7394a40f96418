python_modules = \
	python/gpufilter/__init__.py python/gpufilter/_apply.py python/gpufilter/_axes.py \
	python/gpufilter/_capture.py python/gpufilter/_convert.py python/gpufilter/_device_array.py \
	python/gpufilter/_dlpack.py python/gpufilter/_files.py python/gpufilter/_filters.py \
	python/gpufilter/_handles.py python/gpufilter/_info.py python/gpufilter/_jobs.py \
	python/gpufilter/_kinds.py python/gpufilter/_library.py python/gpufilter/_loader.py \
	python/gpufilter/_options.py python/gpufilter/_read.py python/gpufilter/_samples.py \
	python/gpufilter/py.typed
EXTRA_DIST += $(python_modules) examples/ray_data.py python/build_backend.py tests/python \
	tests/wheel

# Puts the Python package, with the library inside it, in site/, and beside it the command and its
# manuals. A wheel is that folder zipped.
wheel_data = site/$(distdir).data
.PHONY: python-package
python-package: $(BUILT_SOURCES) config.h
	$(MAKE) $(AM_MAKEFLAGS) libgpufilter.la gpufilter$(EXEEXT)
	$(AM_V_at)rm -rf site && $(MKDIR_P) site/gpufilter $(wheel_data)/scripts
	$(AM_V_at)$(MAKE) $(AM_MAKEFLAGS) install-man1 install-man5 install-man7 DESTDIR= \
		mandir=$(wheel_data)/data/share/man
	$(AM_V_at)$(STRIP) --strip-debug -o $(wheel_data)/scripts/gpufilter gpufilter$(EXEEXT)
	$(AM_V_at)for file in $(python_modules); do cp $(srcdir)/$$file site/gpufilter || exit; done
	$(AM_V_GEN)$(STRIP) --strip-debug -o site/gpufilter/libgpufilter.so .libs/libgpufilter.so

clean-local: clean-python-package
.PHONY: clean-python-package
clean-python-package:
	rm -rf site
