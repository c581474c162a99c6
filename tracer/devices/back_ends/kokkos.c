/* A tool for Kokkos, which turns its regions and kernels into named regions. A kernel's region
 * lasts as long as the host is in parallel_for or its like; on a device, that is only the launch.
 */
#include "tracer/devices/back_ends/ranges.h"

/* The start of Kokkos_Tools_ToolSettings. */
struct tool_settings {
    bool requires_global_fencing;
};

ENTRY_POINT void kokkosp_request_tool_settings(uint32_t count, struct tool_settings *settings);
ENTRY_POINT void kokkosp_push_profile_region(const char *name);
ENTRY_POINT void kokkosp_pop_profile_region(void);

static const char owner;

/* Otherwise Kokkos would wait for the device around every kernel and region. */
void kokkosp_request_tool_settings(uint32_t count, struct tool_settings *settings)
{
    if (count > 0)
        settings->requires_global_fencing = false;
}

void kokkosp_push_profile_region(const char *name)
{
    if (host)
        ranges_push(&owner, name);
}

void kokkosp_pop_profile_region(void)
{
    if (host)
        ranges_pop(&owner);
}

#define KERNEL_HOOKS(pattern)                                                                      \
    ENTRY_POINT void kokkosp_begin_##pattern(const char *name, uint32_t device, uint64_t *id);     \
    ENTRY_POINT void kokkosp_end_##pattern(uint64_t id);                                           \
    void kokkosp_begin_##pattern(const char *name, uint32_t device UNUSED, uint64_t *id)           \
    {                                                                                              \
        *id = host ? host->begin_region(name) : 0;                                                 \
    }                                                                                              \
    void kokkosp_end_##pattern(uint64_t id)                                                        \
    {                                                                                              \
        if (host)                                                                                  \
            host->end_region((uint32_t)id);                                                        \
    }

KERNEL_HOOKS(parallel_for)
KERNEL_HOOKS(parallel_reduce)
KERNEL_HOOKS(parallel_scan)
