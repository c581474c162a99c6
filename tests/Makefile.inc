check_LTLIBRARIES += libtestsupport.la
libtestsupport_la_SOURCES = \
	tests/support/random_program.c tests/support/random_program.h \
	tests/support/script.c tests/support/script.h \
	tests/support/shapes.c tests/support/shapes.h
libtestsupport_la_LIBADD = libanalyzer.la

# Optimising the whole analyzer again for each of these programs would take as long as building it.
TEST_SUPPORT = libtestsupport.la $(WITHOUT_LTO)

check_PROGRAMS += tests/synthesize tests/decode tests/streams tests/journals tests/contexts tests/foreign \
	tests/listing
tests_synthesize_SOURCES = tests/support/synthesize.c
tests_synthesize_LDADD = $(TEST_SUPPORT)
tests_streams_SOURCES = tests/support/streams.c
tests_contexts_SOURCES = tests/support/contexts.c
tests_contexts_LDADD = $(OTF2_LIBS)
tests_foreign_SOURCES = tests/support/foreign.c
tests_listing_SOURCES = tests/support/listing.c
tests_listing_LDADD = $(TEST_SUPPORT)
tests_journals_SOURCES = tests/support/journals.c
tests_decode_SOURCES = tests/bench/decode.c
tests_decode_LDADD = $(OTF2_LIBS)

# The slowest come first, so that parallel runs end together.
RECORDER_TESTS = tests/mpi/test_faults.py tests/mpi/test_death.py tests/mpi/test_calls.py \
	tests/mpi/test_sampling.py tests/mpi/test_call_paths.py \
	tests/mpi/test_options.py tests/mpi/test_launchers.py tests/mpi/test_launching.py \
	tests/mpi/test_disks.py tests/mpi/test_plugins.py tests/mpi/test_endings.py \
	tests/mpi/test_languages.py tests/mpi/test_examples.py tests/mpi/test_threads.py \
	tests/mpi/test_compact.py tests/mpi/test_node.py tests/mpi/test_habits.py tests/mpi/test_rebuilds.py \
	tests/mpi/test_processors.py tests/mpi/test_io.py tests/mpi/test_waiting.py tests/mpi/test_serial.py \
	tests/mpi/test_opencl.py tests/mpi/test_cuda.py tests/mpi/test_ranges.py
MPI_TESTS = $(RECORDER_TESTS) tests/mpi/test_distributed.py tests/mpi/test_manual.py \
	tests/mpi/test_table.py tests/mpi/test_install.py
CLI_TESTS = tests/cli/test_convert.py tests/cli/test_damage.py tests/cli/test_files.py \
	tests/cli/test_analyze.py tests/cli/test_structure.py tests/cli/test_waits.py \
	tests/cli/test_simulate.py tests/cli/test_findings.py tests/cli/test_threads.py \
	tests/cli/test_node.py tests/cli/test_report.py tests/cli/test_compare.py \
	tests/cli/test_paraver.py tests/cli/test_journals.py tests/cli/test_options.py tests/cli/test_spack.py \
	tests/cli/test_functions.py tests/cli/test_scale.py tests/cli/test_blame.py tests/cli/test_series.py \
	tests/cli/test_overlap.py tests/cli/test_io.py tests/cli/test_eager_limit.py tests/cli/test_counters.py \
	tests/cli/test_foreign.py tests/cli/test_timeline.py tests/cli/test_assessment.py \
	tests/cli/test_event_tables.py tests/cli/test_devices.py tests/cli/test_device_findings.py \
	tests/cli/test_kernels.py tests/cli/test_nsight.py tests/cli/test_paraver_devices.py
UNIT_TESTS = tests/unit/test_replay tests/unit/test_metrics tests/unit/test_journal \
	tests/unit/test_common tests/unit/test_phases

TESTS =
if HAVE_TRACER
TESTS += $(MPI_TESTS)
endif
TESTS += $(CLI_TESTS)
if HAVE_CMOCKA
TESTS += $(UNIT_TESTS)
check_PROGRAMS += $(UNIT_TESTS)
endif

# For the unit tests, whose one source has their name.
LDADD = $(TEST_SUPPORT) $(CMOCKA_LIBS)
tests_unit_test_journal_SOURCES = tests/unit/test_journal.c tracer/core/clock.c

TEST_EXTENSIONS = .py
if HAVE_PYTEST
PY_LOG_COMPILER = $(PYTEST)
AM_PY_LOG_FLAGS = --automake --verbose
else
PY_LOG_COMPILER = $(SHELL) -c 'echo "pytest was not found"; exit 77'
NO_PYTEST = configure found no pytest (in Debian, python3-pytest), and all but the unit tests need it.
endif
AM_TESTS_ENVIRONMENT = export BUILD='$(abs_builddir)' PYTHONPATH='$(abs_srcdir)/tests' \
	PYTHONDONTWRITEBYTECODE=1 PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 \
	MPICC_OF_OPENMPI='$(MPICC_OF_OPENMPI)' MPICC_OF_MPICH='$(MPICC_OF_MPICH)';

EXTRA_DIST += $(MPI_TESTS) $(CLI_TESTS) tests/unit/unit.h tests/unit/scripted.h tests/unit/bare \
	tests/pytest.ini tests/conftest.py tests/support/__init__.py tests/support/browser.py \
	tests/support/checks.py tests/support/model.py tests/support/mpi.py tests/support/require.py \
	tests/support/offload.py tests/support/reports.py tests/support/viewer.py \
	tests/support/device_events.py tests/support/listing.py tests/support/nsight.py \
	tests/support/system_calls.py tests/support/tools.py tests/support/two-nodes tests/mpi/programs \
	tests/stored tests/apps/applications.py tests/apps/perf.py tests/apps/test_apps.py tests/apps/test_diagnosis.py \
	tests/slurm/test_slurm.py tests/slurm/with-cluster \
	tests/fuzz/fuzz.py tests/bench/bench.py tests/bench/analysis.py tests/bench/recording.py \
	tests/bench/diagnosis.py tests/bench/languages.py tests/bench/planted.py \
	tests/bench/timing.py tests/bench/distinct.c tests/bench/lines.c tests/bench/loop.c \
	tests/bench/loop.f90 tests/bench/loop.py tests/bench/sizes.c

check-local:
	@test -z '$(NO_PYTEST)' || echo 'WARNING: $(NO_PYTEST)' >&2

need-pytest:
	@test -z '$(NO_PYTEST)' || { echo '$(NO_PYTEST)' >&2; exit 1; }

clean-local:
	rm -rf tests/built

bench: all
	@$(MAKE) $(AM_MAKEFLAGS) tests/synthesize$(EXEEXT) tests/decode$(EXEEXT) tests/journals$(EXEEXT)
	@$(AM_TESTS_ENVIRONMENT) BENCH='$(BENCH)' $(PYTHON) $(srcdir)/tests/bench/bench.py

check-apps: all need-pytest
	@$(AM_TESTS_ENVIRONMENT) $(PYTEST) --verbose --capture=no $(srcdir)/tests/apps

# Needs root: see with-cluster.
check-slurm: all need-pytest
	@$(MAKE) $(AM_MAKEFLAGS) tests/synthesize$(EXEEXT)
	@$(AM_TESTS_ENVIRONMENT) $(srcdir)/tests/slurm/with-cluster $(PYTEST) --verbose $(srcdir)/tests/slurm/test_slurm.py

# Needs a build by clang with -fsanitize=fuzzer-no-link in CFLAGS.
EXTRA_PROGRAMS = tests/fuzzer
CLEANFILES += $(EXTRA_PROGRAMS)
tests_fuzzer_SOURCES = tests/fuzz/fuzz.c tests/fuzz/plain_pack.h
tests_fuzzer_LDADD = libanalyzer.la
tests_fuzzer_LDFLAGS = -fsanitize=fuzzer

fuzz: all
	@$(MAKE) $(AM_MAKEFLAGS) tests/synthesize$(EXEEXT) tests/journals$(EXEEXT) tests/fuzzer$(EXEEXT)
	@$(AM_TESTS_ENVIRONMENT) FUZZ='$(FUZZ)' FUZZ_FLAGS='$(FUZZ_FLAGS)' $(PYTHON) $(srcdir)/tests/fuzz/fuzz.py

.PHONY: bench check-apps check-slurm fuzz need-pytest
