#include "tracer/launcher/programs.h"

#include "common/text.h"
#include "tracer/launcher/prefix_commands.h"
#include "tracer/shared/settings.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_program(const char *path, char real[PATH_MAX])
{
    return access(path, X_OK) == 0 && !path_is_folder(path) && realpath(path, real);
}

bool program_find(const char *word, char real[PATH_MAX])
{
    char path[PATH_MAX];
    const char *search = getenv("PATH");
    for (search = search && !strchr(word, '/') ? search : ""; *search;) {
        size_t length = strcspn(search, ":");
        if (TEXT_PRINT(path, "%.*s/%s", (int)length, search, word) && is_program(path, real))
            return true;
        search += length + (search[length] == ':');
    }
    /* A launcher also looks in the current folder. */
    return is_program(word, real);
}

bool program_is_elf(const char *path)
{
    char magic[4];
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool elf = fd >= 0 && file_read_at(fd, magic, sizeof magic, 0) &&
               memcmp(magic, "\177ELF", sizeof magic) == 0;
    if (fd >= 0)
        close(fd);
    return elf;
}

bool programs_export(char *const *command, bool takes_any)
{
    char names[4096] = "/", real[PATH_MAX];
    for (enum prefix prefix; *command && (prefix = prefix_identify(*command, real)) != PREFIX_NONE;)
        command += 1 + prefix_count_options(prefix, command + 1);
    for (char *const *word = command; *word && (takes_any || word == command); word++)
        if (program_find(*word, real) && program_is_elf(real) &&
            !word_is_among(path_name(real), " sh bash dash zsh ksh csh tcsh "))
            text_print(names + strlen(names), sizeof names - strlen(names), "%s/", path_name(real));
    return setenv(PROGRAMS_VARIABLE, names, 1) == 0;
}
