libformats_la_SOURCES += \
	formats/journal/work_codec.h \
	formats/journal/work_reader.c formats/journal/work_reader.h

RECORDER_TESTS += tests/mpi/test_opencl.py tests/mpi/test_cuda.py tests/mpi/test_ranges.py
EXTRA_DIST += tests/support/device_events.py
