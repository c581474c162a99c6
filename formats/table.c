#include "formats/table.h"

#include "common/text.h"
#include "formats/folded/write.h"
#include "formats/nsight/nsight.h"
#include "formats/otf2/otf2.h"
#include "formats/pack/format.h"
#include "formats/paraver/paraver.h"
#include "formats/paraver/vocabulary.h"
#include "formats/perfetto/write.h"

static bool write_otf2(struct trace *trace, const struct derived *derived UNUSED,
                       const struct staging *staging, const char *name, struct error *error)
{
    char stem[PATH_MAX];
    trace_format_by_ending(name, stem);
    return otf2_write(trace, staging, stem, name, error);
}

/* If a file has the signatures of several rows, the last of them reads it. */
/* clang-format off */
const struct trace_format trace_formats[] = {
    {.name = "pack", .endings = {".poppack"}, .signature = {PACK_MAGIC, 0, PLAIN_ONLY},
     .read = pack_read, .divisible = true, .write = pack_write},
    {.name = "OTF2", .endings = {".otf2"}, .signature = {"OTF2", 2, PLAIN_ONLY},
     .read = otf2_read, .divisible = true,
     .write = write_otf2, .side_endings = {".def", ""},
     .check_replaceable = otf2_check_replaceable},
    {.name = "Paraver", .endings = {".prv", ".prv.gz"},
     .signature = {PARAVER_MAGIC, ANY_OFFSET, PLAIN_OR_GZIPPED},
     .read = paraver_read, .write = paraver_write, .side_endings = {".pcf", ".row"}},
    {.name = "Nsight Systems", .endings = {NSIGHT_ENDING},
     .signature = {SQLITE_MAGIC, 0, PLAIN_ONLY}, .read = nsight_read, .reads_folders = true},
    {.name = "Perfetto", .endings = {".json"}, .write = perfetto_write, .shows_phases = true},
    {.name = "folded stacks", .endings = {".folded"}, .write = folded_write},
    {0},
};
/* clang-format on */

const struct trace_format *trace_format_by_ending(const char *path, char stem[PATH_MAX])
{
    for (const struct trace_format *format = trace_formats; format->name; format++) {
        for (size_t i = 0; i < MAX_ENDINGS && format->endings[i]; i++) {
            size_t length = strlen(format->endings[i]);
            if (text_ends(path, format->endings[i]) && strlen(path_name(path)) > length) {
                text_print(stem, PATH_MAX, "%.*s", (int)(strlen(path) - length), path);
                return format;
            }
        }
    }
    return NULL;
}

struct format_list trace_formats_list(bool to_write)
{
    struct format_list list = {""};
    for (const struct trace_format *format = trace_formats; format->name; format++) {
        const char *second = format->endings[1];
        size_t length = strlen(list.text);
        if (to_write ? format->write != NULL : format->read != NULL)
            text_print(list.text + length, sizeof list.text - length, "%s%s%s%s (%s)",
                       length ? ", " : "", format->endings[0], second ? " or " : "",
                       second ? second : "", format->name);
    }
    return list;
}
