#include "tracer/launch.h"

#include "formats/base/text.h"
#include "tracer/settings.h"

#include <stdlib.h>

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
