/* What `info` says about a trace. */
#include "analyzer/results/summary.h"
#include "analyzer/report/sections/sections.h"
#include "common/quantity.h"
#include "common/text.h"

#include <inttypes.h>

enum { SHOWN = 10, SHOWN_STATES = 64 };

static void add_uses(struct page *page, const char *key, const char *title, const char *name_key,
                     const use_list *uses, bool timed)
{
    page_table(page, key, title, SHOWN);
    PAGE_COLUMNS(page, {name_key, NULL, UNIT_TEXT}, {"count", "", UNIT_COUNT, .least_width = 12},
                 {timed ? "time_s" : NULL, timed ? "" : NULL, UNIT_SECONDS, .least_width = 9},
                 {NULL, "", UNIT_TEXT});
    FOR_EACH (const struct use, use, uses) {
        page_literal(page, use->name);
        PAGE_NUMBERS(page, (double)use->count, use->time_s);
        page_literal(page, use->name);
    }
}

static void add_for_programs(struct page *page, const struct summary *summary)
{
    page_add(page, BLOCK_RECORD, "", NULL);
    page_text_field(page, "trace", summary->path);
    page_text_field(page, "format", summary->format);
    page_text_field(page, "producer", summary->producer);
    page_text_field(page, "command", summary->command);
    page_text_field(page, "date", summary->date);
    page_text_field(page, "processor", summary->cpu_name);
    page_text_field(page, "mpi_library", summary->mpi_library);
    PAGE_COLUMNS(page, {"ranks", NULL, UNIT_COUNT}, {"threads", NULL, UNIT_COUNT},
                 {"nodes", NULL, UNIT_COUNT}, {"duration_s", NULL, UNIT_SECONDS},
                 {"mpi_calls", NULL, UNIT_COUNT}, {"call_records", NULL, UNIT_COUNT},
                 {"collectives", NULL, UNIT_COUNT}, {"messages", NULL, UNIT_COUNT},
                 {"unmatched_messages", NULL, UNIT_COUNT}, {"size_bytes", NULL, UNIT_BYTES},
                 {"growth_bytes_per_rank_s", NULL, UNIT_AMOUNT},
                 {"max_size_bytes_per_rank_s", NULL, UNIT_AMOUNT}, {"samples", NULL, UNIT_COUNT});
    PAGE_NUMBERS(page, (double)summary->ranks.count, (double)summary->threads,
                 summary->nodes ? (double)summary->nodes : NAN, summary->duration_s,
                 (double)summary->calls, (double)summary->records, summary->collectives,
                 summary->messages, summary->unmatched_messages, summary->size_bytes,
                 summary->growth_bytes_per_rank_s, summary->max_size_bytes_per_rank_s,
                 summary->samples);
    PAGE_COLUMNS(page, {"devices", NULL, UNIT_COUNT}, {"streams", NULL, UNIT_COUNT},
                 {"kernels", NULL, UNIT_COUNT}, {"copies", NULL, UNIT_COUNT},
                 {"memsets", NULL, UNIT_COUNT});
    PAGE_NUMBERS(page, (double)summary->devices, (double)summary->streams,
                 (double)summary->work[WORK_KERNEL], (double)summary->work[WORK_COPY],
                 (double)summary->work[WORK_MEMSET]);
    page_list(page, "counters", summary->counters);
    page_add(page, BLOCK_RECORD, "", NULL);
    page_field(page, "complete", NULL, UNIT_FLAG, summary->complete);
    page_list(page, "warnings", summary->warnings);
    add_uses(page, "calls", NULL, "name", &summary->mpi_calls, true);
    add_uses(page, "regions", NULL, "name", &summary->regions, false);
    add_uses(page, "sites", NULL, "site", &summary->sites, false);
    page_table(page, "per_rank", NULL, 0);
    PAGE_COLUMNS(page, {"present", NULL, UNIT_FLAG}, {"node", NULL, UNIT_TEXT},
                 {"binding", NULL, UNIT_TEXT}, {"last_call", NULL, UNIT_TEXT},
                 {"last_call_s", NULL, UNIT_SECONDS});
    FOR_EACH (const struct rank_summary, rank, &summary->ranks) {
        PAGE_NUMBERS(page, rank->present);
        page_text(page, rank->node);
        page_text(page, rank->binding);
        page_text(page, rank->last_call);
        PAGE_NUMBERS(page, *rank->last_call ? rank->last_call_s : NAN);
    }
}

/* Nothing for an empty text. */
static void add_fact(struct page *page, const char *label, const char *text)
{
    if (*text) {
        page_text(page, label);
        page_text(page, text);
    }
}

static const char *rate_text(struct page *page, double bytes, const char *of)
{
    return isnan(bytes)
               ? ""
               : page_format(page, "%s%s per rank and second", quantity_size(bytes).text, of);
}

static const char *devices_text(struct page *page, const struct summary *summary)
{
    const uint64_t *work = summary->work;
    return summary->devices
               ? page_format(page,
                             "%zu with %zu stream%s: %" PRIu64 " kernel%s, %" PRIu64 " %s, %" PRIu64
                             " memset%s",
                             summary->devices, summary->streams, plural(summary->streams),
                             work[WORK_KERNEL], plural(work[WORK_KERNEL]), work[WORK_COPY],
                             work[WORK_COPY] == 1 ? "copy" : "copies", work[WORK_MEMSET],
                             plural(work[WORK_MEMSET]))
               : "";
}

static void add_facts(struct page *page, const struct summary *summary)
{
    const char *counters = summary->counters->count ? names_text(summary->counters, 0) : "none";
    for (size_t i = 1; i < summary->counters->count; i++)
        counters = page_format(page, "%s, %s", counters, names_text(summary->counters, i));
    const char *threads = summary->threads > summary->ranks.count
                              ? page_format(page, " with %zu threads", summary->threads)
                              : "";
    const char *nodes =
        summary->nodes ? page_format(page, " on %zu node%s", summary->nodes, plural(summary->nodes))
                       : "";
    const char *records = summary->records && summary->records < summary->calls
                              ? page_format(page, " in %" PRIu64 " records", summary->records)
                              : "";
    const char *collectives =
        isnan(summary->collectives)
            ? ""
            : page_format(page, ", %.0f of them collective", summary->collectives);
    page_table(page, NULL, "", SIZE_MAX);
    PAGE_COLUMNS(page, {NULL, "", UNIT_TEXT, .least_width = 10}, {NULL, "", UNIT_TEXT});
    add_fact(page, "Trace", summary->path);
    add_fact(page, "Format", summary->format);
    add_fact(page, "Producer", summary->producer);
    add_fact(page, "Command", summary->command);
    add_fact(page, "Date", summary->date);
    add_fact(page, "Processor", summary->cpu_name);
    add_fact(page, "MPI", summary->mpi_library);
    add_fact(page, "Ranks", page_format(page, "%zu%s%s", summary->ranks.count, threads, nodes));
    add_fact(page, "Devices", devices_text(page, summary));
    add_fact(page, "Duration", quantity_time(summary->duration_s).text);
    add_fact(page, "MPI calls",
             page_format(page, "%" PRIu64 "%s%s", summary->calls, records, collectives));
    add_fact(page, "Messages",
             isnan(summary->messages)
                 ? "unknown"
                 : page_format(page, "%.0f matched, %.0f unmatched", summary->messages,
                               summary->unmatched_messages));
    add_fact(page, "Size", quantity_size(summary->size_bytes).text);
    add_fact(page, "Growth", rate_text(page, summary->growth_bytes_per_rank_s, ""));
    add_fact(page, "Budget", rate_text(page, summary->max_size_bytes_per_rank_s, " of --max-size"));
    add_fact(page, "Counters", counters);
    add_fact(page, "Complete", summary->complete ? "yes" : "no (see the warnings)");
}

static bool same_state(const struct rank_summary *a, const struct rank_summary *b)
{
    return a->present == b->present && strcmp(a->last_call, b->last_call) == 0;
}

/* Neighbouring ranks in the same call share a line, so that the odd one out of a deadlock shows. */
static void add_last_calls(struct page *page, const struct summary *summary)
{
    page_table(page, NULL, "Where the ranks were last seen", SHOWN_STATES);
    PAGE_COLUMNS(page, {NULL, "", UNIT_TEXT});
    for (size_t first = 0, last; first < summary->ranks.count; first = last + 1) {
        const struct rank_summary *rank = &summary->ranks.items[first];
        double longest_s = rank->last_call_s;
        for (last = first;
             last + 1 < summary->ranks.count && same_state(rank, &summary->ranks.items[last + 1]);
             last++)
            longest_s = fmax(longest_s, summary->ranks.items[last + 1].last_call_s);
        const char *who = first == last ? page_format(page, "rank %zu", first)
                                        : page_format(page, "ranks %zu-%zu", first, last);
        if (!rank->present)
            page_text(page, page_format(page, "%s: no events", who));
        else if (*rank->last_call)
            page_text(page,
                      page_format(page, "%s: %s, for %s%s", who, rank->last_call,
                                  first == last ? "" : "up to ", quantity_time(longest_s).text));
    }
}

static void add_placement(struct page *page, const struct summary *summary)
{
    page_table(page, NULL, "Placement", SHOWN);
    PAGE_COLUMNS(page, {NULL, "", UNIT_TEXT});
    for (size_t i = 0; *summary->ranks.items[0].binding && i < summary->ranks.count; i++) {
        const struct rank_summary *rank = &summary->ranks.items[i];
        page_text(page,
                  page_format(page, "rank %zu: %s%s%s", i, rank->present ? rank->node : "unknown",
                              *rank->binding ? ", CPUs " : "", rank->binding));
    }
}

void summary_section(struct page *page, const struct summary *summary)
{
    add_for_programs(page, summary);
    add_facts(page, summary);
    add_last_calls(page, summary);
    add_uses(page, NULL, "MPI calls by time, over all ranks", NULL, &summary->mpi_calls, true);
    add_uses(page, NULL, "Call sites by count", NULL, &summary->sites, false);
    add_uses(page, NULL, "Regions by visits", NULL, &summary->regions, false);
    add_placement(page, summary);
}
