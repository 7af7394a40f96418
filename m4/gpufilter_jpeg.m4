# GPUFILTER_LIBJPEG
# Fails unless the libjpeg of CODEC_CFLAGS and CODEC_LIBS is libjpeg-turbo. mozjpeg passes for it,
# but writes files that cannot be joined from strips; the IJG's computes other pixels.
AC_DEFUN([GPUFILTER_LIBJPEG], [
AC_MSG_CHECKING([which libjpeg this is])
saved_CPPFLAGS=$CPPFLAGS
CPPFLAGS="$CODEC_CFLAGS $CPPFLAGS"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <stdio.h>
#include <jpeglib.h>]], [[return JCP_FASTEST;]])], [libjpeg=mozjpeg], [
  AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <stdio.h>
#include <jpeglib.h>]], [[return JCS_EXT_RGB;]])], [libjpeg=libjpeg-turbo], [libjpeg=unknown])])
CPPFLAGS=$saved_CPPFLAGS
AC_MSG_RESULT([$libjpeg])
AS_IF([test $libjpeg != libjpeg-turbo], [
  AC_MSG_ERROR([libjpeg-turbo is needed, but the libjpeg here is $libjpeg;
put the folder of libjpeg-turbo's libjpeg.pc first in PKG_CONFIG_PATH])])
])
