#include "formats/model/own_code.h"

#include "common/files.h"
#include "common/text.h"
#include "formats/model/site_text.h"

#include <ctype.h>
#include <string.h>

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
        "libc.",      "libc-",      "libm.",    "libm-",      "libmvec",     "ld-",
        "libpthread", "libstdc++",  "libc++",   "libgcc",     "libgfortran", "libquadmath",
        "libgomp",    "libomp",     "libiomp",  "libifcore",  "libimf",      "libsvml",
        "libintlc",   "libpython",  "python3",  "libblas",    "libopenblas", "liblapack",
        "libmkl",     "libblis",    "libsci",   "libessl",    "libarmpl",    "libfftw",
        "libmpi.",    "libmpi_",    "libmpich", "libmpifort", "libopen-pal", "libPstream",
        "libasan",    "libpoptrace"};
    /* The last eight are glibc's folders, as its debug information names them. */
    static const char *const folders[] = {
        "/usr/include/", "/usr/lib/gcc/", "<frozen ", "<__array_function__",
        "<pyopencl ",    "/malloc/",      "/libio/",  "/stdio-common/",
        "/stdlib/",      "/string/",      "/nptl/",   "/elf/",
        "/csu/"};
    static const char *const anywhere[] = {"/sysdeps/", "/include/c++/", "/numpy/",
                                           "/scipy/",   "/mpi4py/",      "/pyopencl/",
                                           "/pycuda/",  "/cupy/",        "/libsanitizer/"};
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
    return !*name ||
           (starts_with_any(name, prefixes, COUNT_OF(prefixes)) &&
            !text_starts(name, "(anonymous")) ||
           file_is_foreign(names_text(&tree->files, tree->functions.items[function].file));
}

/* Wrappers are named after what they wrap, as in "Comm::send" or "global_sum". Words such as "sum"
 * and "scatter" also end the names of kernels, and count only beside a word for communication. */
static bool sounds_like_wrapper(const char *name)
{
    static const char *const verbs[] = {"send",  "recv",      "receive", "wait",     "waitall",
                                        "bcast", "broadcast", "barrier", "alltoall", "allreduce"};
    static const char *const common_verbs[] = {"reduce", "sum", "min", "max", "gather", "scatter"};
    static const char *const signs[] = {"global", "comm",     "mp_", "mpi",
                                        "par_",   "parallel", "all", "world"};
    char bare[256];
    const char *closing = strstr(name, ")::");
    name = closing ? closing + strlen(")::") : name;
    TEXT_PRINT(bare, "%.*s", (int)strcspn(name, "<("), name);
    for (size_t length = strlen(bare); length && bare[length - 1] == '_';)
        bare[--length] = '\0';
    bool is = false, has_sign = false;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        for (const char *at = bare; (at = strcasestr(at, signs[i])); at++)
            has_sign |= at == bare || at[-1] == '_' || at[-1] == ':';
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        is |= text_ends(bare, verbs[i]);
    for (size_t i = 0; i < COUNT_OF(common_verbs); i++)
        is |= has_sign && text_ends(bare, common_verbs[i]);
    return is;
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
