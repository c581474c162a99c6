EXAMPLES = examples/imbalance examples/pipeline examples/transfer examples/replicated examples/twins
EXTRA_DIST += $(EXAMPLES:=.c) examples/work.h examples/threads.c examples/in.slab \
	examples/offload.h examples/idle_device.c examples/uneven_devices.c

if HAVE_TRACER
if HAVE_OPENMPI
EXAMPLE_CC = $(MPICC_OF_OPENMPI)
else
EXAMPLE_CC = $(MPICC_OF_MPICH)
endif

# Built as a user would build them, with the MPI compiler and none of our flags.
noinst_SCRIPTS = $(EXAMPLES)
CLEANFILES += $(EXAMPLES)

examples/imbalance: examples/imbalance.c
examples/pipeline: examples/pipeline.c
examples/transfer: examples/transfer.c
examples/replicated: examples/replicated.c
examples/twins: examples/twins.c
$(EXAMPLES): examples/work.h
	$(AM_V_CC)$(MKDIR_P) examples && $(EXAMPLE_CC) -O2 -g $(WARNING_CFLAGS) -o $@ $(srcdir)/$@.c
endif
