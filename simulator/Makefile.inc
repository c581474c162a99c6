noinst_LTLIBRARIES += libsimulator.la

libsimulator_la_SOURCES = \
	simulator/border.c \
	simulator/burst.c simulator/burst.h \
	simulator/calibrate.c simulator/calibrate.h \
	simulator/causes.c simulator/causes.h \
	simulator/channels.c \
	simulator/clock_fit.c simulator/clock_fit.h \
	simulator/clock_repair.c simulator/clock_repair.h \
	simulator/engine.h \
	simulator/focus.h \
	simulator/ideal.c simulator/ideal.h \
	simulator/link.c simulator/link.h \
	simulator/meetings.c \
	simulator/network.c simulator/network.h \
	simulator/overflow.c simulator/overflow.h \
	simulator/replay.c simulator/replay.h \
	simulator/rewrite.c simulator/rewrite.h \
	simulator/rules.c simulator/rules.h \
	simulator/wait_states.c simulator/wait_states.h \
	simulator/whatif.c simulator/whatif.h
libsimulator_la_LIBADD = libformats.la
