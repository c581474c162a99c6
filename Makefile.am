ACLOCAL_AMFLAGS = -I build-aux/m4

AM_CPPFLAGS = -I$(srcdir) -include config.h -D_GNU_SOURCE \
	-DBINDIR='"$(bindir)"' -DPKGLIBDIR='"$(pkglibdir)"' -DPKGDATADIR='"$(pkgdatadir)"' \
	$(OTF2_CFLAGS) $(ZLIB_CFLAGS) $(JANSSON_CFLAGS) $(LIBDW_CFLAGS) $(PAPI_CFLAGS) $(LIBUNWIND_CFLAGS) $(CMOCKA_CFLAGS) \
	$(OMPT_CFLAGS) $(SQLITE_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -fvisibility=hidden $(WARNING_CFLAGS) $(TUNING_CFLAGS)

# Each folder's fragment adds to these.
bin_PROGRAMS =
check_PROGRAMS =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
BUILT_SOURCES =
CLEANFILES =
DISTCLEANFILES = config.summary
EXTRA_DIST = LICENSE CONTRIBUTING.md quickstart build-aux/install-packages build-aux/check-arm \
	build-aux/check-includes build-aux/embed build-aux/help-to-man

include data/Makefile.inc
include common/Makefile.inc
include formats/Makefile.inc
include simulator/Makefile.inc
include analyzer/Makefile.inc
include tracer/Makefile.inc
include examples/Makefile.inc
include doc/Makefile.inc
include tests/Makefile.inc
