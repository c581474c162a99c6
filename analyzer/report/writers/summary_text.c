#include "analyzer/report/writers/summary_text.h"

#include "analyzer/report/writers/escape.h"
#include "common/quantity.h"
#include "common/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LISTED = 10, LISTED_STATES = 64 };

static void label(FILE *out, const char *text)
{
    fprintf(out, "%-12s", text);
}

static void print_field(FILE *out, const char *name, const char *value)
{
    if (!*value)
        return;
    label(out, name);
    put_plain(out, value);
    fputc('\n', out);
}

static void print_rest(FILE *out, size_t count, size_t shown)
{
    if (count > shown)
        fprintf(out, "  and %zu more (--format json lists all)\n", count - shown);
}

static void print_routines(FILE *out, const char *title, const routine_uses *uses, bool timed)
{
    if (uses->count)
        fprintf(out, "\n%s\n", title);
    for (size_t i = 0; i < MINIMUM(uses->count, LISTED); i++) {
        fprintf(out, "  %12" PRIu64 "  ", uses->items[i].count);
        if (timed)
            fprintf(out, "%9s  ", quantity_time(uses->items[i].time_s).text);
        put_plain(out, uses->items[i].name);
        fputc('\n', out);
    }
    print_rest(out, uses->count, LISTED);
}

static bool same_state(const struct rank_summary *a, const struct rank_summary *b)
{
    return a->present == b->present && strcmp(a->last_call, b->last_call) == 0;
}

/* Neighbours in one state share a line, so that the odd one out of a deadlock shows. */
static void print_last_calls(FILE *out, const struct summary *summary)
{
    size_t lines = 0;
    for (size_t first = 0, last; first < summary->ranks.count; first = last + 1) {
        const struct rank_summary *rank = &summary->ranks.items[first];
        double longest_s = rank->last_call_s;
        for (last = first;
             last + 1 < summary->ranks.count && same_state(rank, &summary->ranks.items[last + 1]);
             last++)
            longest_s = fmax(longest_s, summary->ranks.items[last + 1].last_call_s);
        if ((rank->present && !*rank->last_call) || ++lines > LISTED_STATES)
            continue;
        fputs(lines == 1 ? "\nWhere the ranks were last seen\n" : "", out);
        if (first == last)
            fprintf(out, "  rank %zu: ", first);
        else
            fprintf(out, "  ranks %zu-%zu: ", first, last);
        put_plain(out, rank->present ? rank->last_call : "no events");
        if (rank->present)
            fprintf(out, ", for %s%s", first == last ? "" : "up to ",
                    quantity_time(longest_s).text);
        fputc('\n', out);
    }
    print_rest(out, lines, LISTED_STATES);
}

static void print_placement(FILE *out, const struct summary *summary)
{
    if (!*summary->ranks.items[0].binding)
        return;
    fputs("\nPlacement\n", out);
    for (size_t i = 0; i < MINIMUM(summary->ranks.count, LISTED); i++) {
        const struct rank_summary *rank = &summary->ranks.items[i];
        fprintf(out, "  rank %zu: ", i);
        put_plain(out, rank->present ? rank->node : "unknown");
        fputs(*rank->binding ? ", CPUs " : "", out);
        put_plain(out, rank->binding);
        fputc('\n', out);
    }
    print_rest(out, summary->ranks.count, LISTED);
}

static void print_sizes(FILE *out, const struct summary *summary)
{
    label(out, "Ranks");
    fprintf(out, "%zu", summary->ranks.count);
    if (summary->threads > summary->ranks.count)
        fprintf(out, " with %zu threads", summary->threads);
    if (summary->nodes)
        fprintf(out, " on %zu node%s", summary->nodes, plural(summary->nodes));
    fputc('\n', out);
    print_field(out, "Duration", quantity_time(summary->duration_s).text);
    label(out, "MPI calls");
    fprintf(out, "%" PRIu64, summary->calls);
    if (summary->records < summary->calls)
        fprintf(out, " in %" PRIu64 " records", summary->records);
    fprintf(out, ", %" PRIu64 " of them collective\n", summary->collectives);
    label(out, "Messages");
    if (isnan(summary->messages))
        fputs("unknown\n", out);
    else
        fprintf(out, "%.0f matched, %.0f unmatched\n", summary->messages,
                summary->unmatched_messages);
    print_field(out, "Size", quantity_size(summary->size_bytes).text);
    if (!isnan(summary->growth_bytes_per_rank_s)) {
        label(out, "Growth");
        fprintf(out, "%s per rank and second\n",
                quantity_size(summary->growth_bytes_per_rank_s).text);
    }
    if (!isnan(summary->max_size_bytes_per_rank_s)) {
        label(out, "Budget");
        fprintf(out, "%s of --max-size per rank and second\n",
                quantity_size(summary->max_size_bytes_per_rank_s).text);
    }
}

void summary_print_text(FILE *out, const struct summary *summary)
{
    print_field(out, "Trace", summary->path);
    print_field(out, "Format", summary->format);
    print_field(out, "Producer", summary->producer);
    print_field(out, "Command", summary->command);
    print_sizes(out, summary);
    label(out, "Counters");
    for (size_t i = 0; i < summary->counters->count; i++) {
        fputs(i ? ", " : "", out);
        put_plain(out, names_text(summary->counters, i));
    }
    fputs(summary->counters->count ? "\n" : "none\n", out);
    print_field(out, "Complete", summary->complete ? "yes" : "no (see the warnings)");
    print_last_calls(out, summary);
    print_routines(out, "MPI calls by time, over all ranks", &summary->mpi_calls, true);
    if (summary->sites.count)
        fputs("\nCall sites by count\n", out);
    for (size_t i = 0; i < MINIMUM(summary->sites.count, LISTED); i++) {
        fprintf(out, "  %12" PRIu64 "  ", summary->sites.items[i].count);
        put_plain(out, summary->sites.items[i].site);
        fputc('\n', out);
    }
    print_rest(out, summary->sites.count, LISTED);
    print_routines(out, "Regions by visits", &summary->regions, false);
    print_placement(out, summary);
}
