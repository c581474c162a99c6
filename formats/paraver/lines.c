#include "formats/paraver/lines.h"

#include "common/array.h"
#include "common/progress.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <zlib.h>

enum { PIECE_BYTES = 256 << 10, PIECES = 8 };

struct piece {
    size_t size; /* 0 at the end of the file */
    char bytes[PIECE_BYTES];
};

struct lines {
    gzFile file;
    z_off_t reported;
    enum lines_end end; /* only the thread that reads the file may touch it before lines_close */
    struct error failure;

    bool threaded, closing;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t filled, taken; /* counts of pieces read, and used up; `pieces` is a ring */

    struct piece *piece; /* the one being split into lines, or NULL */
    size_t at, most_bytes;
    uint64_t number;
    bool ended, too_long;
    byte_array joined; /* a line that spans pieces */
    struct piece pieces[PIECES];
};

static void fill(struct lines *lines, struct piece *piece)
{
    int size = gzread(lines->file, piece->bytes, PIECE_BYTES), code;
    piece->size = size > 0 ? (size_t)size : 0;
    z_off_t offset = gzoffset(lines->file);
    progress_add((uint64_t)(offset - lines->reported));
    lines->reported = offset;
    gzerror(lines->file, &code);
    if (code == Z_BUF_ERROR) {
        lines->end = LINES_TRUNCATED;
    } else if (code != Z_OK) {
        lines->end = LINES_FAILED;
        error_set(&lines->failure, "%s",
                  code == Z_ERRNO ? strerror(errno) : "the gzip data is damaged");
    }
}

static void *inflate_ahead(void *argument)
{
    struct lines *lines = argument;
    for (bool more = true; more;) {
        pthread_mutex_lock(&lines->lock);
        while (lines->filled - lines->taken == PIECES && !lines->closing)
            pthread_cond_wait(&lines->changed, &lines->lock);
        more = !lines->closing;
        pthread_mutex_unlock(&lines->lock);
        if (!more)
            break;
        struct piece *piece = &lines->pieces[lines->filled % PIECES];
        fill(lines, piece);
        more = piece->size > 0;
        pthread_mutex_lock(&lines->lock);
        lines->filled++;
        pthread_cond_signal(&lines->changed);
        pthread_mutex_unlock(&lines->lock);
    }
    return NULL;
}

struct lines *lines_open(const char *path, size_t most_bytes, bool read_ahead, struct error *error)
{
    gzFile file = gzopen(path, "rbe");
    if (!file) {
        error_set(error, "%s", strerror(errno));
        return NULL;
    }
    struct lines *lines = allocated(malloc(sizeof *lines));
    memset(lines, 0, offsetof(struct lines, pieces));
    lines->file = file;
    lines->most_bytes = most_bytes;
    gzbuffer(file, PIECE_BYTES / 4);
    pthread_mutex_init(&lines->lock, NULL);
    pthread_cond_init(&lines->changed, NULL);
    lines->threaded = read_ahead && pthread_create(&lines->thread, NULL, inflate_ahead, lines) == 0;
    return lines;
}

static void take_piece(struct lines *lines)
{
    if (lines->threaded) {
        pthread_mutex_lock(&lines->lock);
        lines->taken += lines->piece != NULL;
        pthread_cond_signal(&lines->changed);
        while (lines->filled == lines->taken)
            pthread_cond_wait(&lines->changed, &lines->lock);
        pthread_mutex_unlock(&lines->lock);
    } else {
        fill(lines, &lines->pieces[0]);
    }
    lines->piece = &lines->pieces[lines->taken % PIECES];
    lines->at = 0;
    lines->ended = lines->piece->size == 0;
}

static bool join(struct lines *lines, const char *text, size_t length)
{
    lines->too_long = lines->joined.count + length > lines->most_bytes;
    lines->ended |= lines->too_long;
    if (lines->too_long)
        return false;
    bytes_append(&lines->joined, text, length);
    ARRAY_RESERVE(&lines->joined, lines->joined.count + 1);
    return true;
}

/* The next line, blanks and all. There is room after it for the caller to add a zero byte. */
static bool next_raw(struct lines *lines, struct line *line)
{
    lines->joined.count = 0;
    while (!lines->ended) {
        if (!lines->piece || lines->at == lines->piece->size) {
            take_piece(lines);
            continue;
        }
        char *start = lines->piece->bytes + lines->at,
             *end = memchr(start, '\n', lines->piece->size - lines->at);
        size_t length = end ? (size_t)(end - start) : lines->piece->size - lines->at;
        lines->at += length + (end != NULL);
        if (end && !lines->joined.count) {
            *line = (struct line){start, length, ++lines->number, false};
            return true;
        }
        if (!join(lines, start, length))
            return false;
        if (end)
            break;
    }
    *line = (struct line){(char *)lines->joined.items, lines->joined.count, ++lines->number,
                          lines->ended};
    return line->length > 0;
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\x1A';
}

bool lines_next(struct lines *lines, struct line *line)
{
    while (next_raw(lines, line)) {
        bool has_mark =
            line->number == 1 && line->length >= 3 && memcmp(line->text, "\xEF\xBB\xBF", 3) == 0;
        size_t skipped = has_mark ? 3 : 0;
        while (line->length > skipped && is_blank(line->text[line->length - 1]))
            line->length--;
        while (skipped < line->length && is_blank(line->text[skipped]))
            skipped++;
        line->text += skipped;
        line->length -= skipped;
        line->text[line->length] = '\0';
        if (line->length)
            return true;
    }
    return false;
}

enum lines_end lines_close(struct lines *lines, struct error *error)
{
    pthread_mutex_lock(&lines->lock);
    lines->closing = true;
    pthread_cond_signal(&lines->changed);
    pthread_mutex_unlock(&lines->lock);
    if (lines->threaded)
        pthread_join(lines->thread, NULL);
    enum lines_end end = lines->too_long ? LINES_FAILED : lines->end;
    if (lines->too_long)
        error_set(error, "line %" PRIu64 " is longer than the limit of %zu MiB", lines->number + 1,
                  lines->most_bytes >> 20);
    else if (end == LINES_FAILED)
        error_set(error, "%s", lines->failure.text);
    gzclose(lines->file);
    ARRAY_FREE(&lines->joined);
    free(lines);
    return end;
}
