AC_PREREQ([2.69])
AC_INIT([gpufilter], [0.3.0])
AC_CONFIG_SRCDIR([src/gpufilter.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.15 foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AC_PROG_AWK
AM_PROG_AR
LT_INIT([disable-static])
AC_SEARCH_LIBS([sqrt], [m])

PKG_CHECK_MODULES([CODEC], [libpng >= 1.6 libjpeg zlib])
GPUFILTER_LIBJPEG

AC_ARG_WITH([isal],
  [AS_HELP_STRING([--without-isal], [use zlib alone for PNG and TIFF, which is slower])],
  [], [with_isal=check])
have_isal=no
AS_IF([test "$with_isal" != no], [
  PKG_CHECK_MODULES([ISAL], [libisal],
    [have_isal=yes; AC_DEFINE([HAVE_ISAL], [1], [Define to deflate and inflate with ISA-L.])],
    [AS_IF([test "$with_isal" = yes], [AC_MSG_ERROR([--with-isal was given, but it is missing])])])])
AM_CONDITIONAL([HAVE_ISAL], [test $have_isal = yes])

# These are loaded when a file needs them, not linked.
AC_SEARCH_LIBS([dlopen], [dl])
GPUFILTER_OPTIONAL_FORMAT([ARCHIVE], [archive], [libarchive >= 3.3], [libarchive])
AS_IF([test $have_archive = yes],
  [GPUFILTER_SONAME([ARCHIVE_SONAME], [$ARCHIVE_LIBS], [libarchive])])
GPUFILTER_OPTIONAL_FORMAT([TIFF], [tiff], [libtiff-4 >= 4.5], [libtiff])
AS_IF([test $have_tiff = yes], [GPUFILTER_SONAME([TIFF_SONAME], [$TIFF_LIBS], [libtiff])])
GPUFILTER_OPTIONAL_FORMAT([WEBP], [webp], [libwebp >= 1.0 libwebpdemux libwebpmux], [libwebp])
AS_IF([test $have_webp = yes], [
  GPUFILTER_SONAME([WEBP_DEMUX_SONAME], [$WEBP_LIBS], [libwebpdemux])
  GPUFILTER_SONAME([WEBP_MUX_SONAME], [$WEBP_LIBS], [libwebpmux])])
GPUFILTER_OPTIONAL_FORMAT([HEIF], [heif], [libheif >= 1.15], [libheif])
AS_IF([test $have_heif = yes], [GPUFILTER_SONAME([HEIF_SONAME], [$HEIF_LIBS], [libheif])])
GPUFILTER_OPTIONAL_FORMAT([LCMS], [lcms2], [lcms2 >= 2.9], [lcms2])
AS_IF([test $have_lcms2 = yes], [GPUFILTER_SONAME([LCMS_SONAME], [$LCMS_LIBS], [liblcms2])])
# Only some distributions give giflib a pkg-config module, and these two stand in for one.
AS_IF([test -z "$GIF_LIBS"],
  [AC_CHECK_HEADER([gif_lib.h],
    [AC_CHECK_LIB([gif], [DGifGetImageHeader], [GIF_CFLAGS="$GIF_CFLAGS " GIF_LIBS=-lgif])])])
GPUFILTER_OPTIONAL_FORMAT([GIF], [gif], [libgif >= 5.1.9], [giflib])
AS_IF([test $have_gif = yes], [GPUFILTER_SONAME([GIF_SONAME], [$GIF_LIBS], [libgif])])

AS_IF([test "$host_cpu" = x86_64],
  [AC_DEFINE([HAVE_X86_SIMD], [1], [Define to build the AVX2 and AVX-512 code.])])
AM_CONDITIONAL([HAVE_X86_SIMD], [test "$host_cpu" = x86_64])
AS_IF([test "$host_cpu" = aarch64], [AC_DEFINE([HAVE_NEON], [1], [Define to build the NEON code.])])
AM_CONDITIONAL([HAVE_NEON], [test "$host_cpu" = aarch64])
AM_CONDITIONAL([HAVE_SIMD], [test "$host_cpu" = x86_64 || test "$host_cpu" = aarch64])

GPUFILTER_CUDA
GPUFILTER_CUDA_LIBRARY([NVJPEG], [nvjpeg.h], [-lnvjpeg], [the benchmark's comparison])
GPUFILTER_CUDA_LIBRARY([NPP], [npp.h], [-lnppif -lnppc], [the benchmark's comparison])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AM_CONDITIONAL([WERROR], [test "$enable_werror" = yes])

AC_ARG_VAR([PYTHON], [Python with pytest, numpy and Pillow, for make check])
AC_CACHE_CHECK([for a Python that can run the tests], [ac_cv_path_PYTHON],
  [AC_PATH_PROGS_FEATURE_CHECK([PYTHON], [python3],
    [AS_IF(["$ac_path_PYTHON" -c 'import numpy, PIL, pytest' 2>/dev/null],
      [ac_cv_path_PYTHON=$ac_path_PYTHON ac_path_PYTHON_found=:])],
    [ac_cv_path_PYTHON=no])])
PYTHON=$ac_cv_path_PYTHON

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AC_MSG_NOTICE([building for $BUILT_FOR])
