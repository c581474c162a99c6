#include "formats/journal/lines_file.h"

#include "common/text.h"
#include "formats/journal/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAGIC_BYTES = sizeof LINES_MAGIC - 1, MOST_FILE_BYTES = 1 << 30 };

static void add_entries(const char *at, const char *end, struct stored_lines *lines)
{
    uint64_t keys[2];
    for (const char *zero; (size_t)(end - at) > sizeof keys &&
                           (zero = memchr(at + sizeof keys, 0, (size_t)(end - at) - sizeof keys));
         at = zero + 1) {
        memcpy(keys, at, sizeof keys);
        stored_lines_add(lines, keys[0], keys[1], at + sizeof keys);
    }
}

static void read_file(int fd, struct stored_lines *lines)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || status.st_size < MAGIC_BYTES || status.st_size > MOST_FILE_BYTES)
        return;
    char *bytes = allocate((size_t)status.st_size, 1);
    if (file_read_at(fd, bytes, (size_t)status.st_size, 0) &&
        (memcmp(bytes, LINES_MAGIC, MAGIC_BYTES) == 0 ||
         memcmp(bytes, LINES_MAGIC_1, MAGIC_BYTES) == 0))
        add_entries(bytes + MAGIC_BYTES, bytes + status.st_size, lines);
    free(bytes);
}

void lines_file_read_all(const char *folder, struct stored_lines *lines)
{
    char journals[PATH_MAX];
    DIR *listing = path_join(journals, folder, JOURNAL_FOLDER) ? opendir(journals) : NULL;
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int fd = text_ends(entry->d_name, LINES_EXTENSION)
                     ? openat(dirfd(listing), entry->d_name, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                     : -1;
        if (fd >= 0) {
            read_file(fd, lines);
            close(fd);
        }
    }
    closedir(listing);
}

void lines_file_append(byte_array *file, uint64_t module_key, uint64_t address, const char *text)
{
    if (!file->count)
        bytes_append(file, LINES_MAGIC, MAGIC_BYTES);
    bytes_append(file, (uint64_t[]){module_key, address}, 2 * sizeof address);
    bytes_append(file, text, strlen(text) + 1);
}

void stored_lines_add(struct stored_lines *lines, uint64_t module_key, uint64_t address,
                      const char *text)
{
    map_put(&lines->text_of_site, module_key, address,
            (uint64_t)names_add(&lines->texts, text) + 1);
}

const char *stored_lines_find(const struct stored_lines *lines, uint64_t module_key,
                              uint64_t address)
{
    uint64_t known = map_get(&lines->text_of_site, module_key, address);
    return known ? names_text(&lines->texts, known - 1) : NULL;
}

void stored_lines_free(struct stored_lines *lines)
{
    map_free(&lines->text_of_site);
    names_free(&lines->texts);
}
