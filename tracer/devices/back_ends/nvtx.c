/* An injection for NVTX, which turns its ranges into named regions. Those of a domain are called
 * "domain:name". Each library that includes NVTX's headers has a table of its own to fill. */
#include "common/text.h"
#include "tracer/devices/back_ends/ranges.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <wchar.h>

enum { NAME_BYTES = 512, MOST_STARTED = 32 };

/* The handle of a domain or of a registered string is a copy of its text, in this table. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct names texts;

/* The ranges that the thread has started, which end by their id. */
static _Thread_local struct started {
    nvtxRangeId_t id; /* 0 in a vacant entry */
    uint32_t region;
} started[MOST_STARTED];

static void *handle_of(const char *text)
{
    pthread_mutex_lock(&lock);
    uint32_t id = names_add(&texts, text ? text : "");
    const char *copy = id == NO_ID ? NULL : names_text(&texts, id);
    pthread_mutex_unlock(&lock);
    return (void *)copy;
}

/* To UTF-8, whatever the application's locale. */
static const char *narrow(const wchar_t *wide, char text[NAME_BYTES])
{
    static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
    size_t length = 0;
    for (; wide && *wide && length + sizeof leads < NAME_BYTES; wide++) {
        uint32_t code = (uint32_t)*wide & 0x1FFFFF;
        unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
        text[length++] = (char)(leads[more] | code >> 6 * more);
        while (more-- > 0)
            text[length++] = (char)(0x80 | (code >> 6 * more & 0x3F));
    }
    text[length] = '\0';
    return text;
}

static const char *name_of(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event,
                           char name[NAME_BYTES])
{
    char narrowed[NAME_BYTES];
    int32_t type = event ? event->messageType : NVTX_MESSAGE_UNKNOWN;
    const char *message =
        type == NVTX_MESSAGE_TYPE_ASCII        ? event->message.ascii
        : type == NVTX_MESSAGE_TYPE_UNICODE    ? narrow(event->message.unicode, narrowed)
        : type == NVTX_MESSAGE_TYPE_REGISTERED ? (const char *)event->message.registered
                                               : NULL;
    if (!message)
        return NULL;
    text_print(name, NAME_BYTES, "%s%s%s", domain ? (const char *)domain : "", domain ? ":" : "",
               message);
    return name;
}

static int push_ascii(const char *message)
{
    return ranges_push(NULL, message);
}

static int push_wide(const wchar_t *message)
{
    char name[NAME_BYTES];
    return ranges_push(NULL, narrow(message, name));
}

static int push_in_domain(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    char name[NAME_BYTES];
    return ranges_push(domain, name_of(domain, event, name));
}

static int push_event(const nvtxEventAttributes_t *event)
{
    return push_in_domain(NULL, event);
}

static int pop_in_domain(nvtxDomainHandle_t domain)
{
    return ranges_pop(domain);
}

static int pop(void)
{
    return ranges_pop(NULL);
}

static struct started *find_started(nvtxRangeId_t id)
{
    for (size_t i = 0; i < MOST_STARTED; i++)
        if (started[i].id == id)
            return &started[i];
    return NULL;
}

static nvtxRangeId_t start_ascii(const char *message)
{
    static nvtxRangeId_t last_id;
    nvtxRangeId_t id = __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
    struct started *vacant = find_started(0);
    if (vacant)
        *vacant = (struct started){id, host->begin_region(message)};
    return id;
}

static nvtxRangeId_t start_wide(const wchar_t *message)
{
    char name[NAME_BYTES];
    return start_ascii(narrow(message, name));
}

static nvtxRangeId_t start_in_domain(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    char name[NAME_BYTES];
    return start_ascii(name_of(domain, event, name));
}

static nvtxRangeId_t start_event(const nvtxEventAttributes_t *event)
{
    return start_in_domain(NULL, event);
}

/* A region belongs to its thread, so an end on another thread has no effect. */
static void end(nvtxRangeId_t id)
{
    struct started *range = find_started(id);
    if (!range)
        return;
    host->end_region(range->region);
    *range = (struct started){0};
}

static void end_in_domain(nvtxDomainHandle_t domain UNUSED, nvtxRangeId_t id)
{
    end(id);
}

static nvtxDomainHandle_t create_ascii(const char *name)
{
    return handle_of(name);
}

static nvtxDomainHandle_t create_wide(const wchar_t *name)
{
    char text[NAME_BYTES];
    return handle_of(narrow(name, text));
}

static nvtxStringHandle_t register_ascii(nvtxDomainHandle_t domain UNUSED, const char *string)
{
    return handle_of(string);
}

static nvtxStringHandle_t register_wide(nvtxDomainHandle_t domain UNUSED, const wchar_t *string)
{
    char text[NAME_BYTES];
    return handle_of(narrow(string, text));
}

#define HOOK(module, name, function)                                                               \
    {                                                                                              \
        NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##name, (NvtxFunctionPointer)(function)      \
    }

ENTRY_POINT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table);

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table)
{
    static const struct {
        NvtxCallbackModule module;
        unsigned id;
        NvtxFunctionPointer function;
    } hooks[] = {HOOK(CORE, RangePushA, push_ascii),
                 HOOK(CORE, RangePushW, push_wide),
                 HOOK(CORE, RangePushEx, push_event),
                 HOOK(CORE, RangePop, pop),
                 HOOK(CORE, RangeStartA, start_ascii),
                 HOOK(CORE, RangeStartW, start_wide),
                 HOOK(CORE, RangeStartEx, start_event),
                 HOOK(CORE, RangeEnd, end),
                 HOOK(CORE2, DomainRangePushEx, push_in_domain),
                 HOOK(CORE2, DomainRangePop, pop_in_domain),
                 HOOK(CORE2, DomainRangeStartEx, start_in_domain),
                 HOOK(CORE2, DomainRangeEnd, end_in_domain),
                 HOOK(CORE2, DomainCreateA, create_ascii),
                 HOOK(CORE2, DomainCreateW, create_wide),
                 HOOK(CORE2, DomainRegisterStringA, register_ascii),
                 HOOK(CORE2, DomainRegisterStringW, register_wide)};
    const NvtxExportTableCallbacks *callbacks = host ? export_table(NVTX_ETID_CALLBACKS) : NULL;
    for (size_t i = 0; callbacks && i < COUNT_OF(hooks); i++) {
        NvtxFunctionTable table;
        unsigned size;
        if (callbacks->GetModuleFunctionTable(hooks[i].module, &table, &size) &&
            hooks[i].id < size && table[hooks[i].id])
            *table[hooks[i].id] = hooks[i].function;
    }
    return callbacks != NULL;
}
