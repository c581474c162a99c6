#include "tracer/core/python_frames.h"

#include "common/loader.h"
#include "tracer/core/lookup.h"

/* Where a version keeps what, in bytes from the start of the struct, on a 64-bit machine. */
struct layout {
    long minor;
    /* In a thread's state: its frame, or the _PyCFrame that has it at `cframe_frame`. */
    int thread_frame, cframe_frame;
    /* In a frame. `position` is an index before 3.11, and then a pointer into the code object. */
    int previous, code, position, owner;
    /* In a code object. */
    int name, file, first_line, lines, bytecode;
    /* Where the characters of a string begin, if they are ASCII and if not. */
    int ascii, other_text;
};

enum { NONE = -1 };

/* clang-format off */
static const struct layout layouts[] = {
    { 8, 24, NONE, 24, 32, 104, NONE, 112, 104, 40, 120, NONE, 48, 72},
    { 9, 24, NONE, 24, 32, 104, NONE, 112, 104, 40, 120, NONE, 48, 72},
    {10, 24, NONE, 24, 32,  96, NONE, 112, 104, 40, 120, NONE, 48, 72},
    {11, 56,    8, 48, 32,  56,   68, 128, 112, 72, 136,  184, 48, 72},
    {12, 56,    0,  8,  0,  56,   70, 128, 112, 68, 136,  192, 40, 56},
    {13, 72, NONE,  8,  0,  56,   70, 128, 112, 68, 136,  200, 40, 56},
    {14, 72, NONE,  8,  0,  56,   74, 128, 112, 68, 136,  208, 40, 56},
    {15, 72, NONE,  8,  0,  56,   74, 128, 112, 68, 136,  208, 40, 56},
};
/* clang-format on */

/* These are the same in all of them. */
enum { TYPE_AT = 8, SIZE_AT = 16, BYTES_AT = 32, TEXT_STATE_AT = 32, CFRAME_PREVIOUS_AT = 16 };
enum { FIRST_NATIVE_OWNER = 3 };

static const struct layout *layout;
static void *(*thread_state)(void);
static int (*is_initialized)(void);
static uintptr_t code_type, evaluator;

/* Builds without the global lock, and those that trace references, lay their objects out otherwise.
 */
static void find_interpreter(void)
{
    const char *(*version)(void);
    code_type = (uintptr_t)lookup_in(RTLD_DEFAULT, "PyCode_Type");
    if (!code_type || lookup_in(RTLD_DEFAULT, "_Py_MergeZeroLocalRefcount") ||
        lookup_in(RTLD_DEFAULT, "PyModule_Create2TraceRefs") ||
        !LOAD_FUNCTION(version, RTLD_DEFAULT, "Py_GetVersion") ||
        !LOAD_FUNCTION(is_initialized, RTLD_DEFAULT, "Py_IsInitialized") ||
        !LOAD_FUNCTION(thread_state, RTLD_DEFAULT, "PyGILState_GetThisThreadState") ||
        !memory_read(code_type, &evaluator, sizeof evaluator))
        return;
    evaluator = (uintptr_t)lookup_in(RTLD_DEFAULT, "_PyEval_EvalFrameDefault");
    long minor = strncmp(version(), "3.", 2) == 0 ? strtol(version() + 2, NULL, 10) : 0;
    /* From 3.15 on the thread's state is a thread-local variable. Reaching one of a shared library
     * can allocate. */
    struct module module;
    if (minor >= 15 && !(module_find(evaluator, &module) && module.order == 0))
        return;
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].minor == minor)
            __atomic_store_n(&layout, &layouts[i], __ATOMIC_RELEASE);
}

bool python_frames_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_interpreter);
    return layout != NULL;
}

uintptr_t python_evaluator(void)
{
    return evaluator;
}

/* A word of the object, or 0 if it cannot be read. */
static inline uintptr_t word_at(struct memory_view *view, uintptr_t object, int offset)
{
    uintptr_t word = 0;
    if (!view)
        memcpy(&word, (const char *)object + offset, sizeof word);
    else if (!memory_view_read(view, object + (uintptr_t)offset, &word, sizeof word))
        word = 0;
    return word;
}

/* 0 if it is no code object. */
static inline uint32_t fingerprint_of(struct memory_view *view, uintptr_t code)
{
    if (!code || word_at(view, code, TYPE_AT) != code_type)
        return 0;
    return (uint32_t)hash_pair(word_at(view, code, layout->name) +
                                   word_at(view, code, layout->lines),
                               word_at(view, code, layout->file) +
                                   (uint32_t)word_at(view, code, layout->first_line)) |
           1;
}

static int32_t offset_of(struct memory_view *view, uintptr_t frame, uintptr_t code)
{
    uintptr_t position = word_at(view, frame, layout->position);
    if (layout->minor >= 11)
        return (int32_t)(position - code - (uintptr_t)layout->bytecode);
    return (int32_t)((uint32_t)position << (layout->minor == 10));
}

/* From 3.11 on, one native frame runs a whole group of Python frames. In 3.11 it holds a _PyCFrame,
 * and the group's last frame is marked. Later it holds a frame without code, which follows the
 * group. */
size_t python_frames_read(struct memory_view *view, struct python_frame *frames, size_t most)
{
    /* An interpreter that is ending frees the states of threads that still run. */
    uintptr_t state = __atomic_load_n(&layout, __ATOMIC_ACQUIRE) && is_initialized()
                          ? (uintptr_t)thread_state()
                          : 0,
              frame = state ? word_at(view, state, layout->thread_frame) : 0, cframe = 0;
    if (frame && layout->cframe_frame != NONE)
        frame = word_at(view, cframe = frame, layout->cframe_frame);
    size_t count = 0, group = 0;
    for (size_t steps = 0; frame && count < most && steps < 2 * most + 2;
         frame = word_at(view, frame, layout->previous), steps++) {
        uint8_t owner = 0;
        if (layout->owner != NONE)
            owner = (uint8_t)(word_at(view, frame, layout->owner & ~7) >> 8 * (layout->owner & 7));
        if (layout->minor >= 12 && owner >= FIRST_NATIVE_OWNER) {
            while (group < count)
                frames[group++].native = frame;
            continue;
        }
        /* The low bits of a reference may be a tag. */
        uintptr_t code = word_at(view, frame, layout->code) & ~(uintptr_t)3;
        uint32_t fingerprint = fingerprint_of(view, code);
        if (!fingerprint)
            break;
        frames[count++] = (struct python_frame){code, fingerprint, offset_of(view, frame, code),
                                                layout->minor >= 12 ? UINTPTR_MAX : cframe};
        if (layout->minor == 11 && owner && cframe)
            cframe = word_at(view, cframe, CFRAME_PREVIOUS_AT);
    }
    return count;
}

static char *put_utf8(char *at, uint32_t character)
{
    static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
    int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    *at++ = (char)(leads[more] | character >> 6 * more);
    while (more-- > 0)
        *at++ = (char)(0x80 | (character >> 6 * more & 0x3F));
    return at;
}

/* A string has 1, 2 or 4 bytes for each character. */
static void read_text(struct memory_view *view, uintptr_t string, char *text, size_t size)
{
    uintptr_t state = word_at(view, string, TEXT_STATE_AT), width = MINIMUM(state >> 2 & 7, 4U),
              length = state >> 5 & 1 ? word_at(view, string, SIZE_AT) : 0,
              at = string + (uintptr_t)(state >> 6 & 1 ? layout->ascii : layout->other_text);
    char *end = text;
    for (uint32_t character = 0; length-- > 0 && end + 5 < text + size &&
                                 memory_view_read(view, at, &character, width) && character;
         at += width)
        end = put_utf8(end, character);
    *end = '\0';
}

/* The table that gives each piece of bytecode its line. */
struct line_table {
    struct memory_view *view;
    uintptr_t at, end;
};

static uint8_t take_byte(struct line_table *table)
{
    uint8_t byte = 0;
    if (!memory_view_read(table->view, table->at++, &byte, 1))
        table->at = table->end;
    return byte;
}

/* Pairs of a length and a change of line. Before 3.10, the change comes after that length. */
static int64_t line_from_pairs(struct line_table *table, int64_t offset)
{
    int64_t line = 0;
    while (table->at < table->end && offset >= 0) {
        offset -= take_byte(table);
        int change = (take_byte(table) ^ 0x80) - 0x80;
        if (layout->minor == 10 ? change != -128 : offset >= 0)
            line += change;
    }
    return line;
}

/* An entry begins with a byte that has its top bit set, then four bits for its form and three for
 * its length. Forms 10 to 12 move the line by 0 to 2, and 13 and 14 by a signed number that
 * follows. */
static int64_t line_from_locations(struct line_table *table, int64_t offset)
{
    int64_t line = 0;
    while (table->at < table->end && offset >= 0) {
        unsigned first = take_byte(table), form = first >> 3 & 15;
        if (first < 0x80)
            continue;
        offset -= 2 * (int64_t)((first & 7) + 1);
        uint64_t number = 0;
        for (unsigned shift = 0, byte = 0x40;
             (form == 13 || form == 14) && byte & 0x40 && shift < 36; shift += 6)
            number |= (uint64_t)((byte = take_byte(table)) & 0x3F) << shift;
        line += form >= 10 && form <= 12 ? form - 10
                : number & 1             ? -(int64_t)(number / 2)
                                         : (int64_t)(number / 2);
    }
    return line;
}

static struct path_frame describe(struct python_frame frame, bool has_line)
{
    static struct memory_view view;
    static char name[512], file[PATH_MAX];
    memory_view_clear(&view);
    if (fingerprint_of(&view, frame.code) != frame.fingerprint)
        return sites_name_frame(&(struct frame_source){.function = "(Python code that is gone)"});
    read_text(&view, word_at(&view, frame.code, layout->name), name, sizeof name);
    read_text(&view, word_at(&view, frame.code, layout->file), file, sizeof file);
    uintptr_t lines = word_at(&view, frame.code, layout->lines),
              size = word_at(&view, lines, SIZE_AT);
    struct line_table table = {&view, lines + BYTES_AT, lines + BYTES_AT + MINIMUM(size, 1U << 24)};
    uint32_t first = (uint32_t)word_at(&view, frame.code, layout->first_line);
    int64_t moved = (layout->minor >= 11 ? line_from_locations
                                         : line_from_pairs)(&table, has_line ? frame.offset : -1);
    return sites_name_frame(
        &(struct frame_source){name, file, first, file, (uint32_t)(first + moved), 0});
}

struct path_frame python_frame_name(struct python_frame frame, bool has_line)
{
    enum { MOST_KNOWN = 1 << 16 };
    static struct map known;
    uint64_t key =
        (uint64_t)frame.fingerprint << 32 | (has_line ? (uint32_t)frame.offset : UINT32_MAX);
    uint32_t source = (uint32_t)map_get(&known, frame.code, key) - 1;
    if (source == NO_ID && (source = describe(frame, has_line).source) != NO_ID) {
        if (known.count == MOST_KNOWN)
            map_clear(&known);
        map_put(&known, frame.code, key, (uint64_t)source + 1);
    }
    return (struct path_frame){.source = source, .is_named = true};
}
