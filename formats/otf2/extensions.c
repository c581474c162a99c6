#include "formats/otf2/extensions.h"

const struct dialect_attribute_definition dialect_attributes[ATTRIBUTE_COUNT] = {
    {DIALECT_PREFIX "site", "Where the call was made", OTF2_TYPE_STRING},
    {DIALECT_PREFIX "mode", "Send mode and other flags", OTF2_TYPE_UINT8},
    {DIALECT_PREFIX "op", "Kind, mode and collective of an operation with no record",
     OTF2_TYPE_UINT32},
    {DIALECT_PREFIX "comm", "Its communicator", OTF2_TYPE_COMM},
    {DIALECT_PREFIX "peer", "Its peer in that communicator", OTF2_TYPE_INT32},
    {DIALECT_PREFIX "sources", "Its in-neighbours", OTF2_TYPE_GROUP},
    {DIALECT_PREFIX "bytes", "Its size or count", OTF2_TYPE_UINT64},
    {DIALECT_PREFIX "detail", "Its tag, received bytes or gaps", OTF2_TYPE_INT64},
};

const char *const dialect_notes[NOTE_COUNT] = {
    DIALECT_PREFIX "producer",  DIALECT_PREFIX "command", DIALECT_PREFIX "no_counters",
    DIALECT_PREFIX "no_replay", DIALECT_PREFIX "runtime",
};

const char *const dialect_facts[FACT_COUNT] = {
    DIALECT_PREFIX "cut",
    DIALECT_PREFIX "charged_bytes",
    DIALECT_PREFIX "whole_span_ns",
    DIALECT_PREFIX "whole_useful_ns",
    DIALECT_PREFIX "whole_io_ns",
    DIALECT_PREFIX "whole_flush_ns",
    DIALECT_PREFIX "whole_poll_gaps_ns",
    DIALECT_PREFIX "last_call_ns",
};

const char *const dialect_texts[TEXT_COUNT] = {
    DIALECT_PREFIX "node",
    DIALECT_PREFIX "binding",
    DIALECT_PREFIX "last_call",
};

const char *const dialect_regions[STEP_KIND_COUNT] = {
    [STEP_IO] = DIALECT_PREFIX "file I/O",
    [STEP_ABSENT] = DIALECT_PREFIX "not created",
    [STEP_IDLE] = DIALECT_PREFIX "not computing",
};
