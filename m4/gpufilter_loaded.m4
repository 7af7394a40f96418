# GPUFILTER_OPTIONAL_FORMAT(NAME, OPTION, MODULES, LIBRARY)
# Looks for the pkg-config MODULES, unless --without-OPTION is given. Defines HAVE_NAME, as a macro
# and as a conditional, and substitutes NAME_CFLAGS.
AC_DEFUN([GPUFILTER_OPTIONAL_FORMAT], [
AC_ARG_WITH([$2], [AS_HELP_STRING([--without-$2], [neither read nor write what needs $4])],
  [], [with_$2=check])
have_$2=no
AS_IF([test "$with_$2" != no], [
  PKG_CHECK_MODULES([$1], [$3],
    [have_$2=yes; AC_DEFINE([HAVE_$1], [1], [Define if $4 is there.])],
    [AS_IF([test "$with_$2" = yes], [AC_MSG_ERROR([--with-$2 was given, but $4 is missing])],
      [AC_MSG_WARN([building without $4, since pkg-config does not find $3])])])])
AM_CONDITIONAL([HAVE_$1], [test $have_$2 = yes])
])

# GPUFILTER_SONAME(MACRO, LIBS, STEM)
# Defines MACRO as the name by which a program that links LIBS asks for the library STEM.
AC_DEFUN([GPUFILTER_SONAME], [
AC_MSG_CHECKING([for the soname of $3])
saved_LIBS=$LIBS soname=
LIBS="-Wl,--no-as-needed $2 $LIBS"
AC_LINK_IFELSE([AC_LANG_PROGRAM()],
  [soname=`$OBJDUMP -p conftest$EXEEXT | $AWK '$[]1 == "NEEDED" && $[]2 ~ /^$3\./ { print $[]2 }'`])
LIBS=$saved_LIBS
AC_MSG_RESULT([$soname])
AS_IF([test -z "$soname"], [AC_MSG_ERROR([$3 must be a shared library])])
AC_DEFINE_UNQUOTED([$1], ["$soname"], [The name under which $3 is loaded.])
])
