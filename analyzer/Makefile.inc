noinst_LTLIBRARIES += libanalyzer.la

libanalyzer_la_SOURCES = \
	analyzer/accounts.c analyzer/accounts.h \
	analyzer/additive.c analyzer/additive.h \
	analyzer/beats.c analyzer/beats.h \
	analyzer/call_paths.c analyzer/call_paths.h \
	analyzer/compare/comparison.c analyzer/compare/comparison.h \
	analyzer/compare/footing.c analyzer/compare/footing.h \
	analyzer/compare/side.c analyzer/compare/side.h \
	analyzer/compare/thresholds.c analyzer/compare/thresholds.h \
	analyzer/counters.c analyzer/counters.h \
	analyzer/efficiency.c analyzer/efficiency.h \
	analyzer/expression.c analyzer/expression.h \
	analyzer/figures.c analyzer/figures.h \
	analyzer/findings/communication.c \
	analyzer/findings/diagnose.c \
	analyzer/findings/disturbances.c \
	analyzer/findings/evidence.c analyzer/findings/evidence.h \
	analyzer/findings/findings.c analyzer/findings/findings.h \
	analyzer/findings/imbalance.c \
	analyzer/findings/remedy.c analyzer/findings/remedy.h \
	analyzer/findings/threads.c \
	analyzer/findings/trends.c \
	analyzer/findings/trials.h \
	analyzer/formulas.c analyzer/formulas.h \
	analyzer/helper.c analyzer/helper.h \
	analyzer/histogram.c analyzer/histogram.h \
	analyzer/iterations.c analyzer/iterations.h \
	analyzer/pages/activities.h \
	analyzer/pages/comparison.c \
	analyzer/pages/findings.c \
	analyzer/pages/iterations.c \
	analyzer/pages/node.c \
	analyzer/pages/pages.h \
	analyzer/pages/phase_pictures.c \
	analyzer/pages/phases.c \
	analyzer/pages/profile.c \
	analyzer/pages/report.c \
	analyzer/pages/scaling.c \
	analyzer/pages/simulation.c \
	analyzer/pages/timeline.c \
	analyzer/pages/verdict.c \
	analyzer/pages/waits.c \
	analyzer/pages/zoomable.c \
	analyzer/per_iteration.c analyzer/per_iteration.h \
	analyzer/phases/cells.c analyzer/phases/cells.h \
	analyzer/phases/density.c analyzer/phases/density.h \
	analyzer/phases/features.c analyzer/phases/features.h \
	analyzer/phases/phases.c analyzer/phases/phases.h \
	analyzer/phases/refine.c analyzer/phases/refine.h \
	analyzer/phases/tally.c analyzer/phases/tally.h \
	analyzer/phases/tracking.c analyzer/phases/tracking.h \
	analyzer/profile.c analyzer/profile.h \
	analyzer/projection.c analyzer/projection.h \
	analyzer/render/chart.c analyzer/render/chart.h \
	analyzer/render/escape.c analyzer/render/escape.h \
	analyzer/render/explanations.c analyzer/render/explanations.h \
	analyzer/render/gallery.c analyzer/render/gallery.h \
	analyzer/render/gnuplot.c analyzer/render/gnuplot.h \
	analyzer/render/heatmap.c analyzer/render/heatmap.h \
	analyzer/render/html.c analyzer/render/html.h \
	analyzer/render/html_pictures.c analyzer/render/html_pictures.h \
	analyzer/render/json.c analyzer/render/json.h \
	analyzer/render/page.c analyzer/render/page.h \
	analyzer/render/page_text.c analyzer/render/page_text.h \
	analyzer/render/sheet.c analyzer/render/sheet.h \
	analyzer/render/summary_text.c analyzer/render/summary_text.h \
	analyzer/render/table.c analyzer/render/table.h \
	analyzer/render/table_text.c analyzer/render/table_text.h \
	analyzer/render/value.c analyzer/render/value.h \
	analyzer/scaling.c analyzer/scaling.h \
	analyzer/sensors.c analyzer/sensors.h \
	analyzer/simulation.c analyzer/simulation.h \
	analyzer/study.c analyzer/study.h \
	analyzer/summary.c analyzer/summary.h \
	analyzer/teams.c analyzer/teams.h \
	analyzer/timeline.c analyzer/timeline.h \
	analyzer/titles.c analyzer/titles.h \
	analyzer/usage.c analyzer/usage.h \
	analyzer/waits.c analyzer/waits.h \
	analyzer/window.c analyzer/window.h
libanalyzer_la_LIBADD = libsimulator.la

REPORT_FILES = $(srcdir)/analyzer/render/report.css $(srcdir)/analyzer/render/report.js
EXTRA_DIST += analyzer/render/report.css analyzer/render/report.js
nodist_libanalyzer_la_SOURCES = report_files.c
CLEANFILES += report_files.c
report_files.c: $(REPORT_FILES)
	$(AM_V_GEN)$(srcdir)/build-aux/embed $(REPORT_FILES) >$@.part && mv $@.part $@

bin_PROGRAMS += poptrace

poptrace_SOURCES = $(OUT_OF_MEMORY) \
	analyzer/commands/analyze.c \
	analyzer/commands/clusters.c \
	analyzer/commands/command.c analyzer/commands/command.h \
	analyzer/commands/companions.c \
	analyzer/commands/compare.c \
	analyzer/commands/console.c analyzer/commands/console.h \
	analyzer/commands/convert.c \
	analyzer/commands/info.c \
	analyzer/commands/main.c \
	analyzer/commands/muster.c analyzer/commands/muster.h \
	analyzer/commands/options.c analyzer/commands/options.h \
	analyzer/commands/output.c analyzer/commands/output.h \
	analyzer/commands/present.c analyzer/commands/present.h \
	analyzer/commands/profile.c \
	analyzer/commands/recover.c \
	analyzer/commands/report.c \
	analyzer/commands/simulate.c \
	analyzer/commands/waits.c
poptrace_LDADD = libanalyzer.la
