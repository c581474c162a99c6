AC_PREREQ([2.69])
AC_INIT([poptrace], [0.1.0])
AC_CONFIG_SRCDIR([formats/model/trace.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([build-aux/m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_AWK
AC_PATH_PROG([PYTHON], [python3], [python3])
AM_PROG_AR
AC_SYS_LARGEFILE
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG
AC_C_BIGENDIAN([AC_MSG_ERROR([journals and packs are little-endian, and this processor is not])], [:])

AC_ARG_ENABLE([tracer], [AS_HELP_STRING([--disable-tracer], [build the analyzer alone, with no MPI and no PAPI])],
              [], [enable_tracer=yes])
AC_ARG_ENABLE([lto], [AS_HELP_STRING([--disable-lto], [build without link-time optimisation])])
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])

WARNING_CFLAGS="-Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wundef -Wno-missing-field-initializers"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

dnl POPTRACE_TUNE(flags): uses them if the compiler and the linker take them.
AC_DEFUN([POPTRACE_TUNE], [
  AC_MSG_CHECKING([whether $CC takes $1])
  plain_cflags=$CFLAGS
  CFLAGS="$CFLAGS -Werror $1"
  AC_LINK_IFELSE([AC_LANG_PROGRAM], [TUNING_CFLAGS="$TUNING_CFLAGS $1"; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
  CFLAGS=$plain_cflags])

dnl The hot paths fill small structs field by field, and vector loads of those stall. They also cross
dnl files at every event, which link-time optimisation makes free.
POPTRACE_TUNE([-fno-tree-slp-vectorize])
AS_IF([test "$enable_lto" != no], [POPTRACE_TUNE([-flto=auto -ffat-lto-objects])])
AC_SUBST([TUNING_CFLAGS])
AS_CASE([$TUNING_CFLAGS], [*-flto*], [AC_SUBST([WITHOUT_LTO], [-fno-lto])])

dnl What every build needs.
AC_SEARCH_LIBS([fmax], [m])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([timer_create], [rt])
PKG_CHECK_MODULES([OTF2], [otf2 >= 3.0], [otf2_version=`$PKG_CONFIG --modversion otf2`], [
  AC_PATH_PROG([OTF2_CONFIG], [otf2-config])
  AS_IF([test -z "$OTF2_CONFIG"], [AC_MSG_ERROR([OTF2 3.0 or later is needed (libotf2-trace-dev)])])
  OTF2_CFLAGS=`$OTF2_CONFIG --cppflags`
  OTF2_LIBS="`$OTF2_CONFIG --ldflags` `$OTF2_CONFIG --libs`"
  otf2_version="from $OTF2_CONFIG"])
PKG_CHECK_MODULES([ZLIB], [zlib], [], [AC_MSG_ERROR([zlib is needed (zlib1g-dev)])])
PKG_CHECK_MODULES([JANSSON], [jansson], [], [AC_MSG_ERROR([Jansson is needed (libjansson-dev)])])
AC_PATH_PROG([GNUPLOT], [gnuplot], [missing])

dnl POPTRACE_FEATURE(name, NAME, help, probe, package)
dnl The probe sets found=yes. A feature is on if it is found, and an error if --with asks in vain.
AC_DEFUN([POPTRACE_FEATURE], [
  AC_ARG_WITH([$1], [AS_HELP_STRING([--with-$1], [$3 (default: if found)])])
  found=no
  AS_IF([test "$with_$1" != no], [$4])
  AS_IF([test "$found" = no && test -n "$with_$1" && test "$with_$1" != no],
        [AC_MSG_ERROR([--with-$1 was given, but it cannot be used here (Debian's package is $5)])])
  have_$1=$found
  AS_IF([test "$found" = yes], [value=1], [value=0])
  AC_DEFINE_UNQUOTED([HAVE_$2], [$value], [$3])
  AM_CONDITIONAL([HAVE_$2], [test "$found" = yes])])

dnl POPTRACE_MPI(name, NAME, the macro that its mpi.h defines)
dnl The recorder uses only mpi.h. The variables are named so that no mpicc takes them for its own.
AC_DEFUN([POPTRACE_MPI], [
  AS_CASE([$with_$1], [""|yes], [candidates="mpicc.$1 mpicc cc"], [candidates=$with_$1])
  test "$enable_tracer" = yes || candidates=
  AC_MSG_CHECKING([for the compiler of $1])
  for candidate in $candidates; do
    header=`printf '@%:@include <mpi.h>\n@%:@ifndef $3\n@%:@error\n@%:@endif\n' | $candidate -E -x c - 2>/dev/null` || continue
    HEADERS_OF_$2=`printf '%s\n' "$header" | sed -n 's|^@%:@ 1 "\(.*\)/mpi\.h".*|-isystem \1|p' | sed 1q`
    MPICC_OF_$2=$candidate
    found=yes
    break
  done
  AC_MSG_RESULT([${MPICC_OF_$2:-none}])
  AC_SUBST([HEADERS_OF_$2])
  AC_SUBST([MPICC_OF_$2])])

POPTRACE_FEATURE([openmpi], [OPENMPI], [record Open MPI programs; the value may be its mpicc],
                 [POPTRACE_MPI([openmpi], [OPENMPI], [OPEN_MPI])], [libopenmpi-dev])
POPTRACE_FEATURE([mpich], [MPICH], [record programs of MPICH and its kin; the value may be its mpicc],
                 [POPTRACE_MPI([mpich], [MPICH], [MPICH_VERSION])], [libmpich-dev])
POPTRACE_FEATURE([papi], [PAPI], [record hardware counters], [
  AS_IF([test "$enable_tracer" = yes], [PKG_CHECK_MODULES([PAPI], [papi], [found=yes], [:])])
  AS_IF([test "$found" = yes], [
    papi_library=`$PKG_CONFIG --variable=libdir papi`/libpapi.so
    papi_soname=`${OBJDUMP:-objdump} -p "$papi_library" 2>/dev/null | sed -n 's/ *SONAME *//p'`
    AC_DEFINE_UNQUOTED([PAPI_LIBRARY], ["$papi_library"], [Where PAPI was at build time])
    AC_DEFINE_UNQUOTED([PAPI_SONAME], ["${papi_soname:-libpapi.so}"], [Its name on other nodes])])], [libpapi-dev])
POPTRACE_FEATURE([libunwind], [LIBUNWIND], [sample call stacks, on x86-64 and 64-bit ARM], [
  AS_CASE([$enable_tracer-$host_cpu], [yes-x86_64|yes-aarch64],
          [PKG_CHECK_MODULES([LIBUNWIND], [libunwind-generic], [found=yes], [:])])
  AS_IF([test "$found" = yes], [
    unwind_library=`$PKG_CONFIG --variable=libdir libunwind-generic`/libunwind-generic.so
    unwind_soname=`${OBJDUMP:-objdump} -p "$unwind_library" 2>/dev/null | sed -n 's/ *SONAME *//p'`
    AC_DEFINE_UNQUOTED([LIBUNWIND_LIBRARY], ["$unwind_library"], [Where libunwind was at build time])
    AC_DEFINE_UNQUOTED([LIBUNWIND_SONAME], ["${unwind_soname:-libunwind-generic.so}"], [Its name on other nodes])])],
  [libunwind-dev])
POPTRACE_FEATURE([ompt], [OMPT], [follow OpenMP; the value may be the prefix of LLVM's runtime], [
  AC_MSG_CHECKING([for omp-tools.h and libomp])
  AS_CASE([$with_ompt], [""|yes], [prefixes="/usr /usr/local `ls -d /usr/lib/llvm-* 2>/dev/null | sort -V`"], [prefixes=$with_ompt])
  test "$enable_tracer" = yes || prefixes=
  for place in $prefixes; do
    for header in "$place"/include/omp-tools.h "$place"/lib*/clang/*/include/omp-tools.h; do
      test -f "$header" && found=yes && OMPT_CFLAGS="-idirafter `dirname "$header"`"
    done
    for library in "$place"/lib*/libomp.so "$place"/lib*/libomp.so.5; do
      test -f "$library" && LIBOMP=$library
    done
  done
  AC_MSG_RESULT([$found${LIBOMP:+, $LIBOMP}])], [libomp-dev])
AC_SUBST([OMPT_CFLAGS])
AC_SUBST([LIBOMP])
AM_CONDITIONAL([HAVE_LIBOMP], [test -n "$LIBOMP"])

dnl POPTRACE_HEADER(name, header, a type that it must define, variable)
dnl Looks under the prefix that --with-name gives, or else where the compiler and CUDA's toolkits have theirs.
AC_DEFUN([POPTRACE_HEADER], [
  AC_MSG_CHECKING([for $2])
  AS_CASE([$with_$1], [""|yes], [prefixes="$cuda_prefix /usr $CUDA_HOME $CUDA_PATH /usr/local/cuda"], [prefixes=$with_$1])
  test "$enable_tracer" = yes || prefixes=
  plain_cppflags=$CPPFLAGS
  for place in $prefixes; do
    flags=
    for folder in "$place"/include "$place"/extras/CUPTI/include "$place"/targets/*/include; do
      test -d "$folder" && test "$folder" != /usr/include && flags="$flags -idirafter $folder"
    done
    CPPFLAGS="$plain_cppflags $flags"
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <$2>]], [[return !sizeof($3);]])], [found=yes])
    test "$found" = yes && $4="$$4$flags" && break
  done
  CPPFLAGS=$plain_cppflags
  AC_MSG_RESULT([$found])])

dnl Only their headers are needed. The application brings the libraries.
POPTRACE_FEATURE([opencl], [OPENCL], [record OpenCL; the value may be the prefix of its headers],
                 [POPTRACE_HEADER([opencl], [CL/cl_layer.h], [cl_device_pci_bus_info_khr], [OPENCL_CFLAGS])],
                 [opencl-c-headers])
POPTRACE_FEATURE([cupti], [CUPTI], [record CUDA; the value may be the prefix of the toolkit], [
  POPTRACE_HEADER([cupti], [cupti_activity.h], [CUpti_ActivityMemcpyPtoP], [CUPTI_CFLAGS])
  AS_IF([test "$found" = yes], [
    cuda_prefix=$place
    for library in "$place"/extras/CUPTI/lib*/libcupti.so "$place"/lib*/libcupti.so; do
      test -f "$library" && cupti_library=$library
    done])], [libcupti-dev])
AC_DEFINE_UNQUOTED([CUPTI_LIBRARY], ["${cupti_library:-libcupti.so}"], [Where CUPTI was at build time])
POPTRACE_FEATURE([nvtx], [NVTX], [record NVTX ranges; the value may be the prefix of its headers],
                 [POPTRACE_HEADER([nvtx], [nvtx3/nvToolsExt.h], [NvtxExportTableCallbacks], [NVTX_CFLAGS])],
                 [nvidia-cuda-dev])
test "$NVTX_CFLAGS" = "$CUPTI_CFLAGS" || CUPTI_CFLAGS=$CUPTI_CFLAGS$NVTX_CFLAGS
AC_SUBST([OPENCL_CFLAGS])
AC_SUBST([CUPTI_CFLAGS])

AC_MSG_CHECKING([whether the C library has two kinds of condition variable])
AC_LINK_IFELSE([AC_LANG_PROGRAM([[int newer(void); __asm__(".symver newer,pthread_cond_wait@GLIBC_2.3.2");]],
                                [[return newer();]])], [old_conditions=yes], [old_conditions=no])
AC_MSG_RESULT([$old_conditions])
AM_CONDITIONAL([HAVE_OLD_CONDITIONS], [test "$old_conditions" = yes])

POPTRACE_FEATURE([libdw], [LIBDW], [resolve call sites to functions and lines],
                 [PKG_CHECK_MODULES([LIBDW], [libdw], [found=yes], [:])], [libdw-dev])
POPTRACE_FEATURE([sqlite], [SQLITE], [read the exports of Nsight Systems],
                 [PKG_CHECK_MODULES([SQLITE], [sqlite3], [found=yes], [:])], [libsqlite3-dev])
POPTRACE_FEATURE([cmocka], [CMOCKA], [build the unit tests],
                 [PKG_CHECK_MODULES([CMOCKA], [cmocka], [found=yes], [:])], [libcmocka-dev])

dnl Distributions name pytest differently, and the first python3 in the path may not be the one that has it.
AC_ARG_VAR([PYTEST], [the command that runs pytest, for the tests])
AC_MSG_CHECKING([for pytest])
AS_IF([test -z "$PYTEST"], [
  for candidate in pytest-3 pytest "$PYTHON -m pytest"; do
    $candidate --version >/dev/null 2>&1 && PYTEST=$candidate && break
  done])
AC_MSG_RESULT([${PYTEST:-no}])
AM_CONDITIONAL([HAVE_PYTEST], [test -n "$PYTEST"])

AS_IF([test "$enable_tracer$have_openmpi$have_mpich" = yesnono],
      [AC_MSG_ERROR([the recorder needs Open MPI or MPICH (libopenmpi-dev); --disable-tracer builds without it])])
AS_IF([test "$enable_tracer" = yes], [value=1], [value=0])
AC_DEFINE_UNQUOTED([HAVE_TRACER], [$value], [The recorder is built])
AM_CONDITIONAL([HAVE_TRACER], [test "$enable_tracer" = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

cat >config.summary <<END

poptrace $PACKAGE_VERSION, to be installed in $prefix

  Analyzer                yes, with OTF2 $otf2_version
  Recorder                $enable_tracer
    Open MPI              $have_openmpi${MPICC_OF_OPENMPI:+ ($MPICC_OF_OPENMPI)}
    MPICH                 $have_mpich${MPICC_OF_MPICH:+ ($MPICC_OF_MPICH)}
    Counters (PAPI)       $have_papi
    Samples (libunwind)   $have_libunwind
    OpenMP (OMPT)         $have_ompt${LIBOMP:+ ($LIBOMP)}
    OpenCL                $have_opencl
    CUDA (CUPTI)          $have_cupti${cuda_prefix:+ ($cuda_prefix)}
    NVTX ranges           $have_nvtx
  Source lines (libdw)    $have_libdw
  Nsight (SQLite)         $have_sqlite
  Pictures (gnuplot)      $GNUPLOT
  Unit tests (cmocka)     $have_cmocka
  Other tests (pytest)    ${PYTEST:-no}

END
test "$silent" = yes || cat config.summary
