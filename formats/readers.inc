libformats_la_SOURCES += formats/nsight/nsight.h
if HAVE_SQLITE
libformats_la_SOURCES += \
	formats/nsight/communicators.c \
	formats/nsight/database.c formats/nsight/database.h \
	formats/nsight/device_rows.c \
	formats/nsight/host_rows.c \
	formats/nsight/ranks.c \
	formats/nsight/read.c \
	formats/nsight/run.h \
	formats/nsight/session.c \
	formats/nsight/survey.c \
	formats/nsight/tables.c \
	formats/nsight/threads.c
else
libformats_la_SOURCES += formats/nsight/without_sqlite.c
endif
CLI_TESTS += tests/cli/test_nsight.py
EXTRA_DIST += tests/support/nsight.py
EXTRA_DIST += tests/support/listing.py
check_PROGRAMS += tests/listing
tests_listing_SOURCES = tests/support/listing.c
tests_listing_LDADD = libformats.la
libformats_la_SOURCES += \
	formats/paraver/device_events.c formats/paraver/device_events.h \
	formats/paraver/stream_lines.c formats/paraver/stream_lines.h \
	formats/paraver/streams.c formats/paraver/streams.h \
	formats/paraver/work_record.h
CLI_TESTS += tests/cli/test_paraver_devices.py
