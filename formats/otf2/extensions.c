#include "formats/otf2/extensions.h"

const struct extension_attribute_definition extension_attributes[ATTRIBUTE_COUNT] = {
    {EXTENSION_PREFIX "site", "Where the call was made", OTF2_TYPE_STRING},
    {EXTENSION_PREFIX "mode", "Send mode and other flags", OTF2_TYPE_UINT8},
    {EXTENSION_PREFIX "op", "Kind, mode and collective of an operation with no record",
     OTF2_TYPE_UINT32},
    {EXTENSION_PREFIX "comm", "Its communicator", OTF2_TYPE_COMM},
    {EXTENSION_PREFIX "peer", "Its peer in that communicator", OTF2_TYPE_INT32},
    {EXTENSION_PREFIX "sources", "Its in-neighbours", OTF2_TYPE_GROUP},
    {EXTENSION_PREFIX "bytes", "Its size or count", OTF2_TYPE_UINT64},
    {EXTENSION_PREFIX "detail", "Its tag, received bytes, gaps or calls", OTF2_TYPE_INT64},
    {EXTENSION_PREFIX_2 "file", "Its file", OTF2_TYPE_IO_HANDLE},
    {EXTENSION_PREFIX_2 "work", "1 for a copy, 2 for a memset", OTF2_TYPE_UINT8},
    {EXTENSION_PREFIX_2 "queued", "Nanoseconds from its launch to its start", OTF2_TYPE_INT64},
    {EXTENSION_PREFIX_2 "launcher", "The thread that launched it", OTF2_TYPE_UINT32},
    {EXTENSION_PREFIX_2 "delayed", "Nanoseconds by which it came before its timestamp",
     OTF2_TYPE_INT64},
};

const char *const extension_notes[NOTE_COUNT] = {
    EXTENSION_PREFIX "producer",   EXTENSION_PREFIX "command",       EXTENSION_PREFIX "no_counters",
    EXTENSION_PREFIX "no_replay",  EXTENSION_PREFIX "runtime",       EXTENSION_PREFIX_2 "sampling",
    EXTENSION_PREFIX_2 "label",    EXTENSION_PREFIX_2 "processor",   EXTENSION_PREFIX_2 "date",
    EXTENSION_PREFIX_2 "cpu_name", EXTENSION_PREFIX_2 "mpi_library",
};

const char *const extension_facts[FACT_COUNT] = {
    EXTENSION_PREFIX "cut",
    EXTENSION_PREFIX "charged_bytes",
    EXTENSION_PREFIX "whole_span_ns",
    EXTENSION_PREFIX "whole_useful_ns",
    EXTENSION_PREFIX "whole_io_ns",
    EXTENSION_PREFIX "whole_flush_ns",
    EXTENSION_PREFIX "whole_poll_gaps_ns",
    EXTENSION_PREFIX "last_call_ns",
    EXTENSION_PREFIX_2 "sample_interval_ns",
    EXTENSION_PREFIX_2 "short_burst_ns",
};

const char *const extension_texts[TEXT_COUNT] = {
    EXTENSION_PREFIX "node",
    EXTENSION_PREFIX "binding",
    EXTENSION_PREFIX "last_call",
};

const char *const extension_regions[STEP_KIND_COUNT] = {
    [STEP_IO] = EXTENSION_PREFIX "file I/O",
    [STEP_ABSENT] = EXTENSION_PREFIX "not created",
    [STEP_IDLE] = EXTENSION_PREFIX "not computing",
};
