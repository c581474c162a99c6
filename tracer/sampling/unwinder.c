#include "tracer/sampling/unwinder.h"

#include "common/loader.h"
#include "tracer/core/code_map.h"

#if HAVE_LIBUNWIND
#include <libunwind.h>

static struct {
    __typeof__(unw_create_addr_space) *create_addr_space;
    __typeof__(unw_set_caching_policy) *set_caching_policy;
    __typeof__(unw_flush_cache) *flush_cache;
    __typeof__(unw_init_remote) *init_remote;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_reg;
    /* It is exported for such uses as this, but no header declares it. */
    int (*dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
                                     unw_proc_info_t *, int, void *);
} unw;

#define TEXT_OF(symbol) #symbol
#define NAME_OF(macro) TEXT_OF(macro)
#define BIND(name) LOAD_FUNCTION(unw.name, library, NAME_OF(unw_##name))
#define unw_dwarf_search_unwind_table UNW_OBJ(dwarf_search_unwind_table)

/* It is loaded locally and not linked, as its own _Unwind functions would replace those through
 * which the application throws exceptions. */
bool unwinder_load(struct error *why)
{
    void *library = dlopen(LIBUNWIND_SONAME, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        library = dlopen(LIBUNWIND_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    return (library && BIND(create_addr_space) && BIND(set_caching_policy) && BIND(flush_cache) &&
            BIND(init_remote) && BIND(step) && BIND(get_reg) && BIND(dwarf_search_unwind_table)) ||
           FAIL(why, "libunwind cannot be loaded (%s)", dlerror());
}

/* Linkers start .eh_frame_hdr with its version and three encodings, which say: a 4-byte offset, a
 * 4-byte count, and then that many pairs of 4-byte offsets from the start. */
static int find_function(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info,
                         int wants_rules, void *context)
{
    static const uint8_t usual[4] = {1, 0x1B, 0x03, 0x3B};
    struct unwinder *unwinder = context;
    struct code_range range;
    struct {
        uint8_t encodings[4];
        uint32_t frames, count;
    } header;
    int result = -UNW_ENOINFO;
    if (code_map_find(address, &range) &&
        memory_view_read(&unwinder->view, range.unwind_table, &header, sizeof header) &&
        memcmp(header.encodings, usual, sizeof usual) == 0) {
        unw_dyn_info_t table = {.start_ip = range.from,
                                .end_ip = range.to,
                                .format = UNW_INFO_FORMAT_REMOTE_TABLE,
                                .u.rti = {.segbase = range.unwind_table,
                                          .table_data = range.unwind_table + sizeof header,
                                          .table_len = header.count}};
        /* libunwind asserts this, and the range may be torn. */
        if (address >= table.start_ip && address < table.end_ip)
            result =
                unw.dwarf_search_unwind_table(space, address, &table, info, wants_rules, context);
    }
    unwinder->lacks_table = result < 0;
    return result;
}

static void forget_function(unw_addr_space_t space UNUSED, unw_proc_info_t *info UNUSED,
                            void *context UNUSED)
{
}

static int find_generated_code(unw_addr_space_t space UNUSED, unw_word_t *list,
                               void *context UNUSED)
{
    *list = 0;
    return -UNW_ENOINFO;
}

static int access_memory(unw_addr_space_t space UNUSED, unw_word_t address, unw_word_t *value,
                         int writes, void *context)
{
    return !writes && memory_view_read(&((struct unwinder *)context)->view, address, value,
                                       sizeof *value)
               ? 0
               : -UNW_EINVAL;
}

static bool read_register(const ucontext_t *context, unw_regnum_t number, unw_word_t *value)
{
#ifdef __x86_64__
    static const int places[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                 REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                 REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    if ((size_t)number >= COUNT_OF(places))
        return false;
    *value = (unw_word_t)context->uc_mcontext.gregs[places[number]];
#else
    if (number < 0 || number > UNW_AARCH64_PC)
        return false;
    *value = number == UNW_AARCH64_PC   ? context->uc_mcontext.pc
             : number == UNW_AARCH64_SP ? context->uc_mcontext.sp
                                        : context->uc_mcontext.regs[number];
#endif
    return true;
}

static int access_register(unw_addr_space_t space UNUSED, unw_regnum_t number, unw_word_t *value,
                           int writes, void *context)
{
    return !writes && read_register(((struct unwinder *)context)->context, number, value)
               ? 0
               : -UNW_EBADREG;
}

static int access_float(unw_addr_space_t space UNUSED, unw_regnum_t number UNUSED,
                        unw_fpreg_t *value UNUSED, int writes UNUSED, void *context UNUSED)
{
    return -UNW_EBADREG;
}

/* Each thread has a space of its own, so the lock on its cache is always free. */
bool unwinder_init(struct unwinder *unwinder)
{
    unw_accessors_t accessors = {.find_proc_info = find_function,
                                 .put_unwind_info = forget_function,
                                 .get_dyn_info_list_addr = find_generated_code,
                                 .access_mem = access_memory,
                                 .access_reg = access_register,
                                 .access_fpreg = access_float};
    unwinder->space = unw.create_addr_space(&accessors, 0);
    return unwinder->space && unw.set_caching_policy(unwinder->space, UNW_CACHE_GLOBAL) == 0;
}

/* Where a function has no table, libunwind would guess. A stack that ends early is better than a
 * wrong one. */
size_t unwinder_walk(struct unwinder *unwinder, const ucontext_t *context,
                     struct native_frame *frames, size_t most, bool *is_whole)
{
#ifdef __x86_64__
    enum { INSTRUCTION = UNW_X86_64_RIP, STACK = UNW_X86_64_RSP };
#else
    enum { INSTRUCTION = UNW_AARCH64_PC, STACK = UNW_AARCH64_SP };
#endif
    unw_cursor_t cursor;
    size_t count = 1;
    *is_whole = false;
    read_register(context, INSTRUCTION, &frames[0].address);
    read_register(context, STACK, &frames[0].stack);
    if (most == 1)
        return count;
    if (unwinder->unloads != LOAD(code_unloads))
        unw.flush_cache(unwinder->space, 0, 0);
    unwinder->unloads = LOAD(code_unloads);
    unwinder->context = context;
    unwinder->lacks_table = false;
    memory_view_clear(&unwinder->view);
    for (int result = unw.init_remote(&cursor, unwinder->space, unwinder);
         result >= 0 && count < most; count++) {
        result = unw.step(&cursor);
        *is_whole = result == 0 && !unwinder->lacks_table;
        if (result <= 0 || unwinder->lacks_table ||
            unw.get_reg(&cursor, INSTRUCTION, &frames[count].address) != 0 ||
            unw.get_reg(&cursor, STACK, &frames[count].stack) != 0)
            break;
    }
    return count;
}

uintptr_t unwinder_function_of(struct unwinder *unwinder, uintptr_t address)
{
    unw_proc_info_t info;
    if (unwinder->unloads != LOAD(code_unloads))
        memory_view_clear(&unwinder->view);
    unwinder->unloads = LOAD(code_unloads);
    return find_function(unwinder->space, address, &info, 0, unwinder) == 0 ? info.start_ip : 0;
}
#else
bool unwinder_load(struct error *why)
{
    return FAIL(why, "poptrace was built without libunwind");
}

bool unwinder_init(struct unwinder *unwinder UNUSED)
{
    return false;
}

size_t unwinder_walk(struct unwinder *unwinder UNUSED, const ucontext_t *context UNUSED,
                     struct native_frame *frames UNUSED, size_t most UNUSED, bool *is_whole)
{
    return *is_whole = false;
}

uintptr_t unwinder_function_of(struct unwinder *unwinder UNUSED, uintptr_t address UNUSED)
{
    return 0;
}
#endif
