noinst_LTLIBRARIES += libanalyzer.la

libanalyzer_la_SOURCES = \
	analyzer/compare/comparison.c analyzer/compare/comparison.h \
	analyzer/compare/normalization.c \
	analyzer/compare/result_set.c analyzer/compare/result_set.h \
	analyzer/compare/thresholds.c \
	analyzer/export/event_tables.c analyzer/export/event_tables.h \
	analyzer/export/phase_bursts.c analyzer/export/phase_bursts.h \
	analyzer/findings/candidates.h \
	analyzer/findings/chain_work.c analyzer/findings/chain_work.h \
	analyzer/findings/code_profile.c analyzer/findings/code_profile.h \
	analyzer/findings/communication.c \
	analyzer/findings/culprits.c analyzer/findings/culprits.h \
	analyzer/findings/device_evidence.c analyzer/findings/device_evidence.h \
	analyzer/findings/device_scenario.c analyzer/findings/device_scenario.h \
	analyzer/findings/devices.c analyzer/findings/devices.h \
	analyzer/findings/empty_queue.h analyzer/findings/idle_device.c \
	analyzer/findings/evidence.c analyzer/findings/evidence.h \
	analyzer/findings/exhibits.c analyzer/findings/exhibits.h \
	analyzer/findings/findings.c analyzer/findings/findings.h \
	analyzer/findings/imbalance.c analyzer/findings/imbalance.h \
	analyzer/findings/imbalance_text.c \
	analyzer/findings/leads.h \
	analyzer/findings/measurement.c \
	analyzer/findings/scenario.c analyzer/findings/scenario.h \
	analyzer/findings/serialization.c \
	analyzer/findings/slow_cores.c analyzer/findings/slow_cores.h \
	analyzer/findings/threads.c \
	analyzer/findings/trends.c \
	analyzer/findings/uneven_devices.c \
	analyzer/metrics/background.c analyzer/metrics/background.h \
	analyzer/metrics/counters.c \
	analyzer/metrics/device_balance.c analyzer/metrics/device_balance.h \
	analyzer/metrics/devices.c analyzer/metrics/devices.h \
	analyzer/metrics/efficiency.c analyzer/metrics/efficiency.h \
	analyzer/metrics/event_totals.c analyzer/metrics/event_totals.h \
	analyzer/metrics/expression.c analyzer/metrics/expression.h \
	analyzer/metrics/factors.c analyzer/metrics/factors.h \
	analyzer/metrics/formula_gaps.c analyzer/metrics/formula_gaps.h \
	analyzer/metrics/formulas.c \
	analyzer/metrics/from_totals.c analyzer/metrics/from_totals.h \
	analyzer/metrics/node.h \
	analyzer/metrics/per_iteration.c \
	analyzer/metrics/projection.c \
	analyzer/metrics/scaling.c analyzer/metrics/scaling.h \
	analyzer/metrics/sensors.c \
	analyzer/metrics/teams.c analyzer/metrics/teams.h \
	analyzer/metrics/useful_time.c analyzer/metrics/useful_time.h \
	analyzer/phases/balancing.h \
	analyzer/phases/blame.c analyzer/phases/blame.h \
	analyzer/phases/cells.c analyzer/phases/cells.h \
	analyzer/phases/code.c analyzer/phases/code.h \
	analyzer/phases/density.c analyzer/phases/density.h \
	analyzer/phases/features.c analyzer/phases/features.h \
	analyzer/phases/histogram.c \
	analyzer/phases/instances.c analyzer/phases/instances.h \
	analyzer/phases/joining.c \
	analyzer/phases/marks.c analyzer/phases/marks.h \
	analyzer/phases/naming.c analyzer/phases/naming.h \
	analyzer/phases/open_regions.h \
	analyzer/phases/phases.c analyzer/phases/phases.h \
	analyzer/phases/refine.c analyzer/phases/refine.h \
	analyzer/phases/tally.c analyzer/phases/tally.h \
	analyzer/phases/tracking.c \
	analyzer/profile/call_paths.c analyzer/profile/call_paths.h \
	analyzer/profile/call_sites.c analyzer/profile/call_sites.h \
	analyzer/profile/collective_times.c \
	analyzer/profile/files.c analyzer/profile/files.h \
	analyzer/profile/functions.c analyzer/profile/functions.h \
	analyzer/profile/kernels.c \
	analyzer/profile/launchers.c analyzer/profile/launchers.h \
	analyzer/profile/profile.c analyzer/profile/profile.h \
	analyzer/profile/rank_sums.c analyzer/profile/rank_sums.h \
	analyzer/profile/summary.c \
	analyzer/profile/tree_rows.c analyzer/profile/tree_rows.h \
	analyzer/profile/waits.c \
	analyzer/report/chart.c analyzer/report/chart.h \
	analyzer/report/escape.c analyzer/report/escape.h \
	analyzer/report/json_text.c analyzer/report/json_text.h \
	analyzer/report/page.c analyzer/report/page.h \
	analyzer/report/sections/analyst_notes.c \
	analyzer/report/sections/assessment.h \
	analyzer/report/sections/background.c \
	analyzer/report/sections/comparison.c \
	analyzer/report/sections/exhibits.c \
	analyzer/report/sections/findings.c \
	analyzer/report/sections/flame.c \
	analyzer/report/sections/focus.c \
	analyzer/report/sections/functions.c \
	analyzer/report/sections/iterations.c \
	analyzer/report/sections/kernels.c \
	analyzer/report/sections/low_factors.c \
	analyzer/report/sections/matrix.c \
	analyzer/report/sections/node.c \
	analyzer/report/sections/phase_pictures.c \
	analyzer/report/sections/phases.c \
	analyzer/report/sections/pop_table.c \
	analyzer/report/sections/profile.c \
	analyzer/report/sections/rank_map.c \
	analyzer/report/sections/report.c \
	analyzer/report/sections/runs.c \
	analyzer/report/sections/scaling.c \
	analyzer/report/sections/scopes.c \
	analyzer/report/sections/sections.h \
	analyzer/report/sections/simulation.c \
	analyzer/report/sections/summary.c \
	analyzer/report/sections/terms.c \
	analyzer/report/sections/timeline.c analyzer/report/sections/timeline.h \
	analyzer/report/sections/timeline_data.c \
	analyzer/report/sections/timeline_figure.c \
	analyzer/report/sections/timeline_legend.c \
	analyzer/report/sections/verdict.c \
	analyzer/report/sections/waits.c \
	analyzer/report/sections/widgets.h \
	analyzer/report/text_buffer.h \
	analyzer/report/value.c analyzer/report/value.h \
	analyzer/report/writers/csv.c \
	analyzer/report/writers/gnuplot.c analyzer/report/writers/gnuplot.h \
	analyzer/report/writers/heatmap.c \
	analyzer/report/writers/html.c \
	analyzer/report/writers/html_pictures.c analyzer/report/writers/html_pictures.h \
	analyzer/report/writers/html_tables.c analyzer/report/writers/html_tables.h \
	analyzer/report/writers/html_text.c analyzer/report/writers/html_text.h \
	analyzer/report/writers/json.c \
	analyzer/report/writers/markdown_report.c \
	analyzer/report/writers/markup.c \
	analyzer/report/writers/plot_files.c analyzer/report/writers/plot_files.h \
	analyzer/report/writers/table_view.c analyzer/report/writers/table_view.h \
	analyzer/report/writers/text.c \
	analyzer/report/writers/writers.c analyzer/report/writers/writers.h \
	analyzer/results/code_tree.h \
	analyzer/results/comparison.h \
	analyzer/results/findings.h \
	analyzer/results/metrics.c analyzer/results/metrics.h \
	analyzer/results/node.h \
	analyzer/results/phases.h \
	analyzer/results/profile.h \
	analyzer/results/run.c analyzer/results/run.h \
	analyzer/results/simulation.h \
	analyzer/results/summary.h \
	analyzer/results/time_by_key.c analyzer/results/time_by_key.h \
	analyzer/results/timeline.c analyzer/results/timeline.h \
	analyzer/results/waits.h \
	analyzer/study/analyses.c analyzer/study/analyses.h \
	analyzer/study/scopes.c \
	analyzer/study/shares.c analyzer/study/shares.h \
	analyzer/study/simulation.c analyzer/study/simulation.h \
	analyzer/study/study.c analyzer/study/study.h \
	analyzer/study/titles.c \
	analyzer/timeline/activities.c analyzer/timeline/activities.h \
	analyzer/timeline/devices.c \
	analyzer/timeline/events.c \
	analyzer/timeline/instances.c analyzer/timeline/instances.h \
	analyzer/timeline/links.c \
	analyzer/timeline/making.h \
	analyzer/timeline/paths.c \
	analyzer/timeline/spans.c \
	analyzer/timeline/stream_rows.c analyzer/timeline/stream_rows.h \
	analyzer/timeline/summing.c analyzer/timeline/summing.h \
	analyzer/timeline/sums.c \
	analyzer/timeline/timeline.c analyzer/timeline/timeline.h \
	analyzer/window/iterations.c analyzer/window/iterations.h \
	analyzer/window/kernel_loop.c analyzer/window/kernel_loop.h \
	analyzer/window/nest.c analyzer/window/nest.h \
	analyzer/window/period.c analyzer/window/period.h \
	analyzer/window/window.c analyzer/window/window.h
libanalyzer_la_LIBADD = libsimulator.la

# The scripts become one, in this order.
REPORT_JS = $(srcdir)/analyzer/report/browser/common.js \
	$(srcdir)/analyzer/report/browser/timeline_data.js $(srcdir)/analyzer/report/browser/timeline_paint.js \
	$(srcdir)/analyzer/report/browser/timeline_words.js $(srcdir)/analyzer/report/browser/timeline.js \
	$(srcdir)/analyzer/report/browser/timeline_input.js $(srcdir)/analyzer/report/browser/grid.js \
	$(srcdir)/analyzer/report/browser/flame.js $(srcdir)/analyzer/report/browser/tables.js \
	$(srcdir)/analyzer/report/browser/report.js
REPORT_CSS = $(srcdir)/analyzer/report/browser/report.css
EXTRA_DIST += analyzer/findings/kinds.def analyzer/results/metrics.def analyzer/report/browser
nodist_libanalyzer_la_SOURCES = report_files.c
CLEANFILES += report_files.c
report_files.c: $(REPORT_CSS) $(REPORT_JS)
	$(AM_V_GEN){ $(srcdir)/build-aux/embed report_css $(REPORT_CSS) && \
	    $(srcdir)/build-aux/embed report_js $(REPORT_JS); } >$@.part && mv $@.part $@

bin_PROGRAMS += poptrace

poptrace_SOURCES = $(OUT_OF_MEMORY) \
	analyzer/commands/analyze.c \
	analyzer/commands/clusters.c \
	analyzer/commands/command.c analyzer/commands/command.h \
	analyzer/commands/compare.c \
	analyzer/commands/console.c analyzer/commands/console.h \
	analyzer/commands/convert.c \
	analyzer/commands/info.c \
	analyzer/commands/installed_files.c \
	analyzer/commands/main.c \
	analyzer/commands/notes_file.c analyzer/commands/notes_file.h \
	analyzer/commands/options.c analyzer/commands/options.h \
	analyzer/commands/output.c analyzer/commands/output.h \
	analyzer/commands/present.c analyzer/commands/present.h \
	analyzer/commands/profile.c \
	analyzer/commands/recover.c \
	analyzer/commands/report.c \
	analyzer/commands/simulate.c \
	analyzer/commands/startup.c analyzer/commands/startup.h \
	analyzer/commands/timeline.c \
	analyzer/commands/waits.c
poptrace_LDADD = libanalyzer.la
