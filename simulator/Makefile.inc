noinst_LTLIBRARIES += libsimulator.la

libsimulator_la_SOURCES = \
	simulator/burst.c simulator/burst.h \
	simulator/channels.c \
	simulator/clock_fit.c simulator/clock_fit.h \
	simulator/clock_repair.c simulator/clock_repair.h \
	simulator/engine.h \
	simulator/focus.h \
	simulator/ideal.c simulator/ideal.h \
	simulator/link.c simulator/link.h \
	simulator/meetings.c \
	simulator/replay.c simulator/replay.h \
	simulator/rules.c simulator/rules.h
libsimulator_la_LIBADD = libformats.la
