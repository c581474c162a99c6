#include "tracer/counters/processor.h"

#include "common/formula_files.h"
#include "common/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#ifndef PR_SVE_GET_VL
#define PR_SVE_GET_VL 51
#define PR_SVE_VL_LEN_MASK 0xffff
#endif

enum { TEXT_SIZE = 64 };

/* The start of a file of sysfs about processors. */
static bool read_start(const char *name, char text[TEXT_SIZE])
{
    char path[PATH_MAX];
    const char *root = getenv("POPTRACE_SYSFS");
    TEXT_PRINT(path, "%s/devices/system/cpu/%s", root && *root ? root : "/sys", name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, text, TEXT_SIZE - 1);
    if (fd >= 0)
        close(fd);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

/* An x86 modalias has fields such as fam001A, each with four hexadecimal digits. */
static unsigned long field_of(const char *modalias, const char *field)
{
    char digits[5];
    const char *start = strstr(modalias, field);
    TEXT_PRINT(digits, "%s", start ? start + strlen(field) : "");
    return strtoul(digits, NULL, 16);
}

static void find_name(char name[TEXT_SIZE])
{
    enum { INTEL = 0, AMD = 2 };
    static const char type[] = "cpu:type:";
    char text[TEXT_SIZE];
    /* This makes PAPI take the processor for another, and the events must suit that one. */
    const char *forced = getenv("LIBPFM_FORCE_PMU");
    if (forced && *forced) {
        text_print(name, TEXT_SIZE, "%.*s", (int)strcspn(forced, ", "), forced);
    } else if (read_start("cpu0/regs/identification/midr_el1", text)) {
        unsigned long midr = strtoul(text, NULL, 16);
        text_print(name, TEXT_SIZE, "arm-%02lx-%03lx-r%lup%lu", midr >> 24 & 0xff,
                   midr >> 4 & 0xfff, midr >> 20 & 0xf, midr & 0xf);
    } else if (!read_start("modalias", text) || !text_starts(text, type)) {
        text_print(name, TEXT_SIZE, "unknown");
    } else if (text_starts(text + strlen(type), "x86,")) {
        unsigned long vendor = field_of(text, "ven");
        text_print(name, TEXT_SIZE, "%s-%02lx-%02lx",
                   vendor == INTEL ? "intel"
                   : vendor == AMD ? "amd"
                                   : "x86",
                   field_of(text, "fam"), field_of(text, "mod"));
    } else {
        const char *platform = text + strlen(type);
        text_print(name, TEXT_SIZE, "%.*s", (int)strcspn(platform, ": \n"), platform);
    }
}

void processor_describe(char description[PROCESSOR_SIZE])
{
    char name[TEXT_SIZE], siblings[TEXT_SIZE], vectors[32] = "";
    const char *given = getenv(PROCESSOR_VARIABLE), *smt = "";
    if (given && *given) {
        text_print(description, PROCESSOR_SIZE, "%s", given);
        return;
    }
    find_name(name);
    if (read_start("cpu0/topology/thread_siblings_list", siblings))
        smt = strpbrk(siblings, ",-") ? " smt=1" : " smt=0";
    int length = text_starts(name, "arm") ? prctl(PR_SVE_GET_VL, 0UL, 0UL, 0UL, 0UL) : -1;
    if (text_starts(name, "arm"))
        TEXT_PRINT(vectors, " vector_bits=%d", length > 0 ? 8 * (length & PR_SVE_VL_LEN_MASK) : 0);
    text_print(description, PROCESSOR_SIZE, "%s%s%s", name, smt, vectors);
}
