#include "common/binary.h"

#include "common/array.h"
#include "common/files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* `notes` are the contents of `segment`. */
static bool find_build_id(const ElfW(Phdr) * segment, const char *notes, struct binary_id *id)
{
    uint64_t mask = segment->p_align == 8 ? 7 : 3,
             size = MINIMUM(segment->p_filesz, segment->p_memsz);
    for (uint64_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
        const ElfW(Nhdr) *note = (const void *)(notes + at);
        uint64_t contents = at + ((sizeof *note + note->n_namesz + mask) & ~mask);
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
            contents + note->n_descsz <= size && memcmp(note + 1, "GNU", 4) == 0) {
            *id = (struct binary_id){notes + contents, note->n_descsz};
            return true;
        }
        at = contents + ((note->n_descsz + mask) & ~mask);
    }
    return false;
}

struct binary_id binary_id_of_loaded(const struct dl_phdr_info *object)
{
    struct binary_id id = {object->dlpi_phdr, object->dlpi_phnum * sizeof *object->dlpi_phdr};
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE &&
            find_build_id(segment, (const char *)(object->dlpi_addr + segment->p_vaddr), &id))
            break;
    }
    return id;
}

static bool read_part(int fd, byte_array *part, uint64_t size, uint64_t offset)
{
    enum { MOST_BYTES = 1 << 20 };
    return size > 0 && size <= MOST_BYTES && ARRAY_RESERVE(part, size) &&
           file_read_at(fd, part->items, size, offset);
}

static bool has_id(int fd, struct binary_id wanted)
{
    ElfW(Ehdr) file = {0};
    byte_array headers = {0}, notes = {0};
    bool readable = file_read_at(fd, &file, sizeof file, 0) &&
                    memcmp(file.e_ident, ELFMAG, SELFMAG) == 0 &&
                    read_part(fd, &headers, file.e_phnum * sizeof(ElfW(Phdr)), file.e_phoff);
    const ElfW(Phdr) *segments = (const void *)headers.items;
    struct binary_id id = {segments, file.e_phnum * sizeof *segments};
    for (size_t i = 0; readable && i < file.e_phnum; i++)
        if (segments[i].p_type == PT_NOTE &&
            read_part(fd, &notes, segments[i].p_filesz, segments[i].p_offset) &&
            find_build_id(&segments[i], (const char *)notes.items, &id))
            break;
    bool same = readable && id.size == wanted.size && memcmp(id.bytes, wanted.bytes, id.size) == 0;
    ARRAY_FREE(&headers);
    ARRAY_FREE(&notes);
    return same;
}

int binary_open(const char *path, struct binary_id id)
{
    struct stat status;
    int fd =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0 || has_id(fd, id))
        return fd;
    close(fd);
    return -1;
}
