/* Finds and calls a tool as Kokkos does, and says which it found and whether it would add fences.
 */
#include <dlfcn.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *tool;

#define CALL(name, parameters, ...)                                                                \
    if (tool && dlsym(tool, "kokkosp_" name))                                                      \
    ((void(*) parameters)dlsym(tool, "kokkosp_" name))(__VA_ARGS__) /* NOLINT */

#define RUN_KERNEL(pattern, label)                                                                 \
    CALL("begin_" pattern, (const char *, uint32_t, uint64_t *), label, 0, &id);                   \
    CALL("end_" pattern, (uint64_t), id)

int main(int argc, char **argv)
{
    const char *path = getenv("KOKKOS_TOOLS_LIBS"), *older = getenv("KOKKOS_PROFILE_LIBRARY");
    bool settings[256] = {true};
    uint64_t id = 0;
    if (path && older && strcmp(path, older) != 0)
        abort();
    path = path ? path : older;
    MPI_Init(&argc, &argv);
    tool = path ? dlopen(path, RTLD_NOW | RTLD_GLOBAL) : NULL;
    CALL("request_tool_settings", (uint32_t, bool *), 1, settings);
    printf("%s %s\n", path ? strrchr(path, '/') + 1 : "none",
           settings[0] ? "fences" : "runs freely");
    CALL("push_profile_region", (const char *), "step");
    RUN_KERNEL("parallel_for", "fill");
    RUN_KERNEL("parallel_reduce", "norm");
    RUN_KERNEL("parallel_scan", "offsets");
    CALL("pop_profile_region", (void));
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
