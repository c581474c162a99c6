check_LTLIBRARIES += libtestsupport.la
libtestsupport_la_SOURCES = \
	tests/support/random_program.c tests/support/random_program.h \
	tests/support/script.c tests/support/script.h
libtestsupport_la_LIBADD = libanalyzer.la

check_PROGRAMS += tests/synthesize tests/decode
tests_synthesize_SOURCES = tests/support/synthesize.c
tests_synthesize_LDADD = libtestsupport.la
tests_decode_SOURCES = tests/bench/decode.c
tests_decode_LDADD = $(OTF2_LIBS)

AM_TESTS_ENVIRONMENT = export BUILD='$(abs_builddir)' PYTHONPATH='$(abs_srcdir)/tests' \
	PYTHONDONTWRITEBYTECODE=1 OPENMPI_CC='$(OPENMPI_CC)' MPICH_CC='$(MPICH_CC)';

bench: all
	@$(MAKE) $(AM_MAKEFLAGS) tests/synthesize$(EXEEXT) tests/decode$(EXEEXT)
	@$(AM_TESTS_ENVIRONMENT) BENCH='$(BENCH)' python3 $(srcdir)/tests/bench/bench.py

.PHONY: bench
