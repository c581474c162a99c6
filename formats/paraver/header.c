#include "formats/paraver/header.h"

#include "common/text.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#define MALFORMED(error, what) FAIL(error, "its header is malformed where it should give %s", what)

static bool parse_duration(const char **at, struct paraver_header *header, struct error *error)
{
    static const struct {
        const char *suffix;
        int64_t unit_ns;
    } units[] = {{"_ns", 1}, {"_us", 1000}, {"_ms", 1000000}, {"", 1000}};
    uint64_t duration;
    if (!take_char(at, ':') || !take_number(at, &duration))
        return MALFORMED(error, "the duration");
    size_t unit = 0;
    while (!text_starts(*at, units[unit].suffix))
        unit++;
    *at += strlen(units[unit].suffix);
    header->unit_ns = units[unit].unit_ns;
    if (duration > (uint64_t)(MAX_SPAN_NS / header->unit_ns))
        return FAIL(error, "its header declares a duration of more than a year");
    header->duration_ns = (int64_t)duration * header->unit_ns;
    return true;
}

/* TASKS(THREADS:NODE,THREADS:NODE,...), with a pair for each task. */
static bool parse_application(const char **at, struct paraver_header *header, struct error *error)
{
    uint64_t tasks, threads, node;
    if (!take_number(at, &tasks) || !take_char(at, '(') || tasks == 0)
        return MALFORMED(error, "an application's tasks");
    if (tasks > MAX_RANKS)
        return FAIL(error, "it declares %" PRIu64 " ranks, more than the limit of %u", tasks,
                    MAX_RANKS);
    ARRAY_PUSH(&header->applications,
               (struct paraver_application){(uint32_t)header->tasks.count, (uint32_t)tasks, false});
    for (uint64_t task = 0; task < tasks; task++) {
        if (!take_number(at, &threads) || !take_char(at, ':') || !take_number(at, &node) ||
            threads == 0 || node > UINT32_MAX || !take_char(at, task + 1 < tasks ? ',' : ')'))
            return MALFORMED(error, "a task's threads and node");
        if (header->streams + MINIMUM(threads, UINT32_MAX) > MAX_THREADS)
            return FAIL(error, "it has more than the limit of %u threads", MAX_THREADS);
        ARRAY_PUSH(&header->tasks, (struct paraver_task){(uint32_t)header->streams,
                                                         (uint32_t)threads, (uint32_t)node});
        header->streams += threads;
    }
    /* A number after a comma counts the communicators, unless it starts the next application. */
    const char *after = *at;
    if (take_char(&after, ',') && take_number(&after, &tasks) && *after != '(')
        *at = after;
    return true;
}

static void parse_date(const char *text, struct paraver_header *header)
{
    struct tm date = {0};
    if (strptime(text + strcspn(text, "("), "(%d/%m/%Y at %H:%M", &date) && date.tm_year >= 100)
        strftime(header->date, sizeof header->date, "%Y-%m-%d %H:%M", &date);
}

bool header_parse(const char *text, const struct trace *trace, struct paraver_header *header,
                  struct error *error)
{
    const char *at = strchr(text, ')');
    uint64_t nodes, applications;
    if (!at)
        return MALFORMED(error, "the date");
    at++;
    parse_date(text, header);
    if (!parse_duration(&at, header, error))
        return false;
    if (!take_char(&at, ':') || !take_number(&at, &nodes))
        return MALFORMED(error, "the nodes");
    if (take_char(&at, '(')) {
        at += strspn(at, "0123456789,");
        take_char(&at, ')');
    }
    if (!take_char(&at, ':') || !take_number(&at, &applications) || applications == 0)
        return MALFORMED(error, "the number of applications");
    for (uint64_t i = 0; i < applications; i++) {
        if (!take_char(&at, ':') && !take_char(&at, ','))
            return MALFORMED(error, "an application");
        if (!parse_application(&at, header, error))
            return false;
    }
    return trace_admits_threads(trace, header->streams, error);
}
