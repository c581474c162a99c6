/* Takes the place of the reader in a build without SQLite. */
#include "formats/nsight/nsight.h"

bool nsight_read(const char *path UNUSED, struct trace *trace UNUSED, struct error *error)
{
    return FAIL(error, "this poptrace was built without SQLite, which it needs for the exports of "
                       "Nsight Systems; install libsqlite3-dev, and build it again");
}
