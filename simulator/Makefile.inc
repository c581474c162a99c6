noinst_LTLIBRARIES += libsimulator.la

libsimulator_la_SOURCES = \
	simulator/matching/clock_fit.c \
	simulator/matching/clock_repair.c simulator/matching/clock_repair.h \
	simulator/matching/collective_exit.c \
	simulator/matching/collective_instances.c \
	simulator/matching/collective_records.c \
	simulator/matching/collectives.c simulator/matching/collectives.h \
	simulator/matching/match.c simulator/matching/match.h \
	simulator/matching/messages.c \
	simulator/matching/overflow.c simulator/matching/overflow.h \
	simulator/models/calibrate.c simulator/models/calibrate.h \
	simulator/models/causes.c simulator/models/causes.h \
	simulator/models/ideal.c simulator/models/ideal.h \
	simulator/models/ideal_clock.h \
	simulator/models/ideal_ranks.c simulator/models/ideal_ranks.h \
	simulator/models/network.c simulator/models/network.h \
	simulator/models/wait_states.c simulator/models/wait_states.h \
	simulator/models/whatif.c simulator/models/whatif.h \
	simulator/replay/burst.c simulator/replay/burst.h \
	simulator/replay/device_call_walk.h \
	simulator/replay/device_clock.c simulator/replay/device_clock.h \
	simulator/replay/eager_limit.c simulator/replay/eager_limit.h \
	simulator/replay/engine.h \
	simulator/replay/exchange.c \
	simulator/replay/focus.h \
	simulator/replay/lanes.h \
	simulator/replay/parts.c \
	simulator/replay/rank_sweep.c simulator/replay/rank_sweep.h \
	simulator/replay/region_walk.h \
	simulator/replay/replay.c simulator/replay/replay.h \
	simulator/replay/rewrite.c simulator/replay/rewrite.h \
	simulator/replay/rules.c simulator/replay/rules.h \
	simulator/replay/stalls.c
libsimulator_la_LIBADD = libformats.la
