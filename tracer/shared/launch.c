#include "tracer/shared/launch.h"

#include "common/text.h"
#include "tracer/shared/settings.h"

#include <stdlib.h>
#include <string.h>

void launch_name_run(char *text, size_t size, const char *chosen, uint32_t ranks, bool spawned)
{
    char launcher[128];
    const char *launch = getenv(LAUNCH_VARIABLE);
    launcher_name(launcher, sizeof launcher, ranks);
    if (chosen && !spawned)
        text_print(text, size, "%u ranks, %s", ranks, chosen);
    else
        text_print(text, size, "%u%s ranks, %s %s", ranks, spawned ? " spawned" : "",
                   launch ? launch : "", launcher);
}

bool launch_may_be_ours(const char *run)
{
    const char *launch = getenv(LAUNCH_VARIABLE), *rest = strstr(run, "ranks, ");
    rest = rest ? rest + strlen("ranks, ") : " ";
    /* A launch's id is numbers with dashes between. Only one that differs from ours rules it out.
     */
    size_t length = strspn(rest, "0123456789-");
    return !length || rest[length] != ' ' || !launch || text_starts(rest, launch);
}
