EXTRA_DIST += tracer/mpi/functions.def tracer/mpi/unrecorded.txt tracer/threads/gomp_shim.c \
	tracer/threads/versions.map
include_HEADERS = tracer/poptrace.h tracer/poptrace.f90

if HAVE_TRACER
noinst_LTLIBRARIES += libtracershared.la
libtracershared_la_SOURCES = \
	tracer/shared/launch.c tracer/shared/launch.h \
	tracer/shared/message.c tracer/shared/message.h \
	tracer/shared/reasons.c tracer/shared/reasons.h \
	tracer/shared/settings.c tracer/shared/settings.h

# Preloaded and never linked against, so it is a module without a version. The one symbol of
# its own interface carries a version in its name.
pkglib_LTLIBRARIES = libpoptrace.la
libpoptrace_la_SOURCES = \
	tracer/core/allocator.c \
	tracer/core/call_path.c tracer/core/call_path.h \
	tracer/core/clock.c tracer/core/clock.h \
	tracer/core/code_map.c tracer/core/code_map.h \
	tracer/core/core_pace.c tracer/core/core_pace.h \
	tracer/core/costs.c \
	tracer/core/counting.c tracer/core/counting.h \
	tracer/core/file_ids.c tracer/core/file_ids.h \
	tracer/core/finishing.c \
	tracer/core/heartbeat.c \
	tracer/core/imports.c tracer/core/imports.h \
	tracer/core/lookup.c tracer/core/lookup.h \
	tracer/core/memory_view.c tracer/core/memory_view.h \
	tracer/core/modules.c tracer/core/modules.h \
	tracer/core/off_core.c \
	tracer/core/process.c \
	tracer/core/python.c tracer/core/python.h \
	tracer/core/python_frames.c tracer/core/python_frames.h \
	tracer/core/recorder.c tracer/core/recorder.h \
	tracer/core/sites.c tracer/core/sites.h \
	tracer/core/sources.h \
	tracer/core/steps.c \
	tracer/core/switches.c \
	tracer/core/thread.c tracer/core/thread.h \
	tracer/core/without_mpi.c \
	tracer/core/wrapping.h \
	tracer/counters/counters.c \
	tracer/counters/event_lists.c tracer/counters/event_lists.h \
	tracer/counters/events.c tracer/counters/events.h \
	tracer/counters/kernel_events.c tracer/counters/kernel_events.h \
	tracer/counters/papi_events.c tracer/counters/papi_events.h \
	tracer/counters/processor.c tracer/counters/processor.h \
	tracer/devices/calls.c tracer/devices/calls.h \
	tracer/devices/devices.c \
	tracer/devices/interface.h \
	tracer/devices/offering.c tracer/devices/offering.h \
	tracer/devices/batch.c tracer/devices/batch.h \
	tracer/io/file_calls.c tracer/io/file_calls.h \
	tracer/io/formatting.c tracer/io/formatting.h tracer/io/runtimes.c \
	tracer/io/posix.c \
	tracer/io/stdio.c \
	tracer/mpi/abi.h \
	tracer/mpi/access.c \
	tracer/mpi/call.c tracer/mpi/call.h \
	tracer/mpi/collectives.c \
	tracer/mpi/comms.c tracer/mpi/comms.h \
	tracer/mpi/completions.c \
	tracer/mpi/creations.c \
	tracer/mpi/forwarding.c tracer/mpi/forwarding.h \
	tracer/mpi/library.c tracer/mpi/library.h \
	tracer/mpi/lifecycle.c \
	tracer/mpi/messages.c \
	tracer/mpi/requests.c tracer/mpi/requests.h \
	tracer/mpi/skipped.c \
	tracer/mpi/types.c \
	tracer/mpi/unrecorded.c tracer/mpi/unrecorded.h \
	tracer/mpi/wrappers.c \
	tracer/node/energy.c \
	tracer/node/memory.c \
	tracer/node/sensors.c tracer/node/sensors.h \
	tracer/regions/function_names.c \
	tracer/regions/regions.c tracer/regions/regions.h \
	tracer/sampling/collecting.c \
	tracer/sampling/function_sums.c \
	tracer/sampling/sampler.c tracer/sampling/sampler.h \
	tracer/sampling/signals.c tracer/sampling/signals.h \
	tracer/sampling/unwinder.c tracer/sampling/unwinder.h \
	tracer/threads/blocking.c \
	tracer/threads/following.c tracer/threads/following.h \
	tracer/threads/openmp.c \
	tracer/threads/posix.c
libpoptrace_la_CFLAGS = $(AM_CFLAGS) -fexceptions
libpoptrace_la_LDFLAGS = -module -avoid-version -no-undefined -Wl,-z,nodelete \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=reallocarray,--wrap=free
libpoptrace_la_LIBADD = libtracershared.la libjournal.la

if HAVE_OLD_CONDITIONS
libpoptrace_la_LDFLAGS += -Wl,--version-script=$(srcdir)/tracer/threads/versions.map
endif

if HAVE_OPENMPI
noinst_LTLIBRARIES += libabi_openmpi.la
libabi_openmpi_la_SOURCES = tracer/mpi/abi_facts.c
libabi_openmpi_la_CPPFLAGS = $(AM_CPPFLAGS) $(HEADERS_OF_OPENMPI)
libpoptrace_la_LIBADD += libabi_openmpi.la
endif

if HAVE_MPICH
noinst_LTLIBRARIES += libabi_mpich.la
libabi_mpich_la_SOURCES = tracer/mpi/abi_facts.c
libabi_mpich_la_CPPFLAGS = $(AM_CPPFLAGS) $(HEADERS_OF_MPICH)
libpoptrace_la_LIBADD += libabi_mpich.la
endif

# The runtimes of devices load this one themselves: see offering.h.
pkglib_LTLIBRARIES += libpoptrace-devices.la
libpoptrace_devices_la_SOURCES = \
	tracer/devices/back_ends/host.c tracer/devices/back_ends/host.h \
	tracer/devices/back_ends/kokkos.c \
	tracer/devices/back_ends/ranges.c tracer/devices/back_ends/ranges.h
libpoptrace_devices_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENCL_CFLAGS) $(CUPTI_CFLAGS)
libpoptrace_devices_la_LDFLAGS = -module -avoid-version -no-undefined -Wl,-z,nodelete
libpoptrace_devices_la_LIBADD = libcommon.la

if HAVE_OPENCL
libpoptrace_devices_la_SOURCES += \
	tracer/devices/back_ends/opencl.h \
	tracer/devices/back_ends/opencl_commands.c \
	tracer/devices/back_ends/opencl_events.c \
	tracer/devices/back_ends/opencl_layer.c \
	tracer/devices/back_ends/opencl_queues.c
endif

if HAVE_CUPTI
libpoptrace_devices_la_SOURCES += \
	formats/model/device_calls.c \
	tracer/devices/back_ends/cupti_back_end.h \
	tracer/devices/back_ends/cupti_calls.c \
	tracer/devices/back_ends/cupti_records.c \
	tracer/devices/back_ends/cupti_start.c
endif

if HAVE_NVTX
libpoptrace_devices_la_SOURCES += tracer/devices/back_ends/nvtx.c
endif

# Beside the library, so that each finds the other wherever the prefix is moved.
recorderdir = $(pkglibdir)
recorder_PROGRAMS = poptrace-record
poptrace_record_SOURCES = $(OUT_OF_MEMORY) \
	tracer/launcher/child.c tracer/launcher/child.h \
	tracer/launcher/environment.c tracer/launcher/environment.h \
	tracer/launcher/explain.c \
	tracer/launcher/force.c \
	tracer/launcher/exports.c \
	tracer/launcher/gomp.c tracer/launcher/gomp.h \
	tracer/launcher/main.c \
	tracer/launcher/open_mpi.c tracer/launcher/open_mpi.h \
	tracer/launcher/prefix_commands.c tracer/launcher/prefix_commands.h \
	tracer/launcher/programs.c tracer/launcher/programs.h \
	tracer/launcher/run.c tracer/launcher/run.h
poptrace_record_LDADD = libtracershared.la libformats.la

# The libgomp of `record --openmp`. Programs ask for versioned symbols, so it defines all the
# versions that libomp does. It takes no CFLAGS, as it needs -O2 and no sanitizer.
if HAVE_LIBOMP
gompdir = $(pkglibdir)/gomp
gomp_DATA = gomp/libgomp.so.1
CLEANFILES += gomp/libgomp.so.1 gomp/versions
gomp/libgomp.so.1: $(srcdir)/tracer/threads/gomp_shim.c
	@$(MKDIR_P) gomp && rm -f $@
	@$(OBJDUMP) -p '$(LIBOMP)' | $(AWK) '$$2 == "0x00" && $$4 ~ /^G?OMP_/ { print $$4 " {};" }' >gomp/versions
	$(AM_V_CCLD)$(CC) -std=c11 -D_GNU_SOURCE -I$(srcdir) -O2 -shared -fPIC $(WARNING_CFLAGS) \
	    $(srcdir)/tracer/threads/gomp_shim.c -o $@ -Wl,-soname,libgomp.so.1,--version-script=gomp/versions \
	    -Wl,--no-as-needed '$(LIBOMP)' -Wl,-rpath,"`dirname '$(LIBOMP)'`" $(LIBS)
endif
endif
