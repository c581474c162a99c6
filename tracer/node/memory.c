/* Reads the resident size of the process, and its working set: the pages that it touches. */
#include "common/files.h"
#include "common/text.h"
#include "tracer/node/sensors.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LARGE_KIB = 8 << 10, MOST_MAPPINGS = 32 };

static struct {
    uint64_t start;
    uint32_t resident, touched; /* tracks */
} mappings[MOST_MAPPINGS];
static size_t mapping_count;

void memory_sample_resident(void)
{
    static uint32_t track = JOURNAL_NONE;
    char text[128];
    if (!sensors_read_file("/proc/self/statm", text, sizeof text) || !strchr(text, ' '))
        return;
    track = track == JOURNAL_NONE ? sensors_add_track(TRACK_RESIDENT, "") : track;
    sensors_put(track, strtoull(strchr(text, ' '), NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE));
}

/* `header` is the mapping's first line in smaps: addresses, four more fields, perhaps a name. */
static void sample_mapping(const char *header, uint64_t resident_kib, uint64_t touched_kib)
{
    uint64_t start = strtoull(header, NULL, 16);
    size_t i = 0;
    while (i < mapping_count && mappings[i].start != start)
        i++;
    if (i == MOST_MAPPINGS || (i == mapping_count && resident_kib < LARGE_KIB))
        return;
    if (i == mapping_count) {
        char name[512];
        for (int field = 0; field < 5; field++) {
            header += strcspn(header, " ");
            header += strspn(header, " ");
        }
        TEXT_PRINT(name, "%s at 0x%" PRIx64, *header ? path_name(header) : "allocated", start);
        mappings[mapping_count++].start = start;
        mappings[i].resident = sensors_add_track(TRACK_MAPPING_RESIDENT, name);
        mappings[i].touched = sensors_add_track(TRACK_MAPPING_TOUCHED, name);
    }
    sensors_put(mappings[i].resident, resident_kib << 10);
    sensors_put(mappings[i].touched, touched_kib << 10);
}

static bool is_library(const char *header)
{
    return text_ends(header, ".so") || strstr(path_name(header), ".so.");
}

/* The pages of a library count as touched when any process touches them, so those are left out. */
static void sample_touched(uint32_t track)
{
    char line[1024], header[sizeof line] = "";
    uint64_t resident_kib = 0, touched_kib = 0, total_kib = 0;
    FILE *file = fopen("/proc/self/smaps", "re");
    if (!file)
        return;
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        if (line[strspn(line, "0123456789abcdef")] == '-') {
            memcpy(header, line, sizeof line);
        } else if (text_starts(line, "Rss:")) {
            resident_kib = strtoull(line + strlen("Rss:"), NULL, 10);
        } else if (text_starts(line, "Referenced:")) {
            touched_kib = strtoull(line + strlen("Referenced:"), NULL, 10);
        } else if (text_starts(line, "Anonymous:") &&
                   (strtoull(line + strlen("Anonymous:"), NULL, 10) || !is_library(header))) {
            total_kib += touched_kib;
            sample_mapping(header, resident_kib, touched_kib);
        }
    }
    fclose(file);
    sensors_put(track, total_kib << 10);
}

void memory_sample_working_set(void)
{
    static uint32_t track = JOURNAL_NONE;
    if (track != JOURNAL_NONE)
        sample_touched(track);
    int fd = open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);
    if (fd >= 0 && write(fd, "1", 1) == 1) {
        track = track == JOURNAL_NONE ? sensors_add_track(TRACK_WORKING_SET, "") : track;
    } else {
        recorder_note(JOURNAL_WARNING,
                      "the working set cannot be measured: /proc/self/clear_refs: %s",
                      strerror(errno));
        recorder.settings.working_set_ns = 0;
    }
    if (fd >= 0)
        close(fd);
}
