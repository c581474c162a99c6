libanalyzer_la_SOURCES += \
	analyzer/profile/launchers.c analyzer/profile/launchers.h \
	analyzer/timeline/paths.c \
	analyzer/timeline/stream_rows.c analyzer/timeline/stream_rows.h \
	analyzer/timeline/summing.c analyzer/timeline/summing.h
