#include "analyzer/phases/code.h"

#include "common/files.h"
#include "common/text.h"
#include "formats/model/site_text.h"

#include <ctype.h>

static bool starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_starts(text, prefixes[i]))
            return true;
    return false;
}

static bool file_is_foreign(const char *path)
{
    static const char *const binaries[] = {
        "libc.",      "libc-",     "libm.",    "libm-",      "libmvec",     "ld-",
        "libpthread", "libstdc++", "libc++",   "libgcc",     "libgfortran", "libquadmath",
        "libgomp",    "libomp",    "libiomp",  "libifcore",  "libimf",      "libsvml",
        "libintlc",   "libpython", "python3",  "libblas",    "libopenblas", "liblapack",
        "libmkl",     "libblis",   "libsci",   "libessl",    "libarmpl",    "libfftw",
        "libmpi.",    "libmpi_",   "libmpich", "libmpifort", "libopen-pal", "libPstream",
        "libpoptrace"};
    /* Those with a dot are glibc's folders, as its debug information names them. */
    static const char *const folders[] = {
        "/usr/include/", "/usr/lib/gcc/", "<frozen ", "./malloc/", "./libio/", "./stdio-common/",
        "./stdlib/",     "./string/",     "./nptl/",  "./elf/",    "./csu/"};
    static const char *const anywhere[] = {"/sysdeps/", "/include/c++/", "/numpy/", "/scipy/",
                                           "/mpi4py/"};
    bool is_binary = strstr(path_name(path), ".so") || !strchr(path_name(path), '.') ||
                     isdigit((unsigned char)strrchr(path, '.')[1]);
    bool is = (is_binary && starts_with_any(path_name(path), binaries, COUNT_OF(binaries))) ||
              starts_with_any(path, folders, COUNT_OF(folders)) ||
              (strstr(path, "/lib/python3") && !strstr(path, "-packages/"));
    for (size_t i = 0; i < COUNT_OF(anywhere); i++)
        is |= strstr(path, anywhere[i]) != NULL;
    return is;
}

bool function_is_foreign(const struct call_tree *tree, uint32_t function)
{
    static const char *const prefixes[] = {"(", "std::", "__gnu_cxx::", "_gfortran_", "__kmp"};
    const char *name = function_name_of(tree, function);
    return !*name || starts_with_any(name, prefixes, COUNT_OF(prefixes)) ||
           file_is_foreign(names_text(&tree->files, tree->functions.items[function].file));
}

/* Wrappers are named after what they wrap, as in "global_sum" or "Comm::send". */
static bool sounds_like_wrapper(const char *name)
{
    static const char *const verbs[] = {"send",    "recv",   "receive", "wait",      "waitall",
                                        "reduce",  "sum",    "min",     "max",       "bcast",
                                        "barrier", "gather", "scatter", "broadcast", "alltoall"};
    char bare[256];
    TEXT_PRINT(bare, "%.*s", (int)strcspn(name + 1, "<(") + 1, name);
    for (size_t length = strlen(bare); length && bare[length - 1] == '_';)
        bare[--length] = '\0';
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (text_ends(bare, verbs[i]))
            return true;
    return false;
}

uint32_t site_beyond_wrappers(const struct call_tree *tree, uint32_t site)
{
    for (uint32_t at = site; at; at = tree->sites.items[at].parent) {
        uint32_t function = site_function(tree, at);
        if (!function_is_foreign(tree, function) && !function_lacks_symbol(tree, function) &&
            !sounds_like_wrapper(function_name_of(tree, function)))
            return at;
    }
    return site;
}

struct place_text place_brief(const struct trace *trace, place_id place)
{
    const struct call_tree *tree = &trace->tree;
    uint32_t site = site_beyond_wrappers(tree, place_site(place)),
             frame = tree->sites.items[site].frame;
    struct place_text text = place_text(trace, place - place_site(place));
    size_t length = strlen(text.text);
    if (site)
        text_print(text.text + length, sizeof text.text - length, " in %.380s",
                   tree->frames.items[frame].line
                       ? frame_text(tree, frame).text
                       : function_name_of(tree, site_function(tree, site)));
    return text;
}

struct place_text stretch_brief(const struct trace *trace, place_id before, place_id after)
{
    struct place_text text;
    TEXT_PRINT(text.text, "from %s to %s", place_brief(trace, before).text,
               place_brief(trace, after).text);
    return text;
}

struct code_tree code_tree_new(void)
{
    struct code_tree code = {0};
    ARRAY_EXTEND(&code, 1);
    names_add(&code.texts, "");
    return code;
}

/* A function that calls itself stays one node. */
static uint32_t child_of(struct code_tree *code, uint32_t parent, const char *name,
                         const char *source, bool has_symbol)
{
    uint32_t id = names_add(&code->texts, name);
    if (code->items[parent].name == id)
        return parent;
    struct map_entry *entry = map_place(&code->index, parent, id);
    if (!entry->value) {
        map_fill(&code->index, entry, code->count);
        ARRAY_PUSH(code,
                   (struct code_node){parent, id, names_add(&code->texts, source), has_symbol});
    }
    return (uint32_t)entry->value;
}

uint32_t code_node_of_site(struct code_tree *code, const struct trace *trace, uint32_t site)
{
    const struct call_tree *tree = &trace->tree;
    uint32_t unknown[MAX_CALL_DEPTH];
    size_t count = 0;
    for (; site && !map_get(&code->node_of_site, site, 0); site = tree->sites.items[site].parent)
        unknown[count++] = site;
    uint32_t node = site ? (uint32_t)map_get(&code->node_of_site, site, 0) - 1 : 0;
    while (count-- > 0) {
        uint32_t function = site_function(tree, unknown[count]);
        if (!function_is_foreign(tree, function))
            node = child_of(
                code, node, function_name_of(tree, function),
                tree->functions.items[function].line ? function_location(tree, function).text : "",
                !function_lacks_symbol(tree, function));
        map_put(&code->node_of_site, unknown[count], 0, (uint64_t)node + 1);
    }
    return node;
}

uint32_t code_node_of_region(struct code_tree *code, const struct trace *trace, uint32_t routine)
{
    return child_of(code, 0, names_text(&trace->routine_names, routine), "", true);
}

static bool is_on_path(const struct code_tree *code, uint32_t node, uint32_t name)
{
    while (node && code->items[node].name != name)
        node = code->items[node].parent;
    return node != 0;
}

/* Paths may be cut off at the top, so they are compared by their names. */
uint32_t code_node_between(struct code_tree *code, const struct trace *trace, place_id before,
                           place_id after)
{
    const struct call_tree *tree = &trace->tree;
    uint32_t from = code_node_of_site(code, trace, place_site(before)), entered = 0, shared = 0;
    uint32_t to = code_node_of_site(code, trace, site_beyond_wrappers(tree, place_site(after)));
    for (; to; to = code->items[to].parent) {
        if (!is_on_path(code, from, code->items[to].name)) {
            entered = to;
        } else if (entered) {
            shared = to;
            break;
        } else if (!shared) {
            shared = to;
        }
    }
    /* Without its callers, the function that makes the call is most likely a wrapper. */
    return entered && tree->sites.items[place_site(after)].depth > 1 ? entered : shared;
}

uint32_t *code_tree_match(const struct code_tree *code, const struct code_tree *other)
{
    uint32_t *matches = allocate(code->count, sizeof *matches);
    for (uint32_t node = 1; node < code->count; node++) {
        uint64_t found = map_get(&other->index, matches[code->items[node].parent],
                                 names_find(&other->texts, code_name(code, node)));
        matches[node] = found ? (uint32_t)found : NO_ID;
    }
    return matches;
}

struct place_text code_text(const struct code_tree *code, uint32_t node)
{
    const char *source = names_text(&code->texts, code->items[node].source);
    struct place_text text;
    TEXT_PRINT(text.text, "%.300s%s%.200s%s", code_name(code, node), *source ? " (" : "", source,
               *source ? ")" : "");
    return text;
}
