#include "formats/otf2/dialect.h"

#include "formats/base/text.h"

#include <stdio.h>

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

static _Thread_local struct error complaint;
static _Thread_local bool has_complaint;

static OTF2_ErrorCode keep_complaint(void *context, const char *file, uint64_t line,
                                     const char *function, OTF2_ErrorCode code, const char *format,
                                     va_list arguments)
{
    (void)context, (void)file, (void)line, (void)function, (void)format, (void)arguments;
    if (!has_complaint && code > OTF2_SUCCESS) {
        error_set(&complaint, "%s", OTF2_Error_GetDescription(code));
        has_complaint = true;
    }
    return code;
}

static void register_callback(void)
{
    OTF2_Error_RegisterCallback(keep_complaint, NULL);
}

void otf2_hush(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_callback);
    has_complaint = false;
}

const char *otf2_complaint(void)
{
    bool had = has_complaint;
    has_complaint = false;
    return had ? complaint.text : "libotf2 gives no reason";
}
