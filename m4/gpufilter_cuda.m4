# GPUFILTER_CUDA
# Finds the CUDA Toolkit. Sets have_cuda, and substitutes NVCC, NVCC_HOST_FLAGS, CUDA_ARCH_FLAGS
# and its kin, CUDA_CPPFLAGS, CUDA_LIBS, and BUILT_FOR, which sums up for the user.
AC_DEFUN([GPUFILTER_CUDA], [
AC_ARG_WITH([cuda],
  [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@],
    [require the CUDA Toolkit, 12.0 or later; --without-cuda builds for the CPU alone])],
  [], [with_cuda=check])
AC_ARG_WITH([cuda-arch],
  [AS_HELP_STRING([--with-cuda-arch=LIST],
    [compute capabilities to compile for, such as 8.6,9.0; "native" is those of the GPUs that are
     present, or else 8.0,9.0, and "all" is 7.5 to 12.0 @<:@all@:>@])],
  [], [with_cuda_arch=all])
AC_ARG_VAR([NVCC], [CUDA compiler])
AC_ARG_VAR([NVCCFLAGS], [CUDA compiler flags])

have_cuda=no
AS_IF([test "$with_cuda" = no], [NVCC= BUILT_FOR='the CPU alone, as asked'], [_GPUFILTER_FIND_NVCC])
AS_IF([test $have_cuda = yes], [
  # nvcc knows where its own headers and libraries are, however the toolkit was packaged.
  "$NVCC" $NVCC_HOST_FLAGS $NVCCFLAGS --dryrun conftest.cu 2>&1 |
    tr -d '"' | tr ' ' '\n' >conftest.words
  CUDA_CPPFLAGS=$(sed -n 's/^-I\(\/.*\)/-isystem \1/p' conftest.words | sort -u | xargs)
  CUDA_LIBS=$(grep '^-L/' conftest.words | grep -v /stubs | sort -u | xargs)
  CUDA_LIBS="$CUDA_LIBS -lcudart_static -ldl -lrt"
  _GPUFILTER_CUDA_ARCHITECTURES
  AC_DEFINE([HAVE_CUDA], [1], [Define to build the GPU variants.])
], [test "$with_cuda" != no && test "$with_cuda" != check], [
  AC_MSG_ERROR([--with-cuda was given, but no working nvcc 12.0 or later was found])])
rm -f conftest.*

AC_SUBST([BUILT_FOR])
AC_SUBST([NVCC_HOST_FLAGS])
AC_SUBST([CUDA_ARCH_FLAGS])
AC_SUBST([CUDA_ARCH_FLAGS_80])
AC_SUBST([CUDA_ARCH_FLAGS_90])
AC_SUBST([CUDA_CPPFLAGS])
AC_SUBST([CUDA_LIBS])
AM_CONDITIONAL([HAVE_CUDA], [test $have_cuda = yes])
])

# Takes the first nvcc that works, with the default C++ compiler or an older one. If none does, it
# shows what each said.
AC_DEFUN([_GPUFILTER_FIND_NVCC], [
AC_MSG_CHECKING([for an nvcc of 12.0 or later that works])
AS_IF([test -n "$NVCC"], [echo "$NVCC"], [
  AS_CASE([$with_cuda],
    [yes|check], [
      echo "${CUDA_HOME:+$CUDA_HOME/bin:}${CUDA_PATH:+$CUDA_PATH/bin:}$PATH" | tr : '\n'
      printf '%s\n' /usr/local/cuda/bin /opt/cuda/bin
      printf '%s\n' /usr/local/cuda-*/bin | sort -rV],
    [echo "$with_cuda/bin"]) | sed 's|$|/nvcc|'])  | awk '!seen@<:@$[]0@:>@++' >conftest.candidates
cat >conftest.cu <<'EOF'
#include <utility>
static_assert(__CUDACC_VER_MAJOR__ >= 12, "this toolkit is older than CUDA 12.0");
__global__ void kernel() {}
EOF
: >conftest.errors
while test $have_cuda = no && read -r NVCC; do
  command -v "$NVCC" >/dev/null || continue
  for compiler in '' g++-15 g++-14 g++-13 g++-12 g++-11 g++-10; do
    test -z "$compiler" || command -v $compiler >/dev/null || continue
    NVCC_HOST_FLAGS=${compiler:+-ccbin=$compiler}
    "$NVCC" $NVCC_HOST_FLAGS $NVCCFLAGS -std=c++17 -c conftest.cu -o conftest.o \
      >conftest.said 2>&1 </dev/null && have_cuda=yes && break
    cat conftest.said >&AS_MESSAGE_LOG_FD
    test -n "$compiler" ||
      { echo "$NVCC says:"; grep . conftest.said | sed 's/^/    /; 8q'; } >>conftest.errors
  done
done <conftest.candidates
AS_IF([test $have_cuda = yes], [AC_MSG_RESULT([$NVCC $NVCC_HOST_FLAGS])], [
  AC_MSG_RESULT([none])
  NVCC= NVCC_HOST_FLAGS=
  AS_IF([test -s conftest.errors], [
    BUILT_FOR='the CPU alone, since nvcc fails as shown by configure'
    AC_MSG_WARN([no nvcc works. If gcc is too new for it, install an older g++ beside that one.
$(cat conftest.errors)])], [
    BUILT_FOR='the CPU alone: for a GPU, install the CUDA Toolkit, or name it with --with-cuda=DIR'])])
])

# Code for X.Y also runs on X.Z from Y up, but not on a Jetson (8.7; 10.1, which became 11.0), and
# those have ARM processors. Making PTX is the slow half of nvcc, so architectures share theirs:
# CUDA_ARCH_FLAGS has that of the oldest, and CUDA_ARCH_FLAGS_N also that of N for those from N up.
# Every file ships the oldest's, so that a GPU for which one can be compiled can have them all.
AC_DEFUN([_GPUFILTER_CUDA_ARCHITECTURES], [
known=$("$NVCC" --list-gpu-code | sed -n 's/^sm_\(@<:@0-9@:>@*\)$/\1/p' | sort -n | awk '$[]1 >= 70')
as_numbers() {
  tr -s ',; ' '\n' | sed '/^$/d; s/^sm_//; s/^compute_//; s/\.//; s/\(@<:@0-9@:>@\)@<:@af@:>@$/\1/' | sort -u
}
nvcc_knows() {
  echo "$known" | grep -qxF -e "$[]1"
}
architectures= advice=
AS_CASE([$with_cuda_arch],
  [native], [
    present=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
      grep -x '@<:@0-9@:>@*\.@<:@0-9@:>@' | as_numbers)
    # As on a cluster's login node. These two serve Ampere, Ada and Hopper.
    AS_IF([test -z "$present"], [
      architectures='80 90'
      advice=', since none is here; for others, such as T4 or Blackwell, add --with-cuda-arch=all'])
    for arch in $present; do
      AS_IF([nvcc_knows $arch], [architectures="$architectures $arch"],
        [AC_MSG_WARN([a GPU here has compute capability $arch, but this nvcc builds gpufilter only for $(echo $known)])])
    done],
  [all|yes], [],
  [for arch in $(echo "$with_cuda_arch" | as_numbers); do
     nvcc_knows $arch ||
       AC_MSG_ERROR([--with-cuda-arch: cannot build for '$arch'; with this nvcc, choose among $(echo $known)])
     architectures="$architectures $arch"
   done])
AS_IF([test -z "$architectures"], [
  for arch in 75 80 90 100 120 $(test "$host_cpu" != aarch64 || echo 87 101 110); do
    AS_IF([nvcc_knows $arch], [architectures="$architectures $arch"])
  done])
architectures=$(printf '%s\n' $architectures | sort -n | xargs)
gencode_flags() {
  ptx=${architectures%% *}
  ptx=$((ptx > 90 ? 90 : ptx))
  oldest=$ptx
  for arch in $architectures; do
    ptx=$((arch >= $[]1 && ptx < $[]1 ? $[]1 : ptx))
    printf '%s ' -gencode=arch=compute_$ptx,code=sm_$arch
  done
  for ptx in $oldest $(test $ptx = $oldest || echo $ptx); do
    printf '%s ' -gencode=arch=compute_$ptx,code=compute_$ptx
  done
}
CUDA_ARCH_FLAGS=$(gencode_flags 0)
CUDA_ARCH_FLAGS_80=$(gencode_flags 80)
CUDA_ARCH_FLAGS_90=$(gencode_flags 90)
BUILT_FOR="the CPU, and for NVIDIA GPUs of compute capability $architectures$advice"
AC_DEFINE_UNQUOTED([CUDA_ARCHITECTURES], ["$architectures"], [Those that have machine code.])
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
