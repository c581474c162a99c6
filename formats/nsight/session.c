/* What an export says of its session: when and where it ran, and under which launcher. */
#include "formats/nsight/run.h"

#include "common/text.h"

/* The variables with a process's rank and the number of ranks. The first pair that is set counts.
 */
static const char *const launcher_variables[][2] = {
    {"OMPI_COMM_WORLD_RANK=", "OMPI_COMM_WORLD_SIZE="},
    {"PMI_RANK=", "PMI_SIZE="},
    {"SLURM_PROCID=", "SLURM_STEP_NUM_TASKS="},
};

struct session {
    struct trace *trace;
    struct export_file *file;
    int64_t variables[COUNT_OF(launcher_variables)][2]; /* each value + 1, or 0 */
    char command[MAX_NAME_BYTES];
};

/* NAME=VALUE or NAME="VALUE" */
static void take_variable(struct session *session, const char *text)
{
    for (size_t i = 0; i < 2 * COUNT_OF(launcher_variables); i++) {
        const char *name = launcher_variables[i / 2][i % 2];
        if (!text_starts(text, name))
            continue;
        const char *digits = text + strlen(name) + (text[strlen(name)] == '"');
        long value = *digits >= '0' && *digits <= '9' ? strtol(digits, NULL, 10) : -1;
        session->variables[i / 2][i % 2] = value <= MAX_RANKS ? value + 1 : 0;
    }
}

static bool take_start(void *context, const struct row *row)
{
    const struct session *session = context;
    if (row->values[0] > 0 && row->values[0] <= MAX_TIME_NS)
        session->file->session_ns = row->values[0];
    return true;
}

static bool take_system(void *context, const struct row *row)
{
    struct session *session = context;
    struct trace *trace = session->trace;
    const char *name = row_text(row, 0), *value = row_text(row, 1);
    char text[256];
    TEXT_PRINT(text, "%s", value);
    if (strcmp(name, "Hostname") == 0)
        trace_set_text(trace, &session->file->node, text);
    if (strcmp(name, "CpuDescription") == 0 && !trace->notes[NOTE_CPU_NAME])
        trace_set_text(trace, &trace->notes[NOTE_CPU_NAME], text);
    if (strcmp(name, "DeviceEnvironment") == 0)
        for (const char *at = value; *at; at += strcspn(at, ";"), at += *at == ';')
            take_variable(session, at);
    return true;
}

static bool take_capture(void *context, const struct row *row)
{
    struct session *session = context;
    const char *name = row_text(row, 0), *value = row_text(row, 1);
    size_t length = strlen(session->command);
    if (strcmp(name, "PROCESS_0:ENVIRONMENT_VARIABLE") == 0)
        take_variable(session, value);
    if (strcmp(name, "PROCESS_0:COMMAND") == 0 || text_starts(name, "PROCESS_0:ARGUMENT_"))
        text_print(session->command + length, sizeof session->command - length, "%s%s",
                   length ? " " : "", value);
    return true;
}

bool survey_session(struct file_scan *scan)
{
    struct trace *trace = scan->run->trace;
    struct export_file *file = &scan->run->files.items[scan->file];
    struct session session = {.trace = trace, .file = file};
    if (!database_scan(scan->database, "TARGET_INFO_SESSION_START_TIME", "utcEpochNs", take_start,
                       &session) ||
        !database_scan(scan->database, "TARGET_INFO_SYSTEM_ENV", "name value", take_system,
                       &session) ||
        !database_scan(scan->database, "META_DATA_CAPTURE", "name value", take_capture, &session))
        return false;
    file->launcher_rank = -1;
    for (size_t i = COUNT_OF(launcher_variables); i-- > 0;) {
        if (session.variables[i][0] && session.variables[i][0] < session.variables[i][1]) {
            file->launcher_rank = session.variables[i][0] - 1;
            file->launcher_ranks = session.variables[i][1] - 1;
        }
    }
    if (scan->file == 0) {
        trace_set_text(trace, &trace->notes[NOTE_COMMAND], session.command);
        trace_set_date(trace, file->session_ns);
    }
    return true;
}
