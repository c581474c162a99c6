#include "tests/support/script.h"

#include "common/text.h"
#include "formats/model/device_work.h"
#include "formats/model/loading.h"

#include <math.h>
#include <stdio.h>

struct scripted_op {
    struct op op;
    uint64_t request;
};

struct scripted_step {
    int32_t rank;
    uint32_t thread;
    struct step step;
    bool begins, counted;
    int64_t sample_every_ns; /* it is no step, but samples at its site */
    uint64_t counters[MAX_COUNTERS];
    size_t first_op;
};

struct script {
    struct trace *trace;
    ARRAY(struct scripted_step) steps;
    ARRAY(struct scripted_op) ops;
    work_list work;
};

static void require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "trace script: %s\n", what);
    abort();
}

static int64_t time_of(const char *text)
{
    require(text != NULL, "a time is missing");
    return llround(strtod(text, NULL) * 1000);
}

static uint32_t group_of(struct trace *trace, const char *list, const char **rest)
{
    int32_t ranks[256];
    size_t count = 0;
    for (char *end; count < COUNT_OF(ranks); list = end + (*end == ',')) {
        ranks[count] = (int32_t)strtol(list, &end, 10);
        if (end == list)
            break;
        count++;
    }
    *rest = list;
    return comms_add_group(&trace->comms, ranks, count);
}

static uint8_t collective_of(const char *name)
{
    static const char *const others[] = {"create", "destroy", "init", "neighbour", "sync"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strcmp(name, others[i]) == 0)
            return (uint8_t)(COLLECTIVE_CREATE + i);
    return routine_classify(name).collective;
}

static bool add_file_op(struct script *script, struct scripted_step *step, const char *word)
{
    bool reads = text_starts(word, "reads:"), writes = text_starts(word, "writes:");
    if (!reads && !writes && !text_starts(word, "file:"))
        return false;
    uint32_t file = names_add(&script->trace->files, strchr(word, ':') + 1);
    enum file_access access = reads ? FILE_READ : writes ? FILE_WRITE : FILE_OTHER;
    ARRAY_PUSH(&script->ops, (struct scripted_op){file_op(file, access, 0), NO_REQUEST});
    step->step.op_count++;
    return true;
}

static bool add_op(struct script *script, struct scripted_step *step, const char *word)
{
    static const struct {
        const char *word;
        uint8_t kind, mode;
    } kinds[] = {{"send:", OP_SEND, 0},
                 {"recv:", OP_RECV, 0},
                 {"probe:", OP_PROBE, MODE_PROBED},
                 {"irecv", OP_RECV, MODE_OPEN},
                 {"icoll", OP_COLLECTIVE, MODE_OPEN},
                 {"sent", OP_SEND_DONE, 0},
                 {"recvd:", OP_RECV_DONE, 0},
                 {"coll_done:", OP_COLLECTIVE_DONE, 0},
                 {"coll", OP_COLLECTIVE, 0},
                 {"cancelled", OP_CANCELLED, 0},
                 {"flush:", OP_FLUSH, 0},
                 {"signal:", OP_SEND, MODE_SIGNAL},
                 {"await:", OP_RECV, MODE_SIGNAL},
                 {"skip_sends:", OP_SKIPPED_SENDS, 0},
                 {"skip_recvs:", OP_SKIPPED_RECVS, 0},
                 {"skip_colls", OP_SKIPPED_COLLECTIVES, 0}};
    size_t i = 0;
    while (i < COUNT_OF(kinds) && !text_starts(word, kinds[i].word))
        i++;
    if (i == COUNT_OF(kinds))
        return add_file_op(script, step, word);
    const char *value = word + strlen(kinds[i].word);
    const struct routine *routine = &script->trace->routines.items[step->step.routine];
    struct op op = {.kind = kinds[i].kind, .mode = kinds[i].mode};
    if (op_has_comm(&op))
        op.peer = op_needs_peer(&op) ? (int32_t)strtol(value, NULL, 10) : PEER_NONE;
    op.mode |= op.kind == OP_SEND ? routine->send_mode : 0;
    if (op_is_collective(&op) && op_has_comm(&op))
        op.collective = *value ? collective_of(value) : routine->collective;
    if (op.kind == OP_FLUSH) {
        op.offset_ns = time_of(value) - step->step.enter_ns;
        op.length_ns = time_of(strchr(value, ':') + 1) - time_of(value);
    }
    ARRAY_PUSH(&script->ops, (struct scripted_op){op, NO_REQUEST});
    step->step.op_count++;
    return true;
}

static bool set_counter(struct trace *trace, struct scripted_step *step, const char *word,
                        uint64_t number)
{
    static const char *const names[][2] = {{"ins=", COUNTER_INSTRUCTIONS},
                                           {"cyc=", COUNTER_CYCLES},
                                           {"cpu=", COUNTER_CPU_TIME},
                                           {"pre=", COUNTER_PREEMPTIONS}};
    uint32_t id =
        *word == '@' ? names_add_bytes(&trace->counters, word + 1, strcspn(word + 1, "=")) : NO_ID;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        id = text_starts(word, names[i][0]) ? names_add(&trace->counters, names[i][1]) : id;
    if (id < MAX_COUNTERS) {
        step->counted = true;
        step->counters[id] = number;
    }
    return id < MAX_COUNTERS;
}

static uint32_t site_of(struct trace *trace, const char *path)
{
    char *copy = allocated(strdup(path)), *rest;
    uint32_t site = 0;
    for (char *name = strtok_r(copy, "^", &rest); name; name = strtok_r(NULL, "^", &rest)) {
        char *file = strchr(name, '@'), *line = file ? strchr(file, ':') : NULL;
        struct frame_source frame = {.function = name};
        if (line) {
            *file++ = *line++ = '\0';
            frame = (struct frame_source){name, file, 1, file, (uint32_t)strtoul(line, NULL, 10)};
        }
        site = call_tree_add_site(&trace->tree, site, call_tree_add_source(&trace->tree, &frame));
    }
    free(copy);
    return site;
}

static void apply_setting(struct script *script, struct scripted_step *step, const char *word)
{
    const char *value = strchr(word, '=') ? strchr(word, '=') + 1 : "", *rest;
    uint64_t number = strtoull(value, NULL, 10);
    if (set_counter(script->trace, step, word, number))
        return;
    if (text_starts(word, "site=")) {
        step->step.site = call_tree_mark_call(&script->trace->tree, site_of(script->trace, value));
        return;
    }
    require(step->step.op_count > 0 && script->ops.items, word);
    struct op *op = &ARRAY_LAST(&script->ops)->op;
    if (text_starts(word, "req="))
        ARRAY_LAST(&script->ops)->request = number;
    else if (text_starts(word, "tag="))
        op->tag = (int64_t)number;
    else if (text_starts(word, "bytes=") || text_starts(word, "count="))
        op->bytes = number;
    else if (text_starts(word, "calls="))
        op->file_calls = number;
    else if (text_starts(word, "comm="))
        op->comm = (uint32_t)number;
    else if (text_starts(word, "root="))
        op->peer = (int32_t)number;
    else if (text_starts(word, "sources="))
        op->peer = (int32_t)group_of(script->trace, value, &rest);
    else if (text_starts(word, "as="))
        op->collective = collective_of(value);
    else if (strcmp(word, "probed") == 0)
        op->mode |= MODE_PROBED;
    else
        require(false, word);
    if (op_is_collective(op))
        op->received_bytes = op->bytes;
}

static const char *spelled(const char *name, enum step_kind kind, char text[256])
{
    const char *prefix = kind == STEP_IO ? IO_PREFIX : *name == '$' ? "!$omp " : "";
    text_print(text, 256, "%s%s", prefix, name + (*name == '$'));
    return text;
}

static void name_step(struct trace *trace, struct scripted_step *step, const char *name)
{
    static const char *const kinds[STEP_KIND_COUNT] = {"MPI_", "enter:", "leave:", "flush", "off",
                                                       "io",   "absent", "idle",   "end"};
    require(name != NULL, "a step has no name");
    step->begins = strcmp(name, "begin") == 0;
    while (!step->begins && step->step.kind < STEP_KIND_COUNT &&
           !text_starts(name, kinds[step->step.kind]))
        step->step.kind++;
    require(step->step.kind < STEP_KIND_COUNT, name);
    char text[256];
    if (!step->begins && (step->step.kind <= STEP_LEAVE || strchr(name, ':')))
        step->step.routine =
            trace_add_routine(trace, step->step.kind == STEP_CALL
                                         ? name
                                         : spelled(strchr(name, ':') + 1, step->step.kind, text));
}

static void parse_step(struct script *script, char *line)
{
    struct trace *trace = script->trace;
    struct error error;
    char *rest, *dot;
    struct scripted_step step = {.rank = (int32_t)strtol(strtok_r(line, " ", &rest), &dot, 10),
                                 .first_op = script->ops.count};
    step.thread = *dot == '.' ? (uint32_t)strtoul(dot + 1, NULL, 10) : 0;
    step.step.enter_ns = time_of(strtok_r(NULL, " ", &rest));
    step.step.leave_ns = time_of(strtok_r(NULL, " ", &rest));
    const char *name = strtok_r(NULL, " ", &rest);
    bool is_span = name && text_starts(name, "in:");
    if (is_span)
        step.step = (struct step){step.step.enter_ns, step.step.leave_ns,
                                  trace_add_routine(trace, name + 3), .kind = STEP_ENTER};
    else if (name && text_starts(name, "samples:"))
        step.sample_every_ns = time_of(strchr(name, ':') + 1);
    else
        name_step(trace, &step, name);
    for (const char *word; (word = strtok_r(NULL, " ", &rest));)
        if (strchr(word, '=') || !add_op(script, &step, word))
            apply_setting(script, &step, word);
    bool known = step.thread == 0;
    for (size_t i = trace->ranks.count; i < trace->threads.count; i++)
        known |= trace->threads.items[i].rank == step.rank &&
                 trace->threads.items[i].index == step.thread;
    require(known || trace_add_thread(trace, step.rank, step.thread, &error), "too many threads");
    if (is_span) {
        ARRAY_PUSH(&script->steps, step);
        ARRAY_LAST(&script->steps)->step.leave_ns = step.step.enter_ns;
        step.step = (struct step){step.step.leave_ns, step.step.leave_ns, step.step.routine,
                                  .kind = STEP_LEAVE};
        step.counted = false;
    }
    ARRAY_PUSH(&script->steps, step);
}

/* The value of the word KEY=VALUE among the words, or NULL. */
static const char *setting_among(char *const *words, const char *key)
{
    while (*words && !text_starts(*words, key))
        words++;
    return *words ? *words + strlen(key) : NULL;
}

static uint32_t stream_of(struct trace *trace, int32_t rank, const char *name, char *const *words)
{
    for (uint32_t id = 0; id < trace->devices.streams.count; id++) {
        const struct device_stream *stream = &trace->devices.streams.items[id];
        if (stream->rank == rank && strcmp(trace_text(trace, stream->name), name) == 0)
            return id;
    }
    const char *device = setting_among(words, "device=");
    return devices_add_stream(trace, rank,
                              (struct stream_description){name, device ? device : "GPU 0",
                                                          setting_among(words, "model="),
                                                          setting_among(words, "address=")});
}

static void parse_work(struct script *script, char *line)
{
    static const char *const kinds[WORK_KINDS] = {"kernel:", "copy:", "memset:"};
    struct trace *trace = script->trace;
    char *words[16] = {0}, *rest;
    for (size_t i = 0; i + 1 < COUNT_OF(words); i++)
        words[i] = strtok_r(i ? NULL : line, " ", &rest);
    require(words[4] != NULL, "work needs a rank, a stream, two times and a name");
    const char *launch = setting_among(words, "launch="), *bytes = setting_among(words, "bytes="),
               *site = setting_among(words, "site="), *thread = setting_among(words, "thread=");
    struct device_work work = {
        .launch_ns = launch ? time_of(launch) : NO_TIME,
        .time = {time_of(words[2]), time_of(words[3])},
        .bytes = bytes ? strtoull(bytes, NULL, 10) : 0,
        .stream = stream_of(trace, (int32_t)strtol(words[0], NULL, 10), words[1], words),
        .site = site ? call_tree_mark_call(&trace->tree, site_of(trace, site)) : 0,
        .thread = thread ? (uint32_t)strtoul(thread, NULL, 10) : 0};
    while (work.kind < WORK_KINDS && !text_starts(words[4], kinds[work.kind]))
        work.kind++;
    require(work.kind < WORK_KINDS, words[4]);
    work.name = trace_add_routine(trace, strchr(words[4], ':') + 1);
    ARRAY_PUSH(&script->work, work);
}

static bool store_work(struct script *script, struct error *error)
{
    struct trace *trace = script->trace;
    work_list of_rank = {0};
    bool stored = true;
    for (int32_t rank = 0; stored && rank < (int32_t)trace->devices.ranks.count; rank++) {
        FOR_EACH (const struct device_work, work, &script->work)
            if (trace->devices.streams.items[work->stream].rank == rank)
                ARRAY_PUSH(&of_rank, *work);
        stored = work_store(trace, rank, &of_rank, error);
    }
    ARRAY_FREE(&of_rank);
    ARRAY_FREE(&script->work);
    return stored && work_settle(trace, error);
}

static void parse_track(struct trace *trace, char *line)
{
    char *rest;
    int32_t rank = (int32_t)strtol(line, &line, 10);
    enum track_kind kind = (enum track_kind)strtol(line, &line, 10);
    struct track *track = trace_add_track(trace, kind, rank, strtok_r(line, " ", &rest));
    for (const char *word; (word = strtok_r(NULL, " ", &rest));)
        track_add(track, (struct sample){time_of(word), strtoll(strchr(word, ':') + 1, NULL, 10)});
}

static void parse_line(struct script *script, char *line)
{
    struct trace *trace = script->trace;
    struct error error;
    char *name;
    const char *rest;
    line += strspn(line, " ");
    if (text_starts(line, "ranks ")) {
        require(trace_set_ranks(trace, strtoul(line + 6, NULL, 10), &error), "wrong ranks");
        trace_find_world(trace);
    } else if (text_starts(line, "comm ")) {
        struct comm comm = {group_of(trace, line + 5, &rest), NO_ID, 0};
        comm.second = strchr(rest, '/') ? group_of(trace, strchr(rest, '/') + 1, &rest) : NO_ID;
        comms_add(&trace->comms, comm);
    } else if (text_starts(line, "node ") || text_starts(line, "cpus ")) {
        size_t rank = strtoul(line + 5, &name, 10);
        trace_set_text(trace,
                       &trace->ranks.items[rank].texts[*line == 'n' ? TEXT_NODE : TEXT_BINDING],
                       name + 1);
    } else if (text_starts(line, "interval ")) {
        FOR_EACH (struct rank, rank, &trace->ranks)
            rank->facts[FACT_SAMPLE_INTERVAL_NS] = time_of(line + 9);
    } else if (text_starts(line, "short ")) {
        trace->flags |= TRACE_SAMPLED_COUNTERS;
        FOR_EACH (struct rank, rank, &trace->ranks)
            rank->facts[FACT_SHORT_BURST_NS] = time_of(line + 6);
    } else if (text_starts(line, "processor ")) {
        trace_set_text(trace, &trace->notes[NOTE_PROCESSOR], line + 10);
    } else if (text_starts(line, "track ")) {
        parse_track(trace, line + 6);
    } else if (text_starts(line, "work ")) {
        parse_work(script, line + 5);
    } else if (*line) {
        parse_step(script, line);
    }
}

static bool feed_thread(void *context, struct thread_load *load)
{
    const struct script *script = context;
    for (const struct scripted_step *line = script->steps.items; line < ARRAY_END(&script->steps);
         line++) {
        if (line->rank != load->thread->rank || line->thread != load->thread->index)
            continue;
        if (!load->begun)
            thread_load_begin(load, line->begins ? line->step.enter_ns : 0);
        struct step step = line->step;
        for (int64_t at_ns = step.enter_ns; line->sample_every_ns && at_ns < step.leave_ns;
             at_ns += line->sample_every_ns)
            encoder_sample(&load->builder.encoder, at_ns, step.site);
        if (line->sample_every_ns)
            continue;
        step.counters = line->counted ? line->counters : NULL;
        load->end_ns = step.leave_ns;
        load->end_counters = step.kind == STEP_END ? step.counters : NULL;
        for (size_t i = line->first_op; i < line->first_op + step.op_count; i++)
            if (!builder_op(&load->builder, &script->ops.items[i].op, script->ops.items[i].request,
                            step.leave_ns, load->error))
                return false;
        if (!line->begins && step.kind != STEP_END &&
            !builder_step(&load->builder, &step, load->error))
            return false;
    }
    return true;
}

struct trace *script_trace(const char *text, struct resources resources)
{
    struct script script = {.trace = trace_create(resources)};
    struct error error = {""};
    char *copy = allocated(strdup(text)), *rest;
    script.trace->format = "script";
    for (char *line = strtok_r(copy, "\n;", &rest); line; line = strtok_r(NULL, "\n;", &rest))
        parse_line(&script, line);
    require(load_threads(script.trace, resources.jobs, feed_thread, &script, &error) &&
                store_work(&script, &error),
            error.text);
    free(copy);
    ARRAY_FREE(&script.steps);
    ARRAY_FREE(&script.ops);
    return script.trace;
}
