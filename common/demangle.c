#include "common/demangle.h"

#include "common/loader.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

static void drop_parameters(char *name)
{
    char *at = strrchr(name, ')');
    for (int depth = 0; at && at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0) {
            *at = '\0';
            return;
        }
    }
}

/* That of a template's instance comes before the last space outside all brackets. */
static const char *skip_return_type(const char *name)
{
    const char *start = name;
    int depth = 0;
    for (const char *at = name; *at && !(depth == 0 && text_starts(at, "operator")); at++) {
        depth += (strchr("<([{", *at) != NULL) - (strchr(">)]}", *at) != NULL);
        start = depth == 0 && *at == ' ' && !text_starts(at, " const::") ? at + 1 : start;
    }
    return text_ends(name, ">") ? start : name;
}

/* libstdc++ is loaded here and not linked, so that poptrace does not depend on it. A machine that
 * runs C++ programs has it. */
static void demangle_cxx(char *name, size_t size)
{
    char *(*decode)(const char *, char *, size_t *, int *);
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    int status;
    char *decoded = library && LOAD_FUNCTION(decode, library, "__cxa_demangle")
                        ? decode(name, NULL, NULL, &status)
                        : NULL;
    if (decoded) {
        drop_parameters(decoded);
        text_print(name, size, "%s", skip_return_type(decoded));
    }
    free(decoded);
    if (library)
        dlclose(library);
}

void demangle(const char *symbol, char *name, size_t size)
{
    int length = (int)strcspn(symbol + (*symbol != '\0'), ".@") + (*symbol != '\0');
    const char *separator = strstr(symbol, "_MOD_");
    if (text_starts(symbol, "__") && separator && separator > symbol + 2 &&
        separator + 5 < symbol + length) {
        int module = (int)(separator - symbol);
        text_print(name, size, "%.*s::%.*s", module - 2, symbol + 2, length - module - 5,
                   separator + 5);
        return;
    }
    text_print(name, size, "%.*s", length, symbol);
    if (text_starts(name, "_Z"))
        demangle_cxx(name, size);
}
