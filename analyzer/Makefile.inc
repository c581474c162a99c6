noinst_LTLIBRARIES += libanalyzer.la

libanalyzer_la_SOURCES = \
	analyzer/compare/comparison.c analyzer/compare/comparison.h \
	analyzer/compare/normalization.c analyzer/compare/normalization.h \
	analyzer/compare/result_set.c analyzer/compare/result_set.h \
	analyzer/compare/thresholds.c analyzer/compare/thresholds.h \
	analyzer/findings/candidates.h \
	analyzer/findings/communication.c \
	analyzer/findings/diagnose.c \
	analyzer/findings/disturbances.c \
	analyzer/findings/evidence.c analyzer/findings/evidence.h \
	analyzer/findings/findings.c analyzer/findings/findings.h \
	analyzer/findings/imbalance.c \
	analyzer/findings/scenario.c analyzer/findings/scenario.h \
	analyzer/findings/threads.c \
	analyzer/findings/trends.c \
	analyzer/metrics/additive.c analyzer/metrics/additive.h \
	analyzer/metrics/counters.c analyzer/metrics/counters.h \
	analyzer/metrics/efficiency.c analyzer/metrics/efficiency.h \
	analyzer/metrics/expression.c analyzer/metrics/expression.h \
	analyzer/metrics/formulas.c analyzer/metrics/formulas.h \
	analyzer/metrics/per_iteration.c analyzer/metrics/per_iteration.h \
	analyzer/metrics/projection.c analyzer/metrics/projection.h \
	analyzer/metrics/scaling.c analyzer/metrics/scaling.h \
	analyzer/metrics/sensors.c analyzer/metrics/sensors.h \
	analyzer/metrics/teams.c analyzer/metrics/teams.h \
	analyzer/metrics/useful_time.c analyzer/metrics/useful_time.h \
	analyzer/phases/cells.c analyzer/phases/cells.h \
	analyzer/phases/density.c analyzer/phases/density.h \
	analyzer/phases/features.c analyzer/phases/features.h \
	analyzer/phases/histogram.c analyzer/phases/histogram.h \
	analyzer/phases/phases.c analyzer/phases/phases.h \
	analyzer/phases/refine.c analyzer/phases/refine.h \
	analyzer/phases/tally.c analyzer/phases/tally.h \
	analyzer/phases/tracking.c analyzer/phases/tracking.h \
	analyzer/profile/call_paths.c analyzer/profile/call_paths.h \
	analyzer/profile/profile.c analyzer/profile/profile.h \
	analyzer/profile/summary.c analyzer/profile/summary.h \
	analyzer/profile/timeline.c analyzer/profile/timeline.h \
	analyzer/profile/waits.c analyzer/profile/waits.h \
	analyzer/report/sections/activities.h \
	analyzer/report/sections/comparison.c \
	analyzer/report/sections/findings.c \
	analyzer/report/sections/iterations.c \
	analyzer/report/sections/node.c \
	analyzer/report/sections/pages.h \
	analyzer/report/sections/phase_pictures.c \
	analyzer/report/sections/phases.c \
	analyzer/report/sections/profile.c \
	analyzer/report/sections/report.c \
	analyzer/report/sections/scaling.c \
	analyzer/report/sections/simulation.c \
	analyzer/report/sections/timeline.c \
	analyzer/report/sections/verdict.c \
	analyzer/report/sections/waits.c \
	analyzer/report/sections/zoomable.c \
	analyzer/report/writers/chart.c analyzer/report/writers/chart.h \
	analyzer/report/writers/escape.c analyzer/report/writers/escape.h \
	analyzer/report/writers/explanations.c analyzer/report/writers/explanations.h \
	analyzer/report/writers/gnuplot.c analyzer/report/writers/gnuplot.h \
	analyzer/report/writers/heatmap.c analyzer/report/writers/heatmap.h \
	analyzer/report/writers/html.c analyzer/report/writers/html.h \
	analyzer/report/writers/html_pictures.c analyzer/report/writers/html_pictures.h \
	analyzer/report/writers/json.c analyzer/report/writers/json.h \
	analyzer/report/writers/page.c analyzer/report/writers/page.h \
	analyzer/report/writers/page_text.c analyzer/report/writers/page_text.h \
	analyzer/report/writers/plot_files.c analyzer/report/writers/plot_files.h \
	analyzer/report/writers/summary_text.c analyzer/report/writers/summary_text.h \
	analyzer/report/writers/table.c analyzer/report/writers/table.h \
	analyzer/report/writers/table_text.c analyzer/report/writers/table_text.h \
	analyzer/report/writers/table_view.c analyzer/report/writers/table_view.h \
	analyzer/report/writers/value.c analyzer/report/writers/value.h \
	analyzer/results/metrics.c analyzer/results/metrics.h \
	analyzer/results/time_by_key.c analyzer/results/time_by_key.h \
	analyzer/results/titles.c analyzer/results/titles.h \
	analyzer/study/simulation.c analyzer/study/simulation.h \
	analyzer/study/study.c analyzer/study/study.h \
	analyzer/window/iterations.c analyzer/window/iterations.h \
	analyzer/window/period.c analyzer/window/period.h \
	analyzer/window/window.c analyzer/window/window.h
libanalyzer_la_LIBADD = libsimulator.la

REPORT_FILES = $(srcdir)/analyzer/report/writers/report.css $(srcdir)/analyzer/report/writers/report.js
EXTRA_DIST += analyzer/report/writers/report.css analyzer/report/writers/report.js
nodist_libanalyzer_la_SOURCES = report_files.c
CLEANFILES += report_files.c
report_files.c: $(REPORT_FILES)
	$(AM_V_GEN)$(srcdir)/build-aux/embed $(REPORT_FILES) >$@.part && mv $@.part $@

bin_PROGRAMS += poptrace

poptrace_SOURCES = $(OUT_OF_MEMORY) \
	analyzer/commands/analyze.c \
	analyzer/commands/clusters.c \
	analyzer/commands/command.c analyzer/commands/command.h \
	analyzer/commands/compare.c \
	analyzer/commands/console.c analyzer/commands/console.h \
	analyzer/commands/convert.c \
	analyzer/commands/info.c \
	analyzer/commands/main.c \
	analyzer/commands/options.c analyzer/commands/options.h \
	analyzer/commands/output.c analyzer/commands/output.h \
	analyzer/commands/present.c analyzer/commands/present.h \
	analyzer/commands/private_files.c \
	analyzer/commands/profile.c \
	analyzer/commands/recover.c \
	analyzer/commands/report.c \
	analyzer/commands/simulate.c \
	analyzer/commands/startup.c analyzer/commands/startup.h \
	analyzer/commands/waits.c
poptrace_LDADD = libanalyzer.la
