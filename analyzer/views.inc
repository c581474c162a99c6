libanalyzer_la_SOURCES += \
	analyzer/profile/kernels.c \
	analyzer/profile/launchers.c analyzer/profile/launchers.h \
	analyzer/report/sections/kernels.c \
	analyzer/timeline/paths.c \
	analyzer/timeline/stream_rows.c analyzer/timeline/stream_rows.h \
	analyzer/timeline/summing.c analyzer/timeline/summing.h

CLI_TESTS += tests/cli/test_kernels.py
MPI_TESTS += tests/mpi/test_kernels_together.py
