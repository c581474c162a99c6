/* The devices of a run, their kernels, copies and memsets, and the host's calls of their runtime.
 */
#include "analyzer/report/sections/sections.h"
#include "analyzer/results/profile.h"
#include "simulator/replay/burst.h"

enum { SHOWN = 12, LONGEST_PLACE = 100 };

const char *kernel_brief(struct page *page, const char *name, size_t most)
{
    if (strlen(name) > most)
        name = page_keep(page, name_without_parameters(name));
    if (strlen(name) <= most)
        return name;
    const char *end = name + strlen(name) - most / 4;
    while (((unsigned char)*end & 0xC0) == 0x80) /* within a character of UTF-8 */
        end++;
    return page_format(page, "%s%s", page_shorten(page, name, most - most / 4), end);
}

/* "" if it is not known. */
static const char *places_text(struct page *page, const struct kernel_profile *kernel)
{
    const char *place = page_shorten(page, kernel->places ? kernel->place : "", LONGEST_PLACE);
    return kernel->places > 1 ? page_format(page, "%s and %zu more", place, kernel->places - 1)
                              : place;
}

/* Only programs get the names whole, as C++ templates can make them thousands of letters long. A
 * terminal has room for one long text in a row, so there the name and the place are joined. */
static void add_kernels(struct page *page, const struct profile *profile)
{
    page_table(page, "kernels", "Kernels, copies and memsets, over all devices", SHOWN);
    PAGE_COLUMNS(page, {"name", NULL, UNIT_TEXT},
                 {NULL, page->is_report ? "Name" : NULL, UNIT_TEXT}, {"kind", "Kind", UNIT_TEXT},
                 {"count", "Count", UNIT_COUNT}, {"time_s", "Time", UNIT_SECONDS},
                 {"share", "Share", UNIT_SHARE}, {"average_s", "Average", UNIT_SECONDS},
                 {"longest_s", "Longest", UNIT_SECONDS}, {"bytes", "Bytes", UNIT_BYTES},
                 {"load_balance", profile->devices.count > 1 ? "Balance" : NULL, UNIT_EFFICIENCY},
                 {"places", NULL, UNIT_COUNT}, {"path", NULL, UNIT_TEXT},
                 {"location", NULL, UNIT_TEXT},
                 {NULL, page->is_report ? "Launched from" : "Name", UNIT_TEXT,
                  .names_row = !page->is_report});
    FOR_EACH (const struct kernel_profile, kernel, &profile->kernels) {
        const char *name = kernel_brief(page, kernel->name, KERNEL_BRIEF_BYTES),
                   *places = places_text(page, kernel);
        page_literal(page, kernel->name);
        page_literal(page, name);
        page_literal(page, work_kind_name(kernel->kind));
        PAGE_NUMBERS(page, kernel->count, kernel->time_ns / 1e9, kernel->time_ns / profile->work_ns,
                     kernel->time_ns / kernel->count / 1e9, kernel->longest_ns / 1e9,
                     kernel->bytes > 0 ? kernel->bytes : NAN,
                     kernel->time_ns / (double)profile->devices.count / kernel->most_ns,
                     (double)kernel->places);
        page_text(page, kernel->path);
        page_text(page, kernel->place);
        page_text(page, page->is_report
                            ? places
                            : page_format(page, "%s%s%s", name, *places ? ", from " : "", places));
    }
}

void devices_table(struct page *page, const struct profile *profile, const char *key)
{
    page_table(page, key, "Devices, each over all its streams", SHOWN);
    PAGE_COLUMNS(page, {"name", "Device", UNIT_TEXT}, {"model", "Model", UNIT_TEXT},
                 {"node", "Node", UNIT_TEXT}, {"address", NULL, UNIT_TEXT},
                 {"ranks", "Ranks", UNIT_TEXT}, {"streams", "Streams", UNIT_COUNT},
                 {"kernels_s", "Kernels", UNIT_SECONDS},
                 {"copies_s", "Copies and memsets", UNIT_SECONDS});
    FOR_EACH (const struct device_profile, device, &profile->devices) {
        const char *texts[] = {device->name, device->model, device->node, device->address,
                               device->ranks};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            page_text(page, texts[i]);
        PAGE_NUMBERS(page, (double)device->streams, device->kernels_ns / 1e9,
                     device->copies_ns / 1e9);
    }
}

/* Programs find these among the regions, where the application's own hide them from people. */
static void add_runtime_calls(struct page *page, const struct profile *profile)
{
    page_table(page, NULL, "The host's calls of the runtime, over all ranks", SHOWN);
    PAGE_COLUMNS(page, {NULL, "Call", UNIT_TEXT}, {NULL, "Count", UNIT_COUNT},
                 {NULL, "Time", UNIT_SECONDS}, {NULL, "Average", UNIT_SECONDS});
    FOR_EACH (const struct region_profile, region, &profile->regions) {
        if (!device_call_of(region->name))
            continue;
        page_text(page, region->name);
        PAGE_NUMBERS(page, region->visits, region->inclusive_ns / 1e9,
                     region->visits > 0 ? region->inclusive_ns / region->visits / 1e9 : NAN);
    }
}

void kernels_section(struct page *page, const struct profile *profile)
{
    devices_table(page, profile, "per_device");
    add_kernels(page, profile);
    add_runtime_calls(page, profile);
}
