# libjournal is the part that the preloaded library carries too: it needs only libcommon.
noinst_LTLIBRARIES += libjournal.la libformats.la

libjournal_la_SOURCES = \
	formats/journal/folder.c formats/journal/folder.h \
	formats/journal/format.h \
	formats/journal/frame_codec.c formats/journal/frame_codec.h \
	formats/journal/saving.c \
	formats/journal/stream.c formats/journal/stream.h \
	formats/journal/sums.c formats/journal/sums.h \
	formats/journal/writer.c formats/journal/writer.h formats/journal/writer_internal.h \
	formats/model/skips.c formats/model/skips.h
libjournal_la_LIBADD = libcommon.la

libformats_la_SOURCES = \
	formats/finishing/encode.c formats/finishing/encode.h \
	formats/finishing/finish.c formats/finishing/finish.h \
	formats/finishing/source_lines.c formats/finishing/source_lines.h \
	formats/folded/write.c formats/folded/write.h \
	formats/journal/debug_info.c formats/journal/debug_info.h \
	formats/journal/decoding.c formats/journal/decoding.h \
	formats/journal/lines_file.c formats/journal/lines_file.h \
	formats/journal/load.c formats/journal/load.h \
	formats/journal/merge.c formats/journal/merge.h \
	formats/journal/reader.c formats/journal/reader.h \
	formats/journal/scan.c formats/journal/scan.h \
	formats/journal/sites.c formats/journal/sites.h \
	formats/journal/stack_samples.c formats/journal/stack_samples.h \
	formats/journal/summary.c formats/journal/summary.h \
	formats/journal/symbols.c formats/journal/symbols.h \
	formats/journal/walk.c formats/journal/walk.h \
	formats/journal/work_codec.h \
	formats/journal/work_reader.c formats/journal/work_reader.h \
	formats/model/attribution.c formats/model/attribution.h \
	formats/model/block.c formats/model/block.h \
	formats/model/builder.c formats/model/builder.h \
	formats/model/call_tree.c formats/model/call_tree.h \
	formats/model/comms.c formats/model/comms.h \
	formats/model/counter_names.h formats/model/turn_names.h \
	formats/model/cursor.c formats/model/cursor.h \
	formats/model/cut.c formats/model/cut.h \
	formats/model/definitions_codec.c formats/model/definitions_codec.h \
	formats/model/device_calls.c formats/model/device_tracks.c \
	formats/model/device_work.c formats/model/device_work.h \
	formats/model/devices.c formats/model/devices.h \
	formats/model/diagnostics.c formats/model/diagnostics.h \
	formats/model/encoder.c formats/model/encoder.h \
	formats/model/executor.c formats/model/executor.h \
	formats/model/walk.c formats/model/walk.h \
	formats/model/external_sort.c formats/model/external_sort.h \
	formats/model/function_tree.c formats/model/function_tree.h \
	formats/model/id_maps.h \
	formats/model/interval_log.c formats/model/interval_log.h \
	formats/model/launches.c \
	formats/model/loading.c formats/model/loading.h \
	formats/model/memory_budget.c formats/model/memory_budget.h \
	formats/model/derived.h formats/model/message.h \
	formats/model/number.h \
	formats/model/partition.c formats/model/partition.h \
	formats/model/polls.h \
	formats/model/requests.c formats/model/requests.h \
	formats/model/routine.c formats/model/routine.h \
	formats/model/own_code.c formats/model/own_code.h \
	formats/model/short_bursts.h \
	formats/model/site_text.c formats/model/site_text.h \
	formats/model/step.h \
	formats/model/store.c formats/model/store.h \
	formats/model/totals.h \
	formats/model/trace.c formats/model/trace.h \
	formats/model/track.c formats/model/track.h \
	formats/nsight/nsight.h \
	formats/open.c formats/open.h \
	formats/otf2/archive.c formats/otf2/archive.h \
	formats/otf2/decoder.c formats/otf2/decoder.h \
	formats/otf2/decoder_internal.h \
	formats/otf2/decoder_ops.c \
	formats/otf2/definition_writer.c formats/otf2/definition_writer.h \
	formats/otf2/definitions.c formats/otf2/definitions.h \
	formats/otf2/devices.c formats/otf2/devices.h \
	formats/otf2/errors.c formats/otf2/errors.h \
	formats/otf2/event_writer.c formats/otf2/event_writer.h \
	formats/otf2/extensions.c formats/otf2/extensions.h \
	formats/otf2/local_definitions.c formats/otf2/local_definitions.h \
	formats/otf2/mapping_writer.c formats/otf2/mapping_writer.h \
	formats/otf2/parts.c formats/otf2/parts.h \
	formats/otf2/paths.c formats/otf2/paths.h \
	formats/otf2/raw_definitions.c formats/otf2/raw_definitions.h \
	formats/otf2/read.c formats/otf2/otf2.h \
	formats/otf2/sites.c \
	formats/otf2/stream_writer.c formats/otf2/stream_writer.h \
	formats/otf2/track_text.c formats/otf2/track_text.h \
	formats/otf2/truncation.c formats/otf2/truncation.h \
	formats/otf2/write.c \
	formats/pack/format.h \
	formats/pack/read.c \
	formats/pack/write.c \
	formats/paraver/decoder.c formats/paraver/decoder.h \
	formats/paraver/decoder_extensions.c \
	formats/paraver/device_events.c formats/paraver/device_events.h \
	formats/paraver/event_ids.c formats/paraver/event_ids.h \
	formats/paraver/header.c formats/paraver/header.h \
	formats/paraver/labels.c formats/paraver/labels.h \
	formats/paraver/lines.c formats/paraver/lines.h \
	formats/paraver/pcf_and_row.c formats/paraver/pcf_and_row.h \
	formats/paraver/read.c formats/paraver/paraver.h \
	formats/paraver/scan.c formats/paraver/scan.h \
	formats/paraver/stream_lines.c formats/paraver/stream_lines.h \
	formats/paraver/streams.c formats/paraver/streams.h \
	formats/paraver/vocabulary.c formats/paraver/vocabulary.h \
	formats/paraver/work_record.h \
	formats/paraver/write.c \
	formats/perfetto/write.c formats/perfetto/write.h \
	formats/table.c formats/table.h
libformats_la_LIBADD = libjournal.la libprocesses.la $(OTF2_LIBS) $(ZLIB_LIBS) $(JANSSON_LIBS) $(LIBDW_LIBS) $(SQLITE_LIBS)

if HAVE_SQLITE
libformats_la_SOURCES += \
	formats/nsight/communicators.c \
	formats/nsight/database.c formats/nsight/database.h \
	formats/nsight/device_rows.c \
	formats/nsight/host_rows.c \
	formats/nsight/ranks.c \
	formats/nsight/read.c \
	formats/nsight/run.h \
	formats/nsight/samples.c \
	formats/nsight/session.c \
	formats/nsight/survey.c \
	formats/nsight/tables.c \
	formats/nsight/threads.c
else
libformats_la_SOURCES += formats/nsight/without_sqlite.c
endif
