AC_PREREQ([2.69])
AC_INIT([Moonfuse], [0.1.0], [], [moonfuse])
AC_CONFIG_SRCDIR([src/moonfuse.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
dnl Makefile.am uses GNU make's functions.
AM_INIT_AUTOMAKE([foreign subdir-objects no-define -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CPP
AC_PROG_LN_S
AC_ARG_VAR([CXX], [C++ compiler, for one test of the header])
AC_SUBST([CXX], [${CXX:-c++}])
LT_INIT([disable-static])
AC_DEFINE_UNQUOTED([MF_VERSION], ["$PACKAGE_VERSION"])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
WARNING_CFLAGS="-Wall -Wextra"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

dnl ---- Linked: libpng, libjpeg and Jansson into the library, LuaJIT into the command alone ----

PKG_CHECK_MODULES([LUAJIT], [luajit])
AC_ARG_VAR([LUAJIT], [the LuaJIT interpreter, which compiles the embedded modules])
AC_PATH_PROG([LUAJIT], [luajit])
AS_IF([test -z "$LUAJIT"], [AC_MSG_ERROR([the luajit command is missing: install LuaJIT])])
PKG_CHECK_MODULES([PNG], [libpng])
PKG_CHECK_MODULES([JPEG], [libjpeg])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11])

dnl ---- Headers only: xxHash is inlined; OpenBLAS, FFTW, libzip and libedit are opened at run time ----

PKG_CHECK_MODULES([XXHASH], [libxxhash], [], [:])
PKG_CHECK_MODULES([OPENBLAS], [openblas], [], [:])
PKG_CHECK_MODULES([FFTW], [fftw3], [], [:])

dnl As system headers, so that their warnings are not ours.
DEPENDENCY_CPPFLAGS=`echo " $LUAJIT_CFLAGS $PNG_CFLAGS $JPEG_CFLAGS $JANSSON_CFLAGS" \
  "$XXHASH_CFLAGS $OPENBLAS_CFLAGS $FFTW_CFLAGS" | sed 's/ -I/ -isystem /g'`
AC_SUBST([DEPENDENCY_CPPFLAGS])

user_CPPFLAGS=$CPPFLAGS
CPPFLAGS="$DEPENDENCY_CPPFLAGS $user_CPPFLAGS"
AC_CHECK_HEADER([xxhash.h], [], [AC_MSG_ERROR([xxhash.h is missing: install xxHash's development files])])
AC_CHECK_HEADER([cblas.h], [], [AC_MSG_ERROR([cblas.h is missing: install OpenBLAS's development files])])
AC_CHECK_HEADER([zip.h], [], [AC_MSG_ERROR([zip.h is missing: install libzip's development files])])
AC_CHECK_HEADER([fftw3.h], [], [AC_MSG_ERROR([fftw3.h is missing: install FFTW's development files])])
AC_CHECK_HEADER([histedit.h], [], [AC_MSG_ERROR([histedit.h is missing: install libedit's development files])])
CPPFLAGS=$user_CPPFLAGS

dnl ---- The CUDA toolkit: optional, and headers only ----

AC_ARG_VAR([CUDA_HOME], [the CUDA toolkit's folder])
AC_ARG_WITH([cuda],
  [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@],
    [require the CUDA back end, with the toolkit in DIR; by default it is built if CUDA_HOME,
     /usr/local/cuda or /usr has the headers])],
  [], [with_cuda=auto])

AS_CASE([$with_cuda],
  [no], [cuda_candidates=],
  [yes|auto], [cuda_candidates="$CUDA_HOME /usr/local/cuda /usr"],
  [cuda_candidates=$with_cuda])

AC_MSG_CHECKING([for the CUDA toolkit's headers])
cuda_home=
for candidate in $cuda_candidates; do
  test -f "$candidate/include/cuda.h" || continue
  candidate=`cd "$candidate" && pwd`
  dnl Naming /usr/include would reorder the compiler's own search path.
  AS_IF([test "$candidate" = /usr], [candidate_flags=], [candidate_flags="-isystem $candidate/include"])
  CPPFLAGS="$candidate_flags $user_CPPFLAGS"
  AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#include <cublas_v2.h>
#include <cuda.h>
#include <cufft.h>
#include <nvrtc.h>
]])], [cuda_home=$candidate CUDA_CPPFLAGS=$candidate_flags])
  test -z "$cuda_home" || break
done
CPPFLAGS=$user_CPPFLAGS
AC_MSG_RESULT([${cuda_home:-no}])
AC_SUBST([CUDA_CPPFLAGS])
AM_CONDITIONAL([WITH_CUDA], [test -n "$cuda_home"])

dnl Optional. They are in the toolkit's folder, the system's, or one that CPPFLAGS names.
AC_MSG_CHECKING([for the headers of cuDNN 9])
has_cudnn=no
CPPFLAGS="$CUDA_CPPFLAGS $user_CPPFLAGS"
AS_IF([test -n "$cuda_home"], [AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#include <cudnn.h>
_Static_assert(CUDNN_MAJOR == 9, "another ABI");
]])], [has_cudnn=yes])])
CPPFLAGS=$user_CPPFLAGS
AC_MSG_RESULT([$has_cudnn])
AM_CONDITIONAL([WITH_CUDNN], [test $has_cudnn = yes])

AS_IF(
  [test -n "$cuda_home"],
  [AC_DEFINE_UNQUOTED([MF_CUDA_HOME], ["$cuda_home"])
   back_ends="the CPU and CUDA back ends, with the toolkit in $cuda_home"],
  [test "$with_cuda" = no],
  [back_ends="the CPU back end alone, as --without-cuda asks"],
  [test "$with_cuda" = auto],
  [back_ends="the CPU back end alone: the CUDA toolkit's headers were not found (see --with-cuda)"],
  [AC_MSG_ERROR([no usable cuda.h, nvrtc.h, cublas_v2.h and cufft.h in include/ of: $cuda_candidates])])

AC_CONFIG_FILES([Makefile moonfuse.pc])
AC_OUTPUT

dnl Even under --quiet.
echo "Moonfuse is configured with $back_ends."
