/* Reads the energy of the node's processors and memory, from Linux's powercap or else hwmon. */
#include "common/files.h"
#include "common/text.h"
#include "tracer/node/sensors.h"

#include <glob.h>
#include <string.h>

struct sensor {
    char path[512];
    uint32_t track;
    bool is_power; /* it gives microwatts, not microjoules so far */
    uint64_t range, last, total;
    int64_t last_ns;
};

static struct sensor sensors[32];
static size_t sensor_count;

static bool read_number(const char *path, uint64_t *number)
{
    char text[32], *end;
    bool read = sensors_read_file(path, text, sizeof text);
    *number = strtoull(text, &end, 10);
    return read && end != text;
}

/* Reads the file whose path is `input` up to `stem`, which points into it, followed by `ending`. */
static void read_beside(const char *input, const char *stem, const char *ending, char text[64])
{
    char path[PATH_MAX];
    TEXT_PRINT(path, "%.*s%s", (int)(stem - input), input, ending);
    sensors_read_file(path, text, 64);
}

static void add_sensor(const char *path, enum track_kind kind, const char *name, uint64_t range)
{
    struct sensor *sensor = &sensors[sensor_count];
    if (sensor_count == COUNT_OF(sensors) || !TEXT_PRINT(sensor->path, "%s", path) ||
        !read_number(path, &sensor->last))
        return;
    sensor->is_power = text_starts(path_name(path), "power");
    sensor->range = range;
    sensor->last_ns = clock_read_ns(CLOCK_MONOTONIC);
    sensor->track = sensors_add_track(kind, name);
    sensor_count++;
}

static void try_powercap(const char *path)
{
    char label[64], range[64], folder[PATH_MAX], name[PATH_MAX];
    read_beside(path, path_name(path), "name", label);
    read_beside(path, path_name(path), "max_energy_range_uj", range);
    path_folder(folder, path);
    TEXT_PRINT(name, "%s (%s)", label, path_name(folder));
    if (text_starts(label, "package") || strcmp(label, "dram") == 0)
        add_sensor(path, *label == 'p' ? TRACK_PACKAGE_ENERGY : TRACK_DRAM_ENERGY, name,
                   strtoull(range, NULL, 10));
}

/* A sensor counts only if its label says that it covers a whole processor or its memory. */
static void try_hwmon(const char *path)
{
    char label[64], folder[PATH_MAX], name[PATH_MAX];
    read_beside(path, strrchr(path, '_'), "_label", label);
    if (!*label)
        read_beside(path, strrchr(path, '_'), "_oem_info", label);
    path_folder(folder, path);
    TEXT_PRINT(name, "%s (%s)", label, path_name(folder));
    if (text_starts(label, "Esocket") || text_starts(label, "CPU Power") ||
        text_starts(label, "CPU power") || strcasestr(label, "package"))
        add_sensor(path, TRACK_PACKAGE_ENERGY, name, 0);
    else if (strcasestr(label, "dram"))
        add_sensor(path, TRACK_DRAM_ENERGY, name, 0);
}

void energy_find_sensors(void)
{
    /* The last is where the ACPI power meter, which Grace has, puts its files. */
    static const char *const patterns[] = {"powercap/intel-rapl:*/energy_uj",
                                           "hwmon/*/energy*_input", "hwmon/*/power*_average",
                                           "hwmon/*/power*_input", "hwmon/*/device/power*_average"};
    const char *root = getenv("POPTRACE_SYSFS");
    for (size_t i = 0; i < COUNT_OF(patterns) && !sensor_count; i++) {
        char pattern[PATH_MAX];
        glob_t found;
        TEXT_PRINT(pattern, "%s/class/%s", root && *root ? root : "/sys", patterns[i]);
        if (glob(pattern, 0, NULL, &found) != 0)
            continue;
        for (size_t path = 0; path < found.gl_pathc; path++)
            (i ? try_hwmon : try_powercap)(found.gl_pathv[path]);
        globfree(&found);
    }
}

void energy_read(bool keeps)
{
    for (struct sensor *sensor = sensors; sensor < sensors + sensor_count; sensor++) {
        uint64_t value;
        int64_t now_ns = clock_read_ns(CLOCK_MONOTONIC);
        if (!read_number(sensor->path, &value))
            continue;
        if (sensor->is_power)
            sensor->total += (uint64_t)((double)(value + sensor->last) / 2 *
                                        (double)(now_ns - sensor->last_ns) / 1e9);
        else
            sensor->total +=
                value >= sensor->last
                    ? value - sensor->last
                    : value + (sensor->range > sensor->last ? sensor->range - sensor->last : 0);
        sensor->last = value;
        sensor->last_ns = now_ns;
        if (keeps)
            sensors_put(sensor->track, sensor->total);
    }
}
