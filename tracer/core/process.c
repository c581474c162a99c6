/* Notes the command line and the CPU binding of the process in its journal. */
#include "tracer/core/recorder.h"

#include "common/text.h"

#include <fcntl.h>
#include <sched.h>
#include <string.h>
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
