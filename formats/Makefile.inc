# libbase is the part that the preloaded library carries too: it needs only the C library.
noinst_LTLIBRARIES += libbase.la libformats.la

libbase_la_SOURCES = \
	formats/base/array.c formats/base/array.h \
	formats/base/binary.c formats/base/binary.h \
	formats/base/demangle.c formats/base/demangle.h \
	formats/base/disk.c formats/base/disk.h \
	formats/base/error.c formats/base/error.h \
	formats/base/files.c formats/base/files.h \
	formats/base/formula_files.c formats/base/formula_files.h \
	formats/base/heap.c formats/base/heap.h \
	formats/base/launcher.c formats/base/launcher.h \
	formats/base/loader.h \
	formats/base/map.c formats/base/map.h \
	formats/base/names.c formats/base/names.h \
	formats/base/parallel.c formats/base/parallel.h \
	formats/base/progress.c formats/base/progress.h \
	formats/base/quantity.c formats/base/quantity.h \
	formats/base/staging.c formats/base/staging.h \
	formats/base/text.c formats/base/text.h \
	formats/base/utf8.c formats/base/utf8.h \
	formats/journal/folder.c formats/journal/folder.h \
	formats/journal/format.h \
	formats/journal/writer.c formats/journal/writer.h \
	formats/model/skips.c formats/model/skips.h

libformats_la_SOURCES = \
	formats/crew/crew.c formats/crew/crew.h \
	formats/crew/transport.h \
	formats/journal/census.c formats/journal/census.h \
	formats/journal/encode.c formats/journal/encode.h \
	formats/journal/finish.c formats/journal/finish.h \
	formats/journal/load.c formats/journal/load.h \
	formats/journal/merge.c formats/journal/merge.h \
	formats/journal/reader.c formats/journal/reader.h \
	formats/journal/symbols.c formats/journal/symbols.h \
	formats/journal/walk.c formats/journal/walk.h \
	formats/model/block.c formats/model/block.h \
	formats/model/builder.c formats/model/builder.h \
	formats/model/comms.c formats/model/comms.h \
	formats/model/counter_names.h \
	formats/model/cursor.c formats/model/cursor.h \
	formats/model/encoder.c formats/model/encoder.h \
	formats/model/excerpt.c formats/model/excerpt.h \
	formats/model/id_maps.h \
	formats/model/ledger.c formats/model/ledger.h \
	formats/model/loading.c formats/model/loading.h \
	formats/model/message.h \
	formats/model/requests.c formats/model/requests.h \
	formats/model/routine.c formats/model/routine.h \
	formats/model/spool.c formats/model/spool.h \
	formats/model/spread.c formats/model/spread.h \
	formats/model/step.h \
	formats/model/store.c formats/model/store.h \
	formats/model/trace.c formats/model/trace.h \
	formats/model/track.c formats/model/track.h \
	formats/model/wire.c formats/model/wire.h \
	formats/open.c formats/open.h \
	formats/otf2/archive.c formats/otf2/archive.h \
	formats/otf2/catalogue.c formats/otf2/catalogue.h \
	formats/otf2/complaints.c formats/otf2/complaints.h \
	formats/otf2/decoder.c formats/otf2/decoder.h \
	formats/otf2/decoder_ops.c \
	formats/otf2/decoding.h \
	formats/otf2/definition_writer.c formats/otf2/definition_writer.h \
	formats/otf2/devices.c formats/otf2/devices.h \
	formats/otf2/dialect.c formats/otf2/dialect.h \
	formats/otf2/event_writer.c formats/otf2/event_writer.h \
	formats/otf2/framing.c formats/otf2/framing.h \
	formats/otf2/layout.c formats/otf2/layout.h \
	formats/otf2/paths.c formats/otf2/paths.h \
	formats/otf2/read.c formats/otf2/read.h \
	formats/otf2/track_text.c formats/otf2/track_text.h \
	formats/otf2/write.c formats/otf2/write.h \
	formats/pack/format.h \
	formats/pack/read.c formats/pack/read.h \
	formats/pack/write.c formats/pack/write.h \
	formats/paraver/companions.c formats/paraver/companions.h \
	formats/paraver/header.c formats/paraver/header.h \
	formats/paraver/labels.c formats/paraver/labels.h \
	formats/paraver/lines.c formats/paraver/lines.h \
	formats/paraver/meanings.c formats/paraver/meanings.h \
	formats/paraver/read.c formats/paraver/read.h \
	formats/paraver/scan.c formats/paraver/scan.h \
	formats/paraver/timeline.c formats/paraver/timeline.h \
	formats/paraver/timeline_own.c \
	formats/paraver/vocabulary.c formats/paraver/vocabulary.h \
	formats/paraver/write.c formats/paraver/write.h \
	formats/perfetto/write.c formats/perfetto/write.h
libformats_la_LIBADD = libbase.la $(OTF2_LIBS) $(ZLIB_LIBS) $(JANSSON_LIBS) $(LIBDW_LIBS)

# Not in a library, as every program that linked it would get its malloc.
OUT_OF_MEMORY = formats/base/out_of_memory.c formats/base/out_of_memory.h

# What lets several processes analyze one trace. They alone link with an MPI library.
EXTRA_DIST += formats/crew/mpi.c
crewdir = $(pkglibdir)
crew_DATA =
CLEANFILES += $(crew_DATA)
CREW_INPUTS = $(srcdir)/formats/crew/mpi.c $(srcdir)/formats/crew/transport.h
CREW_FLAGS = -std=c11 -D_GNU_SOURCE -I$(srcdir) -shared -fPIC $(WARNING_CFLAGS) $(CFLAGS) $(LDFLAGS)

if HAVE_OPENMPI
crew_DATA += crew-openmpi.so
crew-openmpi.so: $(CREW_INPUTS)
	$(AM_V_CCLD)$(MPICC_OF_OPENMPI) $(HEADERS_OF_OPENMPI) $(CREW_FLAGS) $(srcdir)/formats/crew/mpi.c -o $@
endif

if HAVE_MPICH
crew_DATA += crew-mpich.so
crew-mpich.so: $(CREW_INPUTS)
	$(AM_V_CCLD)$(MPICC_OF_MPICH) $(HEADERS_OF_MPICH) $(CREW_FLAGS) $(srcdir)/formats/crew/mpi.c -o $@
endif
