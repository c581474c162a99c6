#include "tracer/counters/events.h"

#include "common/formula_files.h"
#include "common/text.h"
#include "formats/model/counter_names.h"
#include "formats/model/turn_names.h"
#include "tracer/core/recorder.h"
#include "tracer/counters/processor.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

/* What the main thread has opened or is trying to, which the other threads repeat. */
static struct event_list plan;

/* Instructions and cycles, or nothing if the machine has no counters. */
static struct event_list basics;

static size_t most_values;

/* Each event of each thread takes a descriptor, which the application may need. So events are
 * opened only while no more than 1/PART of `ulimit -n` would be in use. */
enum { MAIN_THREAD_PART = 2, WORKER_PART = 8 };

static bool has_spare_descriptors(unsigned part, size_t wanted)
{
    struct rlimit limit;
    int lowest = open("/", O_PATH | O_CLOEXEC);
    if (lowest >= 0)
        close(lowest);
    return lowest >= 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
           (size_t)lowest + wanted <= limit.rlim_cur / part;
}

static size_t planned(enum event_way way)
{
    size_t count = 0;
    for (size_t i = 0; i < plan.count; i++)
        count += plan.items[i].way == way;
    return count;
}

static size_t planned_values(void)
{
    return plan.count + (VALUES_OF_TURNS - 1) * planned(IN_TURNS);
}

/* Instructions and cycles never take turns, and the kernel counts them if PAPI has no preset. */
static void plan_event(struct event event, enum event_way way)
{
    for (size_t i = 0; i < plan.count; i++)
        if (plan.items[i].name == event.name)
            return;
    event.way =
        event.is_generic && (way != THROUGH_PAPI || !papi_knows(event.name)) ? FROM_KERNEL : way;
    if (plan.count < COUNT_OF(plan.items))
        plan.items[plan.count++] = event;
}

static void plan_list(const struct event_list *list, enum event_way way)
{
    for (size_t i = 0; i < list->count; i++)
        plan_event(list->items[i], way);
}

static void stop(struct event_set *set)
{
    papi_events_close(&set->papi);
    kernel_events_close(&set->kernel);
}

/* Starts the whole plan, or nothing. */
static bool start(struct event_set *set, struct error *error)
{
    if (planned_values() > most_values)
        return FAIL(error, "a trace holds no more counters");
    if (!kernel_events_open(&set->kernel, &plan, error))
        return false;
    if (papi_events_open(&set->papi, &plan, error))
        return true;
    kernel_events_close(&set->kernel);
    return false;
}

static bool start_with_basics(const struct event_list *list, enum event_way way,
                              struct event_set *set)
{
    plan.count = 0;
    plan_list(&basics, way);
    plan_list(list, way);
    if (!start(set, &(struct error){""}))
        plan.count = 0;
    return plan.count > 0;
}

/* Starts those events of the plan that fit, earlier ones first. The error names the others. */
static void start_what_fits(struct event_set *set, struct error *error)
{
    struct error cause;
    size_t wanted = plan.count;
    if (start(set, &cause))
        return;
    plan.count = 0;
    *error->text = '\0';
    for (size_t i = 0; i < wanted; i++) {
        plan.items[plan.count++] = plan.items[i];
        if (start(set, &cause)) {
            stop(set);
            continue;
        }
        struct error earlier = *error;
        error_set(error, "%s%s%s (%s)", earlier.text, *earlier.text ? ", " : "cannot count ",
                  plan.items[--plan.count].name, cause.text);
    }
    if (!start(set, error))
        plan.count = 0;
}

static bool is_known_to_papi(const struct event_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (!list->items[i].is_generic && !papi_knows(list->items[i].name))
            return false;
    return true;
}

static bool is_known_to_kernel(const struct event_list *list)
{
    return basics.count && event_list_has_codes(list);
}

static bool can_count(const struct event_list *list)
{
    return is_known_to_papi(list) || is_known_to_kernel(list);
}

/* A list that fits is best, as its counts are exact. Next is one whose events can take turns. */
static void start_best_choice(const struct event_choices *choices, struct event_set *set,
                              struct error *error)
{
    const struct event_list *first = choices->lists, *end = first + choices->count;
    for (const struct event_list *list = first; list < end; list++)
        if ((is_known_to_papi(list) && start_with_basics(list, THROUGH_PAPI, set)) ||
            (is_known_to_kernel(list) && start_with_basics(list, FROM_KERNEL, set)))
            return;
    for (const struct event_list *list = first; list < end; list++)
        if (is_known_to_kernel(list) && start_with_basics(list, IN_TURNS, set))
            return;
    enum event_way way = is_known_to_papi(first) ? THROUGH_PAPI : FROM_KERNEL;
    plan_list(&basics, way);
    plan_list(first, way);
    start_what_fits(set, error);
}

static void start_named_set(const char *name, const char *processor, struct event_set *set,
                            struct error *error)
{
    struct event_choices *choices = malloc(sizeof *choices);
    bool read = choices ? event_choices_find(name, processor, can_count, choices, error)
                        : FAIL(error, "out of memory");
    if (read && choices->count)
        start_best_choice(choices, set, error);
    else if (read && !basics.count)
        kernel_has_counters(error); /* that is the deeper cause */
    free(choices);
}

/* The name of an event has a capital or a colon, and that of a set has neither. */
static bool is_set(const char *wanted)
{
    return strspn(wanted, "abcdefghijklmnopqrstuvwxyz0123456789_") == strlen(wanted) &&
           !papi_knows(wanted);
}

static void start_wanted(const char *wanted, struct event_set *set, struct error *error)
{
    char processor[PROCESSOR_SIZE];
    processor_describe(processor);
    if (is_set(wanted)) {
        recorder_note(JOURNAL_PROCESSOR, "%s " FACT_ASKED "%s", processor, wanted);
        start_named_set(wanted, processor, set, error);
        if (*error->text)
            error_prefix(error, SET_FAILURE, wanted);
        return;
    }
    struct event_list list;
    recorder_note(JOURNAL_PROCESSOR, "%s", processor);
    event_list_parse(wanted, &list);
    plan_list(&list, THROUGH_PAPI);
    start_what_fits(set, error);
}

static void start_basics(struct event_set *set, struct error *error)
{
    if (start_with_basics(&basics, THROUGH_PAPI, set))
        return;
    plan_list(&basics, FROM_KERNEL);
    start_what_fits(set, error);
}

static void start_first(const char *wanted, struct event_set *set, struct error *error)
{
    if (kernel_has_counters(wanted ? &(struct error){""} : error))
        event_list_parse(COUNTER_INSTRUCTIONS "," COUNTER_CYCLES, &basics);
    else if (!wanted)
        return;
    /* The application's events come first: there are few counters, and PAPI runs one set. */
    if (dlsym(RTLD_DEFAULT, "PAPI_library_init")) {
        error_set(error, "the application uses PAPI itself");
    } else if (!has_spare_descriptors(MAIN_THREAD_PART, 0)) {
        error_set(error, "the application has too few descriptors to spare (raise ulimit -n)");
    } else {
        papi_load();
        if (wanted)
            start_wanted(wanted, set, error);
        if (!plan.count && basics.count)
            start_basics(set, wanted ? &(struct error){""} : error);
    }
}

/* In the order of events_read. */
static void name_values(void)
{
    static const char *const turns[VALUES_OF_TURNS] = {TURN_COUNT, TURN_WANTED_NS, TURN_COUNTED_NS};
    for (enum event_way way = THROUGH_PAPI; way <= IN_TURNS; way++)
        for (const struct event *event = plan.items; event < plan.items + plan.count; event++)
            for (size_t i = 0; event->way == way && i < (way == IN_TURNS ? VALUES_OF_TURNS : 1);
                 i++) {
                char name[1024];
                TEXT_PRINT(name, "%s%s", way == IN_TURNS ? turns[i] : "", event->name);
                journal_append(&recorder.journal, CHUNK_COUNTER, 0, NULL, 0, name);
            }
}

size_t events_open(const char *wanted, size_t most, struct event_set *set)
{
    struct error error = {""};
    *set = (struct event_set){0};
    plan.count = basics.count = 0;
    most_values = most;
    start_first(wanted, set, &error);
    name_values();
    if (wanted && *error.text && recorder.rank == 0)
        recorder_warn("%s; recording goes on without", error.text);
    if (*error.text)
        recorder_note(JOURNAL_NO_COUNTERS, "%s", error.text);
    else if (wanted)
        recorder_note(JOURNAL_NO_COUNTERS, "--counters named others");
    return planned_values();
}

void events_close(struct event_set *set)
{
    stop(set);
    if (planned(THROUGH_PAPI))
        papi_forget_thread();
}

bool events_open_again(struct event_set *set)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool warned;
    struct error cause = {
        "they would take descriptors that the application may need (raise ulimit -n)"};
    *set = (struct event_set){0};
    pthread_mutex_lock(&lock);
    bool spare = has_spare_descriptors(WORKER_PART, plan.count),
         started = spare && start(set, &cause);
    if (spare && !started)
        events_close(set);
    if (!started && !warned)
        recorder_note(JOURNAL_WARNING, "some threads have no counters: %s", cause.text);
    warned |= !started;
    pthread_mutex_unlock(&lock);
    return started;
}

bool events_read(struct event_set *set, uint64_t *values)
{
    return papi_events_read(&set->papi, values) &&
           kernel_events_read(&set->kernel, values + set->papi.count);
}
