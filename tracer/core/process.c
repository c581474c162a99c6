/* Notes the command line, the processor and the CPU binding of the process in its journal. */
#include "tracer/core/recorder.h"

#include "common/text.h"

#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

void process_note_command(void)
{
    char words[1000] = "";
    int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    ssize_t length = read(fd, words, sizeof words - 1);
    close(fd);
    for (ssize_t i = 0; i < length - 1; i++)
        if (!words[i])
            words[i] = ' ';
    recorder_note(JOURNAL_COMMAND, "%s", words);
}

/* The first processor's entry is enough. Arm's has no name, and gets that of the architecture. */
void process_note_cpu_name(void)
{
    static const char *const keys[] = {"\nmodel name\t", "\ncpu\t"};
    char text[1000] = "";
    struct utsname system;
    int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
    bool is_read = fd >= 0 && read(fd, text, sizeof text - 1) > 0;
    if (fd >= 0)
        close(fd);
    for (size_t i = 0; is_read && i < COUNT_OF(keys); i++) {
        const char *name = strstr(text, keys[i]);
        if (name) {
            name += strlen(keys[i]);
            name += strspn(name, "\t: ");
            recorder_note(JOURNAL_CPU_NAME, "%.*s", (int)strcspn(name, "\n"), name);
            return;
        }
    }
    if (uname(&system) == 0)
        recorder_note(JOURNAL_CPU_NAME, "%s", system.machine);
}

void process_note_binding(void)
{
    cpu_set_t allowed;
    char list[1000] = "";
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    for (size_t first = 0, last; first < CPU_SETSIZE; first = last + 1) {
        for (last = first;
             CPU_ISSET(first, &allowed) && last + 1 < CPU_SETSIZE && CPU_ISSET(last + 1, &allowed);)
            last++;
        size_t length = strlen(list);
        if (CPU_ISSET(first, &allowed) && first == last)
            text_print(list + length, sizeof list - length, "%s%zu", length ? "," : "", first);
        else if (CPU_ISSET(first, &allowed))
            text_print(list + length, sizeof list - length, "%s%zu-%zu", length ? "," : "", first,
                       last);
    }
    recorder_note(JOURNAL_BINDING, "%s", list);
}
