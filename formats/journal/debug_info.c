#include "formats/journal/debug_info.h"

#include "common/demangle.h"
#include "common/files.h"
#include "common/text.h"
#include "formats/journal/frame_codec.h"

#include <unistd.h>

#if HAVE_LIBDW
#include <dwarf.h>
#include <elfutils/libdwfl.h>

/* libdw searches symbols and functions one by one, which is too slow for the many addresses that
 * samples have. So both are sorted once. */
struct span {
    uint64_t from, to;
    unsigned preference; /* among those that start at one address */
    const char *symbol;
    Dwarf_Die die;
};

typedef ARRAY(struct span) span_list;

struct debug_info {
    Dwfl *session;
    Dwfl_Module *module;
    Dwarf_Addr bias;
    span_list symbols, units;
    ARRAY(span_list) functions;   /* of the units that have been asked about */
    struct map functions_of_unit; /* from its offset to an index in that + 1 */
};

static int by_start(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    if (a->from != b->from || a->preference != b->preference)
        return a->from != b->from ? COMPARE(a->from, b->from)
                                  : COMPARE(a->preference, b->preference);
    return a->symbol ? strcmp(b->symbol, a->symbol) : 0;
}

static struct span *find_span(const span_list *spans, uint64_t address)
{
    size_t low = 0, high = spans->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (spans->items[middle].from <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < spans->items[low - 1].to ? &spans->items[low - 1] : NULL;
}

/* Of several names for one function, the shortest is most likely the one that programs call. */
static void list_symbols(struct debug_info *info)
{
    for (int i = dwfl_module_getsymtab(info->module) - 1; i > 0; i--) {
        GElf_Sym symbol;
        GElf_Addr address;
        GElf_Word section;
        const char *name =
            dwfl_module_getsym_info(info->module, i, &symbol, &address, &section, NULL, NULL);
        if (name && *name && symbol.st_size && section != SHN_UNDEF &&
            GELF_ST_TYPE(symbol.st_info) != STT_TLS)
            ARRAY_PUSH(&info->symbols, (struct span){address, address + symbol.st_size,
                                                     ~(unsigned)strcspn(name, "@"), name});
    }
    ARRAY_SORT(&info->symbols, by_start);
}

/* The linker leaves the address 0 for code that it has discarded. */
static int add_ranges(Dwarf_Die *die, void *spans)
{
    Dwarf_Addr base, from, to;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &from, &to)) > 0;)
        if (from && from < to)
            ARRAY_PUSH((span_list *)spans, (struct span){.from = from, .to = to, .die = *die});
    return DWARF_CB_OK;
}

/* If the program has been rebuilt, the build that ran can still be read through /proc: this process
 * is normally the child of a rank. */
static int open_same_build(const char *path, struct binary_id id)
{
    char of_parent[64];
    TEXT_PRINT(of_parent, "/proc/%d/exe", getppid());
    int fd = binary_open(path, id);
    return fd >= 0 ? fd : binary_open(of_parent, id);
}

struct debug_info *debug_info_open(const char *path, struct binary_id id, bool *lost)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    /* libdw would otherwise ask debuginfod servers, and a compute node may wait long for them. */
    unsetenv("DEBUGINFOD_URLS");
    int fd = open_same_build(path, id);
    *lost = fd < 0;
    if (*lost)
        return NULL;
    struct debug_info *info = allocate(1, sizeof *info);
    info->session = dwfl_begin(&callbacks);
    info->module = info->session ? dwfl_report_elf(info->session, path, path, fd, 0, true) : NULL;
    if (!info->module) {
        close(fd);
        debug_info_close(info);
        return NULL;
    }
    dwfl_report_end(info->session, NULL, NULL);
    list_symbols(info);
    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(info->module, unit, &info->bias));)
        add_ranges(unit, &info->units);
    ARRAY_SORT(&info->units, by_start);
    return info;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    dwfl_end(info->session);
    ARRAY_FREE(&info->symbols);
    ARRAY_FREE(&info->units);
    for (size_t i = 0; i < info->functions.count; i++)
        ARRAY_FREE(&info->functions.items[i]);
    ARRAY_FREE(&info->functions);
    map_free(&info->functions_of_unit);
    free(info);
}

static struct span *find_function(struct debug_info *info, Dwarf_Die *unit, uint64_t address)
{
    struct map_entry *entry = map_place(&info->functions_of_unit, dwarf_dieoffset(unit), 0);
    if (!entry->value) {
        span_list functions = {0};
        dwarf_getfuncs(unit, add_ranges, &functions, 0);
        ARRAY_SORT(&functions, by_start);
        ARRAY_PUSH(&info->functions, functions);
        map_fill(&info->functions_of_unit, entry, info->functions.count);
    }
    return find_span(&info->functions.items[entry->value - 1], address);
}

/* Moves `scope` down to the next inlined function that holds the address. */
static bool enter_inlined(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;
    for (int missing = dwarf_child(scope, &child); !missing;) {
        int tag = dwarf_tag(&child);
        if ((tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block) ||
            dwarf_haspc(&child, address) != 1) {
            missing = dwarf_siblingof(&child, &child);
            continue;
        }
        *scope = child;
        if (tag == DW_TAG_inlined_subroutine)
            return true;
        missing = dwarf_child(scope, &child);
    }
    return false;
}

/* The address that the call passes as its first argument, if that is a constant; else 0. */
static uint64_t first_argument(Dwarf_Die *call)
{
    Dwarf_Die argument;
    Dwarf_Attribute value;
    Dwarf_Op *ops;
    size_t count;
    return dwarf_child(call, &argument) == 0 &&
                   (dwarf_attr(&argument, DW_AT_call_value, &value) ||
                    dwarf_attr(&argument, DW_AT_GNU_call_site_value, &value)) &&
                   dwarf_getlocation(&value, &ops, &count) == 0 && count == 1 &&
                   ops->atom == DW_OP_addr
               ? ops->number
               : 0;
}

/* 0 unless the entry is that of a call. */
static uint64_t return_address_of(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    Dwarf_Attribute attribute;
    Dwarf_Addr address = 0;
    if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
        dwarf_formaddr(dwarf_attr(die,
                                  tag == DW_TAG_call_site ? DW_AT_call_return_pc : DW_AT_low_pc,
                                  &attribute),
                       &address);
    return address;
}

/* GCC makes a function of the body of an OpenMP construct, and passes it to the runtime in a call
 * that has no line of its own. If the address is the last byte of such a call, this gives that
 * function's start. */
static uint64_t find_outlined(struct debug_info *info, Dwarf_Die scope, uint64_t address)
{
    /* The call is listed in its true scope, while its address may lie in that of the statement
     * before. So all of a scope is searched before the one within it. */
    for (bool has_inner = true; has_inner;) {
        Dwarf_Die child;
        has_inner = false;
        for (int missing = dwarf_child(&scope, &child); !missing;
             missing = dwarf_siblingof(&child, &child)) {
            if (return_address_of(&child) == address + 1) {
                uint64_t start = first_argument(&child);
                const struct span *symbol = find_span(&info->symbols, start + info->bias);
                return symbol && strstr(symbol->symbol, "._omp_fn.") ? start : 0;
            }
            if (dwarf_tag(&child) != DW_TAG_subprogram && dwarf_haspc(&child, address) == 1) {
                scope = child;
                has_inner = true;
            }
        }
    }
    return 0;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    return dwarf_formstring(dwarf_attr_integrate(die, name, &(Dwarf_Attribute){0}));
}

static uint32_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr_integrate(die, name, &(Dwarf_Attribute){0}), &number);
    return (uint32_t)number;
}

/* The number in the attribute counts the files of the unit that has it, which need not be the
 * die's. */
static const char *file_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Die unit;
    Dwarf_Files *files;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) == 0 &&
                   dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) &&
                   dwarf_getsrcfiles(&unit, &files, NULL) == 0
               ? dwarf_filesrc(files, number, NULL, NULL)
               : NULL;
}

/* Joins the file's name to the folder in which the unit was compiled, and resolves "." and "..". */
static const char *full_path(Dwarf_Die *unit, const char *file, char path[PATH_MAX])
{
    const char *folder = text_of(unit, DW_AT_comp_dir);
    char joined[PATH_MAX], *rest, *end = path;
    TEXT_PRINT(joined, "%s/%s", *file != '/' && folder ? folder : "", file);
    for (const char *part = strtok_r(joined, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
        if (strcmp(part, "..") == 0)
            while (end > path && *--end != '/')
                continue;
        else if (strcmp(part, ".") != 0)
            end = stpcpy(stpcpy(end, "/"), part);
    }
    *end = '\0';
    return path;
}

/* GCC gives the function of a lambda no place. Its class has one, which `this` leads to. */
static bool find_lambda(Dwarf_Die *function, Dwarf_Die *class)
{
    enum { MOST_TYPES = 6 };
    Dwarf_Attribute reference;
    if (dwarf_hasattr_integrate(function, DW_AT_decl_line) ||
        !dwarf_formref_die(dwarf_attr_integrate(function, DW_AT_object_pointer, &reference), class))
        return false;
    for (int i = 0; i < MOST_TYPES && dwarf_tag(class) != DW_TAG_structure_type; i++)
        if (!dwarf_formref_die(dwarf_attr_integrate(class, DW_AT_type, &reference), class))
            return false;
    return dwarf_hasattr_integrate(class, DW_AT_decl_line);
}

/* `function` is NULL if the DWARF has none at the address, and `file` if it has no line. */
static void put_frame(Dwarf_Die *unit, Dwarf_Die *function, const char *file, uint32_t line,
                      struct frame_source frame, byte_array *text)
{
    char own[PATH_MAX], defining[PATH_MAX];
    Dwarf_Die lambda;
    function = function && find_lambda(function, &lambda) ? &lambda : function;
    const char *declared = function ? file_of(function, DW_AT_decl_file) : NULL;
    if (file && line) {
        frame.function_file = frame.file = full_path(unit, file, own);
        frame.line = line;
        frame.address = 0;
    }
    if (declared) {
        frame.function_file = full_path(unit, declared, defining);
        frame.function_line = number_of(function, DW_AT_decl_line);
    }
    frame_encode(text, &frame);
}

/* What is inlined from the compiler's or the C++ library's headers counts as the line that uses it.
 */
static bool is_the_compilers(Dwarf_Die *function)
{
    Dwarf_Die lambda;
    const char *file =
        file_of(find_lambda(function, &lambda) ? &lambda : function, DW_AT_decl_file);
    return file && (strstr(file, "/include/c++/") || strstr(file, "/lib/gcc/") ||
                    strstr(file, "/lib/clang/") || strstr(file, "-linux-gnu/bits/"));
}

/* Several rows of the line table may have one address. At the start of a function, the first is its
 * own. */
static Dwarf_Line *first_row(Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Lines *rows;
    size_t count = 0, low = 0;
    Dwarf_Addr at = 0;
    bool ends = false;
    dwarf_getsrclines(unit, &rows, &count);
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        dwarf_lineaddr(dwarf_onesrcline(rows, middle), &at);
        dwarf_lineendsequence(dwarf_onesrcline(rows, middle), &ends);
        if (at < address || (at == address && ends))
            low = middle + 1;
        else
            high = middle;
    }
    return low < count ? dwarf_onesrcline(rows, low) : NULL;
}

static const char *name_of(Dwarf_Die *function, char *name, size_t size)
{
    const char *symbol = text_of(function, DW_AT_linkage_name);
    symbol = symbol ? symbol : text_of(function, DW_AT_name);
    demangle(symbol ? symbol : "(unnamed)", name, size);
    return strcmp(name, "operator()") == 0 ? "lambda" : name;
}

static void describe(struct debug_info *info, uint64_t address, bool is_exact,
                     struct frame_source bare, byte_array *text)
{
    enum { MOST_INLINED = 32 };
    char name[512];
    const struct span *symbol = find_span(&info->symbols, address);
    address -= info->bias;
    struct span *unit = find_span(&info->units, address),
                *found = unit ? find_function(info, &unit->die, address) : NULL;
    if (symbol)
        demangle(symbol->symbol, name, sizeof name);
    bare.function = symbol ? name : found ? name_of(&found->die, name, sizeof name) : bare.function;
    if (!unit) {
        frame_encode(text, &bare);
        return;
    }
    Dwarf_Die function = found ? found->die : (Dwarf_Die){0}, inlined = function;
    for (int depth = 0;
         found && is_exact && depth < MOST_INLINED && enter_inlined(&inlined, address); depth++) {
        put_frame(&unit->die, &function, file_of(&inlined, DW_AT_call_file),
                  number_of(&inlined, DW_AT_call_line), bare, text);
        if (is_the_compilers(&inlined))
            return;
        function = inlined;
        bare.function = name_of(&function, name, sizeof name);
    }
    Dwarf_Line *row = is_exact || !found
                          ? dwarf_getsrc_die(&unit->die, address)
                          : first_row(&unit->die, symbol ? symbol->from - info->bias : found->from);
    int line = 0;
    dwarf_lineno(row, &line);
    put_frame(&unit->die, found ? &function : NULL, dwarf_linesrc(row, NULL, NULL), (uint32_t)line,
              bare, text);
}

/* Whether two symbols are the same but for endings such as ".part.0". */
static bool are_one_function(const struct span *a, const struct span *b)
{
    size_t length = a && b ? strcspn(a->symbol, ".") : 0;
    return length && length == strcspn(b->symbol, ".") &&
           strncmp(a->symbol, b->symbol, length) == 0;
}

/* At a call that starts an OpenMP construct, the debug information tells of the statement before.
 * So the outlined function stands in, which is named after the one that has the construct and
 * starts at its line. */
void debug_info_describe(struct debug_info *info, uint64_t address, bool is_exact,
                         struct frame_source bare, byte_array *text)
{
    struct span *unit =
                    is_exact && bare.address ? find_span(&info->units, address - info->bias) : NULL,
                *function = unit ? find_function(info, &unit->die, address - info->bias) : NULL;
    uint64_t outlined = function ? find_outlined(info, function->die, address - info->bias) : 0;
    if (!outlined || !are_one_function(find_span(&info->symbols, address),
                                       find_span(&info->symbols, outlined + info->bias)))
        describe(info, address, is_exact && !outlined, bare, text);
    else
        bare.function_line = number_of(&function->die, DW_AT_decl_line);
    if (outlined)
        describe(info, outlined + info->bias, false, bare, text);
}
#else
struct debug_info *debug_info_open(const char *path UNUSED, struct binary_id id UNUSED, bool *lost)
{
    *lost = false;
    return NULL;
}

void debug_info_close(struct debug_info *info UNUSED)
{
}

void debug_info_describe(struct debug_info *info UNUSED, uint64_t address UNUSED,
                         bool is_exact UNUSED, struct frame_source bare, byte_array *text)
{
    frame_encode(text, &bare);
}
#endif
