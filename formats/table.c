#include "formats/table.h"

#include "common/text.h"
#include "formats/otf2/read.h"
#include "formats/otf2/write.h"
#include "formats/pack/format.h"
#include "formats/pack/read.h"
#include "formats/pack/write.h"
#include "formats/paraver/read.h"
#include "formats/paraver/vocabulary.h"
#include "formats/paraver/write.h"
#include "formats/perfetto/write.h"

static bool write_otf2(struct trace *trace, message_lister *list_messages,
                       const struct staging *staging, const char *name, struct error *error)
{
    (void)list_messages;
    char stem[PATH_MAX];
    trace_format_by_ending(name, stem);
    return otf2_write(trace, staging, stem, name, error);
}

/* If a file has the signatures of several rows, the last of them reads it. */
/* clang-format off */
const struct trace_format trace_formats[] = {
    {.name = "pack", .endings = {".poppack"}, .signature = {PACK_MAGIC, 0, PLAIN_ONLY},
     .read = pack_read, .plural = "its own packs", .divisible = true,
     .write = pack_write},
    {.name = "OTF2", .endings = {".otf2"}, .signature = {"OTF2", 2, PLAIN_ONLY},
     .read = otf2_read, .plural = "OTF2 archives", .divisible = true,
     .write = write_otf2, .viewer = "Vampir", .side_endings = {".def", ""},
     .check_replaceable = otf2_check_replaceable},
    {.name = "Paraver", .endings = {".prv", ".prv.gz"},
     .signature = {PARAVER_MAGIC, ANY_OFFSET, PLAIN_OR_GZIPPED},
     .read = paraver_read, .plural = "Paraver traces",
     .write = paraver_write, .viewer = "Paraver", .side_endings = {".pcf", ".row"}},
    {.name = "Perfetto", .endings = {".json"}, .write = perfetto_write, .viewer = "Perfetto"},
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

/* The items of a list. They are joined once it is known which is the last. */
struct items {
    char texts[MAX_ENDINGS * COUNT_OF(trace_formats)][64];
    size_t count;
};

#define ADD_ITEM(items, ...)                                                                       \
    text_print((items)->texts[(items)->count++], sizeof *(items)->texts, __VA_ARGS__)

static void add_items(struct items *items, const struct trace_format *format, enum format_list list)
{
    const char *second = format->endings[1], *viewer = format->viewer;
    if (list == LIST_READ_PLURALS)
        ADD_ITEM(items, "%s", format->plural);
    else if (list == LIST_WRITE_ENDINGS_AND_VIEWERS)
        ADD_ITEM(items, "%s%s%s%s%s%s", format->endings[0], second ? " or " : "",
                 second ? second : "", viewer ? " (" : "", viewer ? viewer : "", viewer ? ")" : "");
    else if (list != LIST_WRITE_VIEWERS)
        for (size_t i = 0; i < MAX_ENDINGS && format->endings[i]; i++)
            ADD_ITEM(items, "%s", format->endings[i]);
    else if (viewer)
        ADD_ITEM(items, "%s", viewer);
}

struct format_list_text trace_formats_list(enum format_list list)
{
    const size_t count = COUNT_OF(trace_formats) - 1;
    bool reading = list == LIST_READ_PLURALS || list == LIST_READ_ENDINGS;
    struct items items = {0};
    for (size_t i = 0; i < count; i++) {
        /* The pack, in the first row, is named last among the formats that are read. */
        const struct trace_format *format = &trace_formats[(i + reading) % count];
        if (reading ? format->read != NULL : format->write != NULL)
            add_items(&items, format, list);
    }
    const char *last = list == LIST_READ_PLURALS                ? " and "
                       : list == LIST_WRITE_ENDINGS_AND_VIEWERS ? ", or "
                                                                : " or ";
    struct format_list_text result = {""};
    for (size_t i = 0, at = 0; i < items.count; i++, at = strlen(result.text))
        text_print(result.text + at, sizeof result.text - at, "%s%s",
                   i == 0                ? ""
                   : i + 1 < items.count ? ", "
                                         : last,
                   items.texts[i]);
    return result;
}
