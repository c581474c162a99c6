noinst_LTLIBRARIES += libanalyzer.la

libanalyzer_la_SOURCES = \
	analyzer/counters.c analyzer/counters.h \
	analyzer/efficiency.c analyzer/efficiency.h \
	analyzer/figures.c analyzer/figures.h \
	analyzer/render/escape.c analyzer/render/escape.h \
	analyzer/render/gnuplot.c analyzer/render/gnuplot.h \
	analyzer/render/heatmap.c analyzer/render/heatmap.h \
	analyzer/render/json.c analyzer/render/json.h \
	analyzer/render/summary_text.c analyzer/render/summary_text.h \
	analyzer/render/table.c analyzer/render/table.h \
	analyzer/render/table_text.c analyzer/render/table_text.h \
	analyzer/scaling.c analyzer/scaling.h \
	analyzer/summary.c analyzer/summary.h \
	analyzer/usage.c analyzer/usage.h \
	analyzer/window.c analyzer/window.h
libanalyzer_la_LIBADD = libsimulator.la

bin_PROGRAMS += poptrace

poptrace_SOURCES = \
	analyzer/commands/analyze.c \
	analyzer/commands/command.c analyzer/commands/command.h \
	analyzer/commands/console.c analyzer/commands/console.h \
	analyzer/commands/convert.c \
	analyzer/commands/info.c \
	analyzer/commands/main.c \
	analyzer/commands/options.c \
	analyzer/commands/record.c \
	analyzer/commands/recover.c \
	analyzer/commands/report.c
poptrace_LDADD = libanalyzer.la
