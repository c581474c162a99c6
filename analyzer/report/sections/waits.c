/* Where ranks wait, for what, and the critical path. */
#include "analyzer/results/waits.h"
#include "analyzer/report/sections/sections.h"

enum { SHOWN = 10 };

static const struct column states[WAIT_STATES] = {
    {"late_sender_s", "Late sender", UNIT_SECONDS},
    {"late_receiver_s", "Late receiver", UNIT_SECONDS},
    {"wait_at_barrier_s", "At a barrier", UNIT_SECONDS},
    {"wait_at_nxn_s", "At an all-to-all", UNIT_SECONDS},
    {"late_broadcast_s", "Late broadcast", UNIT_SECONDS},
    {"early_reduce_s", "Early reduce", UNIT_SECONDS},
    {"other_wait_s", "Other", UNIT_SECONDS},
};

static double sum_of(const double *time_ns)
{
    double sum_ns = 0;
    for (size_t state = 0; state < WAIT_STATES; state++)
        sum_ns += time_ns[state];
    return sum_ns;
}

void waits_sites_table(struct page *page, const struct waits *waits, size_t shown_rows)
{
    page_table(page, "sites", "Where ranks wait", shown_rows);
    PAGE_COLUMNS(page, {"time_s", "Time", UNIT_SECONDS}, {"share", "Share", UNIT_SHARE},
                 {"count", "Calls", UNIT_COUNT}, {"state", NULL, UNIT_TEXT},
                 {NULL, "State", UNIT_TEXT}, {"location", "Call", UNIT_TEXT, .names_row = true});
    FOR_EACH (const struct keyed_time, site, &waits->sites) {
        PAGE_NUMBERS(page, (double)site->time_ns / 1e9,
                     (double)site->time_ns / sum_of(waits->total_ns), (double)site->count);
        page_text(page, page_format(page, "%.*s", (int)strlen(states[site->b].key) - 2,
                                    states[site->b].key));
        page_text(page, states[site->b].label);
        page_text(page, site->name);
    }
}

static void add_activities(struct page *page, const char *key, const char *title,
                           const struct time_by_key *sums, double whole_ns)
{
    page_table(page, key, title, SHOWN);
    PAGE_COLUMNS(page, {"time_s", "Time", UNIT_SECONDS}, {"share", "Share", UNIT_SHARE},
                 {"count", "Visits", UNIT_COUNT}, {"activity", "What", UNIT_TEXT},
                 {"location", "Where", UNIT_TEXT, .names_row = true});
    FOR_EACH (const struct keyed_time, sum, sums) {
        PAGE_NUMBERS(page, (double)sum->time_ns / 1e9, (double)sum->time_ns / whole_ns,
                     (double)sum->count);
        page_text(page, sum->b == IN_STEP ? "call" : "burst");
        page_text(page, sum->name);
    }
}

static int by_waiting_caused(const void *left, const void *right)
{
    const struct rank_waits *a = *(const struct rank_waits *const *)left,
                            *b = *(const struct rank_waits *const *)right;
    return a->caused_ns != b->caused_ns ? COMPARE(b->caused_ns, a->caused_ns) : COMPARE(a, b);
}

static void add_ranks(struct page *page, const struct waits *waits, bool for_people)
{
    ARRAY(const struct rank_waits *) order = {0};
    FOR_EACH (const struct rank_waits, rank, &waits->ranks)
        ARRAY_PUSH(&order, rank);
    if (for_people)
        ARRAY_SORT(&order, by_waiting_caused);
    page_table(page, for_people ? NULL : "per_rank",
               for_people ? "Ranks, by the waiting that they cause" : NULL, SHOWN);
    PAGE_COLUMNS(page, {"rank", "Rank", UNIT_COUNT}, {"caused_s", "Waiting caused", UNIT_SECONDS},
                 {"critical_path_s", "On the critical path", UNIT_SECONDS},
                 {"waiting_s", "Own waiting", UNIT_SECONDS});
    for (size_t state = 0; state < WAIT_STATES; state++)
        PAGE_COLUMNS(page, {states[state].key, NULL, UNIT_SECONDS});
    for (size_t i = 0; i < order.count; i++) {
        const struct rank_waits *rank = order.items[i];
        PAGE_NUMBERS(page, (double)(rank - waits->ranks.items), rank->caused_ns / 1e9,
                     rank->critical_ns / 1e9, sum_of(rank->waited_ns) / 1e9);
        for (size_t state = 0; state < WAIT_STATES; state++)
            PAGE_NUMBERS(page, rank->waited_ns[state] / 1e9);
    }
    ARRAY_FREE(&order);
}

void waits_section(struct page *page)
{
    for (size_t run = 0; run < page->series->count; run++) {
        const struct waits *waits = page->series->items[run].waits;
        if (!waits)
            continue;
        page_turn_to(page, run);
        page_add(page, BLOCK_RECORD, "totals", "Waiting, over all ranks")->has_total = true;
        for (size_t state = 0; state < WAIT_STATES; state++)
            page_field(page, states[state].key,
                       waits->total_ns[state] > 0 ? states[state].label : NULL, UNIT_SECONDS,
                       waits->total_ns[state] / 1e9);
        page_field(page, "waiting_s", "All", UNIT_SECONDS, sum_of(waits->total_ns) / 1e9);
        page_field(page, "critical_path_s", NULL, UNIT_SECONDS, waits->critical_ns / 1e9);
        waits_sites_table(page, waits, SHOWN);
        add_activities(page, "causes", "The root causes of the waiting", &waits->causes,
                       sum_of(waits->total_ns));
        add_activities(page, "critical_path", "What lies on the critical path", &waits->critical,
                       waits->critical_ns);
        add_ranks(page, waits, true);
        add_ranks(page, waits, false);
    }
    page->run = NO_RUN;
}
