# The preloaded library carries libcommon too, so it needs only the C library.
noinst_LTLIBRARIES += libcommon.la libprocesses.la

libcommon_la_SOURCES = \
	common/allocate.c common/allocate.h \
	common/array.c common/array.h \
	common/barrier.c common/barrier.h \
	common/buffer.h \
	common/binary.c common/binary.h \
	common/demangle.c common/demangle.h \
	common/disk.c common/disk.h \
	common/error.c common/error.h \
	common/files.c common/files.h \
	common/formula_files.c common/formula_files.h \
	common/heap.c common/heap.h \
	common/launcher.c common/launcher.h \
	common/loader.h \
	common/map.c common/map.h \
	common/names.c common/names.h \
	common/parallel.c common/parallel.h \
	common/progress.c common/progress.h \
	common/quantity.c common/quantity.h \
	common/staging.c common/staging.h \
	common/text.c common/text.h \
	common/utf8.c common/utf8.h

libprocesses_la_SOURCES = common/mpi/processes.c common/mpi/processes.h common/mpi/transport.h

# Not in a library, as every program that linked it would get its malloc.
OUT_OF_MEMORY = common/out_of_memory.c common/out_of_memory.h

# What lets several processes analyze one trace. Only these modules link with an MPI library.
EXTRA_DIST += common/mpi/transport.c
transportdir = $(pkglibdir)
transport_DATA =
CLEANFILES += $(transport_DATA)
TRANSPORT_INPUTS = $(srcdir)/common/mpi/transport.c $(srcdir)/common/mpi/transport.h
TRANSPORT_FLAGS = -std=c11 -D_GNU_SOURCE -I$(srcdir) -shared -fPIC $(WARNING_CFLAGS) $(CFLAGS) $(LDFLAGS)

if HAVE_OPENMPI
transport_DATA += transport-openmpi.so
transport-openmpi.so: $(TRANSPORT_INPUTS)
	$(AM_V_CCLD)$(MPICC_OF_OPENMPI) $(HEADERS_OF_OPENMPI) $(TRANSPORT_FLAGS) $(srcdir)/common/mpi/transport.c -o $@
endif

if HAVE_MPICH
transport_DATA += transport-mpich.so
transport-mpich.so: $(TRANSPORT_INPUTS)
	$(AM_V_CCLD)$(MPICC_OF_MPICH) $(HEADERS_OF_MPICH) $(TRANSPORT_FLAGS) $(srcdir)/common/mpi/transport.c -o $@
endif
