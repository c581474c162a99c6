dist_doc_DATA = README.md doc/architecture.md doc/compare.md doc/devices.md doc/files.md doc/findings.md \
	doc/formats.md \
	doc/functions.md doc/glossary.md doc/heatmap.svg doc/installing.md doc/json.md doc/large.md doc/launchers.md \
	doc/metrics.md doc/node.md doc/performance.md doc/safety.md \
	doc/recording.md doc/report.md doc/simulation.md doc/structure.md doc/threads.md doc/traces.md \
	doc/finding.png doc/timeline.md doc/timeline.svg doc/tutorial.md doc/waits.md

# The man pages are made of --help, so that the two cannot differ.
nodist_man1_MANS = man/poptrace.1 man/poptrace-analyze.1 man/poptrace-clusters.1 \
	man/poptrace-compare.1 man/poptrace-convert.1 man/poptrace-info.1 man/poptrace-profile.1 \
	man/poptrace-recover.1 man/poptrace-report.1 man/poptrace-simulate.1 man/poptrace-timeline.1 \
	man/poptrace-waits.1
if HAVE_TRACER
nodist_man1_MANS += man/poptrace-record.1
endif
CLEANFILES += $(nodist_man1_MANS)

$(nodist_man1_MANS): poptrace$(EXEEXT) $(recorder_PROGRAMS) build-aux/help-to-man
	$(AM_V_GEN)$(MKDIR_P) man && name=$$(basename $@ .1) && \
	    help=$$(./$$(echo $$name | tr - ' ') --help) && \
	    printf '%s\n' "$$help" | $(srcdir)/build-aux/help-to-man $$name $(VERSION) >$@
