/* The profile: functions (functions.c), kernels (kernels.c), calls, call paths, files, ranks,
 * message sizes and regions.
 */
#include "analyzer/results/profile.h"
#include "analyzer/report/chart.h"
#include "analyzer/report/sections/sections.h"

#include <math.h>

enum { SHOWN = 12 };

static void add_collectives(struct page *page, const struct profile *profile)
{
    bool differs = false;
    page_table(page, "collectives", "Collectives: transfer is the call of the last rank to arrive",
               SHOWN);
    PAGE_COLUMNS(
        page, {"name", "Call", UNIT_TEXT}, {"count", "Operations", UNIT_COUNT},
        {"transfer_s", "Transfer", UNIT_SECONDS}, {"average_transfer_s", "Each", UNIT_SECONDS},
        {"waiting_s", "Beyond it, all ranks", UNIT_SECONDS},
        {"waiting_share", "Of its time", UNIT_SHARE}, {NULL, "In wait states", UNIT_SECONDS});
    FOR_EACH (const struct call_profile, call, &profile->calls) {
        if (call->instances > 0) {
            page_text(page, call->name);
            PAGE_NUMBERS(page, call->instances, call->transfer_ns / 1e9,
                         call->transfer_ns / 1e9 / call->instances, call->waiting_ns / 1e9,
                         fmin(call->waiting_ns / call->time_ns, 1), call->waited_ns / 1e9);
            differs |= !(fabs(call->waiting_ns - call->waited_ns) <= 0.001 * call->waiting_ns);
        }
    }
    if (differs)
        page_add(page, BLOCK_NOTE, NULL,
                 "Wait states end when the awaited rank arrives. The time beyond transfer also has "
                 "the ranks that leave late.");
}

static void add_calls(struct page *page, const struct profile *profile)
{
    page_table(page, "calls", "MPI calls, over all ranks", SHOWN);
    PAGE_COLUMNS(page, {"name", "Call", UNIT_TEXT}, {"count", "Count", UNIT_COUNT},
                 {"time_s", "Time", UNIT_SECONDS}, {"share", "Share", UNIT_SHARE},
                 {"bytes", NULL, UNIT_BYTES}, {NULL, "Bytes", UNIT_BYTES},
                 {"average_bytes", "Average", UNIT_BYTES});
    FOR_EACH (const struct call_profile, call, &profile->calls) {
        page_text(page, call->name);
        PAGE_NUMBERS(page, call->count, call->time_ns / 1e9, call->time_ns / profile->mpi_ns,
                     call->bytes, call->sized > 0 ? call->bytes : NAN, call->bytes / call->sized);
    }
}

static void add_sites(struct page *page, const struct profile *profile)
{
    page_table(page, "sites", "MPI calls by call path, over all ranks", SHOWN);
    PAGE_COLUMNS(page, {"call", "Call", UNIT_TEXT}, {"count", "Count", UNIT_COUNT},
                 {"time_s", "Time", UNIT_SECONDS}, {"share", "Share", UNIT_SHARE},
                 {"bytes", "Bytes", UNIT_BYTES}, {"path", NULL, UNIT_TEXT},
                 {"location", "Where", UNIT_TEXT});
    FOR_EACH (const struct site_profile, site, &profile->sites) {
        page_literal(page, site->call);
        PAGE_NUMBERS(page, site->count, site->time_ns / 1e9, site->time_ns / profile->mpi_ns,
                     site->bytes);
        page_literal(page, site->path);
        page_literal(page, site->place);
    }
}

/* Ranks work on a file side by side, so its bandwidth is over the time of the one that took
 * longest. */
void files_table(struct page *page, const struct profile *profile)
{
    page_table(page, "files", "Files, over all ranks", SHOWN);
    PAGE_COLUMNS(page, {"time_s", "Time", UNIT_SECONDS}, {"count", "Calls", UNIT_COUNT},
                 {"bytes", NULL, UNIT_BYTES}, {"read_bytes", "Read", UNIT_BYTES},
                 {"written_bytes", "Written", UNIT_BYTES}, {"bytes_per_s", "A second", UNIT_BYTES},
                 {"ranks", "Ranks", UNIT_COUNT}, {"first_rank", "First", UNIT_COUNT},
                 {"name", "File", UNIT_TEXT, .names_row = true});
    FOR_EACH (const struct file_profile, file, &profile->files) {
        double bytes = file->bytes[FILE_READ] + file->bytes[FILE_WRITE];
        PAGE_NUMBERS(page, file->time_ns / 1e9, file->calls, bytes, file->bytes[FILE_READ],
                     file->bytes[FILE_WRITE],
                     file->longest_ns > 0 ? round(bytes / file->longest_ns * 1e9) : NAN,
                     file->ranks, file->first_rank);
        page_literal(page, file->name);
    }
}

static void add_ranks(struct page *page, const struct profile *profile)
{
    bool has_io = false;
    FOR_EACH (const struct rank_profile, rank, &profile->ranks)
        has_io |= rank->io_ns > 0;
    page_table(page, "per_rank", "Ranks, each over all its threads", SHOWN);
    PAGE_COLUMNS(page, {"rank", "Rank", UNIT_COUNT}, {"useful_s", "Useful", UNIT_SECONDS},
                 {"mpi_s", "In MPI", UNIT_SECONDS}, {"calls", "Calls", UNIT_COUNT},
                 {"bytes", "Bytes", UNIT_BYTES}, {"samples", "Samples", UNIT_COUNT},
                 {"function", "Main function", UNIT_TEXT},
                 {"io_s", has_io ? "I/O" : NULL, UNIT_SECONDS});
    FOR_EACH (const struct rank_profile, rank, &profile->ranks) {
        PAGE_NUMBERS(page, (double)(rank - profile->ranks.items), rank->useful.time_ns / 1e9,
                     rank->mpi_ns / 1e9, rank->calls, rank->bytes,
                     profile->code.from_samples ? rank->useful.samples : NAN);
        page_text(page, rank->function);
        PAGE_NUMBERS(page, rank->io_ns / 1e9);
    }
}

static bool is_listed(const struct profile *profile, int bin, double from_bytes, double below_bytes)
{
    return profile->sizes[bin].messages > 0 && exp2(bin) > from_bytes && exp2(bin) <= below_bytes;
}

static void add_sizes_picture(struct page *page, const struct profile *profile, const char *name)
{
    static const char *const parts[] = {"messages", "bytes", "time"};
    struct chart chart = {.page = page,
                          .axes = {{"Size of a message", UNIT_BYTES, SCALE_LOG},
                                   {"Share", UNIT_SHARE, SCALE_LINEAR}}};
    for (int bin = 1; bin < SIZE_BINS; bin++) {
        if (profile->sizes[bin].messages > 0) {
            chart.axes[0].from =
                chart.axes[0].from > 0 ? chart.axes[0].from : fmax(exp2(bin - 2), 1);
            chart.axes[0].to = fmax(exp2(bin + 1), 8);
        }
    }
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        double amounts[SIZE_BINS], total = 0;
        for (int bin = 0; bin < SIZE_BINS; bin++) {
            const struct size_bin *size = &profile->sizes[bin];
            total += amounts[bin] = part == 0   ? size->messages
                                    : part == 1 ? size->bytes
                                                : size->send_ns + size->receive_ns;
        }
        chart_series(&chart, parts[part], chart_colour(part + 1), MARK_BOXES);
        for (int bin = 1; bin < SIZE_BINS; bin++) {
            double from = exp2(bin - 1 + 0.1 + 0.27 * (double)part);
            if (profile->sizes[bin].messages > 0 && total > 0)
                CHART_ADD(&chart, from, 0, from * exp2(0.27), amounts[bin] / total);
        }
    }
    chart_finish(&chart, name,
                 page_format(page, "All messages by size%s. Their time includes waiting.",
                             profile->sizes[0].messages > 0 ? ", without the empty ones" : ""));
}

void sizes_table(struct page *page, const struct profile *profile, double from_bytes,
                 double below_bytes, const char *picture_name)
{
    struct size_bin total = {0};
    page_table(page, "message_sizes", "Messages by size", SIZE_MAX);
    PAGE_COLUMNS(page, {"from_bytes", "From", UNIT_BYTES}, {"below_bytes", "Below", UNIT_BYTES},
                 {"count", "Messages", UNIT_COUNT}, {"bytes", "Bytes", UNIT_BYTES},
                 {"send_time_s", "Sending", UNIT_SECONDS},
                 {"receive_time_s", "Receiving", UNIT_SECONDS});
    for (int bin = 0; bin < SIZE_BINS; bin++) {
        const struct size_bin *size = &profile->sizes[bin];
        if (!is_listed(profile, bin, from_bytes, below_bytes))
            continue;
        PAGE_NUMBERS(page, floor(exp2(bin - 1)), exp2(bin), size->messages, size->bytes,
                     size->send_ns / 1e9, size->receive_ns / 1e9);
        total =
            (struct size_bin){total.messages + size->messages, total.bytes + size->bytes,
                              total.send_ns + size->send_ns, total.receive_ns + size->receive_ns};
    }
    if (page->is_report && block_rows(ARRAY_LAST(&page->blocks)) > 1) {
        page_total(page);
        page_literal(page, "");
        PAGE_NUMBERS(page, total.messages, total.bytes, total.send_ns / 1e9,
                     total.receive_ns / 1e9);
    }
    add_sizes_picture(page, profile, picture_name);
}

static int by_bytes(const void *left, const void *right)
{
    const struct matrix_cell *a = *(const struct matrix_cell *const *)left,
                             *b = *(const struct matrix_cell *const *)right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(a, b);
}

static void add_matrix(struct page *page, const struct profile *profile)
{
    ARRAY(const struct matrix_cell *) pairs = {0};
    for (size_t i = 0; i < profile->side * profile->side; i++)
        if (profile->matrix[i].messages > 0)
            ARRAY_PUSH(&pairs, &profile->matrix[i]);
    ARRAY_SORT(&pairs, by_bytes);
    /* The report has all of them in its picture. */
    pairs.count = page->is_report ? MINIMUM(pairs.count, (size_t)50) : pairs.count;
    page_table(page, "matrix",
               profile->ranks_per_cell > 1
                   ? page_format(page, "The busiest pairs, of groups of %zu ranks",
                                 profile->ranks_per_cell)
                   : "The busiest pairs of ranks",
               6);
    PAGE_COLUMNS(page, {"sender", "Sender", UNIT_COUNT}, {"receiver", "Receiver", UNIT_COUNT},
                 {"ranks", NULL, UNIT_COUNT}, {"messages", "Messages", UNIT_COUNT},
                 {"bytes", "Bytes", UNIT_BYTES});
    for (size_t i = 0; i < pairs.count; i++) {
        size_t index = (size_t)(pairs.items[i] - profile->matrix), ranks = profile->ranks_per_cell;
        size_t sender = index / profile->side, receiver = index % profile->side;
        PAGE_NUMBERS(page, (double)(sender * ranks), (double)(receiver * ranks), (double)ranks,
                     pairs.items[i]->messages, pairs.items[i]->bytes);
    }
    ARRAY_FREE(&pairs);
}

static void add_regions(struct page *page, const char *key, const char *title,
                        const region_list *regions)
{
    page_table(page, key, title, SHOWN);
    PAGE_COLUMNS(page, {"count", "Visits", UNIT_COUNT}, {"inclusive_s", "Inclusive", UNIT_SECONDS},
                 {"exclusive_s", "Exclusive", UNIT_SECONDS}, {"mpi_s", "In MPI", UNIT_SECONDS},
                 {"name", "Name", UNIT_TEXT, .names_row = true});
    FOR_EACH (const struct region_profile, region, regions) {
        PAGE_NUMBERS(page, region->visits, region->inclusive_ns / 1e9, region->exclusive_ns / 1e9,
                     region->mpi_ns / 1e9);
        page_text(page, region->name);
    }
}

static void add_side_by_side(struct page *page, bool by_share)
{
    const struct series *series = page->series;
    struct names names = {0};
    for (size_t run = series->count; run-- > 0;)
        for (size_t i = 0; i < series->items[run].profile->calls.count; i++)
            names_add(&names, series->items[run].profile->calls.items[i].name);
    page_table(page, NULL, by_share ? "Share of the ranks' time" : "Calls per rank", SHOWN);
    PAGE_COLUMNS(page, {NULL, "Call", UNIT_TEXT});
    page_run_columns(page, by_share ? UNIT_SHARE : UNIT_AMOUNT);
    for (size_t name = 0; name < names.count; name++) {
        page_text(page, names_text(&names, name));
        FOR_EACH (const struct run, run, series) {
            double value = 0;
            FOR_EACH (const struct call_profile, call, &run->profile->calls)
                value += strcmp(call->name, names_text(&names, name)) ? 0
                         : by_share ? call->time_ns / 1e9 / events_span_s(run->values)
                                    : call->count;
            PAGE_NUMBERS(page, value / run->values[METRIC_RANKS]);
        }
    }
    names_free(&names);
}

void profile_section(struct page *page)
{
    for (size_t run = 0; run < page->series->count; run++) {
        const struct profile *profile = page->series->items[run].profile;
        page_turn_to(page, run);
        if (!profile->calls.count)
            PAGE_SAY(page, "There are no MPI calls in the window.");
        add_calls(page, profile);
        add_collectives(page, profile);
        add_sites(page, profile);
        functions_section(page, run);
        /* The report has a section for devices. */
        if (!page->is_report)
            kernels_section(page, profile);
        files_table(page, profile);
        add_ranks(page, profile);
        add_matrix(page, profile);
        add_regions(page, "regions", "Regions, over all ranks", &profile->regions);
        add_regions(page, "call_paths", profile->paths.count > 1 ? "Regions by path" : NULL,
                    &profile->paths);
        sizes_table(page, profile, 0, INFINITY, "sizes");
        matrix_picture(page, run);
    }
    page->run = NO_RUN;
    if (page->series->count > 1) {
        page_add(page, BLOCK_HEADING, NULL, "Across the runs");
        functions_across_runs(page);
        add_side_by_side(page, true);
        add_side_by_side(page, false);
    }
}
