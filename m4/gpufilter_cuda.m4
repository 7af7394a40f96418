# GPUFILTER_CUDA
# Finds the CUDA Toolkit. Sets have_cuda, and substitutes NVCC, CUDA_ARCH_FLAGS, CUDA_CPPFLAGS
# and CUDA_LIBS.
AC_DEFUN([GPUFILTER_CUDA], [
AC_ARG_WITH([cuda],
  [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@],
    [require the CUDA Toolkit, 12.0 or later; --without-cuda builds for the CPU alone])],
  [], [with_cuda=check])
AC_ARG_WITH([cuda-arch],
  [AS_HELP_STRING([--with-cuda-arch=LIST],
    [compute capabilities to compile for; the last also gets PTX @<:@75,80,90@:>@])],
  [], [with_cuda_arch=75,80,90])
AC_ARG_VAR([NVCC], [CUDA compiler])
AC_ARG_VAR([NVCCFLAGS], [CUDA compiler flags])

have_cuda=no
AS_CASE([$with_cuda],
  [no], [NVCC=],
  [yes|check], [AC_PATH_PROG([NVCC], [nvcc], [],
    [${CUDA_HOME:+$CUDA_HOME/bin:}$PATH:/usr/local/cuda/bin:/opt/cuda/bin])],
  [AC_PATH_PROG([NVCC], [nvcc], [], [$with_cuda/bin])])

AS_IF([test -n "$NVCC"], [
  AC_MSG_CHECKING([whether nvcc is 12.0 or later and works with this compiler])
  echo 'static_assert(__CUDACC_VER_MAJOR__ >= 12, "too old");' >conftest.cu
  AS_IF(["$NVCC" $NVCCFLAGS -c conftest.cu -o conftest.o >&AS_MESSAGE_LOG_FD 2>&1], [have_cuda=yes])
  AC_MSG_RESULT([$have_cuda])])

AS_IF([test $have_cuda = yes], [
  # nvcc knows where its own headers and libraries are, however the toolkit was packaged.
  "$NVCC" $NVCCFLAGS --dryrun conftest.cu 2>&1 | tr -d '"' | tr ' ' '\n' >conftest.words
  CUDA_CPPFLAGS=$(sed -n 's/^-I\(\/.*\)/-isystem \1/p' conftest.words | sort -u | xargs)
  CUDA_LIBS=$(grep '^-L/' conftest.words | grep -v /stubs | sort -u | xargs)
  CUDA_LIBS="$CUDA_LIBS -lcudart_static -ldl -lrt"
  for arch in $(echo "$with_cuda_arch" | tr , ' '); do
    CUDA_ARCH_FLAGS="$CUDA_ARCH_FLAGS -gencode=arch=compute_$arch,code=sm_$arch"
  done
  CUDA_ARCH_FLAGS="$CUDA_ARCH_FLAGS -gencode=arch=compute_$arch,code=compute_$arch"
  AC_DEFINE([HAVE_CUDA], [1], [Define to build the GPU variants.])
], [test "$with_cuda" != no && test "$with_cuda" != check], [
  AC_MSG_ERROR([--with-cuda was given, but no working nvcc 12.0 or later was found])])
rm -f conftest.*

AC_SUBST([CUDA_ARCH_FLAGS])
AC_SUBST([CUDA_CPPFLAGS])
AC_SUBST([CUDA_LIBS])
AM_CONDITIONAL([HAVE_CUDA], [test $have_cuda = yes])
])

# GPUFILTER_CUDA_LIBRARY(NAME, HEADER, LIBS, PURPOSE)
# Looks for an optional part of the toolkit, there or through CPPFLAGS and LDFLAGS. Defines
# HAVE_NAME, as a macro and as a conditional, and substitutes NAME_LIBS.
AC_DEFUN([GPUFILTER_CUDA_LIBRARY], [
have_$1=no
AS_IF([test $have_cuda = yes], [
  AC_MSG_CHECKING([for $2, for $4])
  saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
  CPPFLAGS="$CPPFLAGS $CUDA_CPPFLAGS" LIBS="$3 $CUDA_LIBS $LIBS"
  AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <$2>]])], [
    have_$1=yes
    AC_SUBST([$1_LIBS], ["$3"])
    AC_DEFINE([HAVE_$1], [1], [Define if $2 is there.])])
  CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS
  AC_MSG_RESULT([$have_$1])])
AM_CONDITIONAL([HAVE_$1], [test $have_$1 = yes])
])
