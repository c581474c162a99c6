#include "formats/otf2/truncation.h"

#include "common/array.h"
#include "common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* From libotf2's file format. A record is a type byte, a length byte and that many bytes. */
enum {
    END_OF_CHUNK = 0,
    END_OF_BUFFER = 1,
    END_OF_FILE = 2,
    CHUNK_HEADER = 3,
    TIMESTAMP = 5,
    ATTRIBUTES = 6,
    HEADER_BYTES = 18, /* mark, byte order, numbers of the first and last event */
    BIG_ENDIAN_MARK = 0x23,
    LONG_LENGTH = 0xFF,
};

/* Whether an event of this type holds just one compressed number, and no length. A second byte of
 * 0xFF then means "undefined". In all other records it means that an eight-byte length follows. */
static bool is_bare_number(unsigned type)
{
    const uint32_t types = 1U << 12 | 1U << 13 | 1U << 16 | 1U << 17 | 1U << 20 | 1U << 21 |
                           1U << 24 | 1U << 28 | 1U << 29 | 1U << 30;
    return type < 32 && (types >> type & 1);
}

static uint64_t read_word(const uint8_t *chunk, size_t at)
{
    uint64_t word;
    memcpy(&word, chunk + at, sizeof word);
    return chunk[1] == BIG_ENDIAN_MARK ? __builtin_bswap64(word) : word;
}

static void skim(const uint8_t *chunk, size_t size, bool events, struct truncation_check *check)
{
    check->whole_events = events ? MAXIMUM(read_word(chunk, 2), 1) - 1 : 0;
    size_t at = HEADER_BYTES;
    while (at + 2 <= size && chunk[at] > END_OF_FILE) {
        unsigned type = chunk[at];
        uint64_t length = chunk[at + 1];
        at += 2;
        if (events && type == TIMESTAMP) {
            length = 7;
        } else if (length == LONG_LENGTH && events && is_bare_number(type)) {
            length = 0;
        } else if (length == LONG_LENGTH) {
            if (size - at < 8)
                return;
            length = read_word(chunk, at);
            at += 8;
        }
        if (length > size - at)
            return;
        at += length;
        check->whole_events += events && type != TIMESTAMP && type != ATTRIBUTES;
    }
    check->complete = at + 2 <= size && chunk[at] == END_OF_FILE && chunk[at + 1] == END_OF_BUFFER;
}

static bool inspect(int fd, uint64_t chunk_bytes, bool events, struct truncation_check *check)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    check->size_bytes = (uint64_t)status.st_size;
    if (check->size_bytes < HEADER_BYTES)
        return true;
    uint64_t start = (check->size_bytes - HEADER_BYTES) / chunk_bytes * chunk_bytes;
    size_t size = MINIMUM(check->size_bytes - start, chunk_bytes);
    uint8_t *chunk = allocated(malloc(size));
    bool read = file_read_at(fd, chunk, size, start);
    if (read && chunk[0] == CHUNK_HEADER)
        skim(chunk, size, events, check);
    free(chunk);
    check->whole_events = MINIMUM(check->whole_events, check->size_bytes / 2);
    return read;
}

bool truncation_check_file(const char *path, uint64_t chunk_bytes, bool events,
                           struct truncation_check *check)
{
    *check = (struct truncation_check){0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    bool read = inspect(fd, chunk_bytes, events, check);
    int cause = errno;
    close(fd);
    errno = cause;
    return read;
}
