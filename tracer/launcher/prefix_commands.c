#include "tracer/launcher/prefix_commands.h"

#include "common/text.h"
#include "tracer/launcher/open_mpi.h"
#include "tracer/launcher/programs.h"

#include <string.h>

#define SLURM_FLAGS                                                                                \
    " -l -label -u -unbuffered -v -verbose -Q -quiet -O -overcommit -s -oversubscribe -K "         \
    "-kill-on-bad-exit -k -no-kill -E -preserve-env -exclusive -exact -overlap -pty -contiguous "  \
    "-multi-prog -spread-job -use-min-nodes -X -disable-status "
#define SLURM_VALUED                                                                               \
    " -J -job-name -p -partition -A -account -q -qos -w -nodelist -x -exclude -C -constraint -o "  \
    "-output -e -error -i -input -D -chdir -m -distribution -M -clusters -L -licenses -export "    \
    "-mpi -reservation -comment -wckey -prolog -epilog -task-prolog -task-epilog -cpu-bind "

/* An option that is in neither list has the next word as its value, unless that looks like a
 * program. */
static const struct {
    const char *names;
    const char *flags;  /* options without a value */
    const char *valued; /* options whose value may look like a program */
} prefixes[PREFIX_NONE] = {
    [PREFIX_OPEN_MPI] = {"",
                         " -oversubscribe -nooversubscribe -allow-run-as-root -use-hwthread-cpus "
                         "-report-bindings -display-map -display-allocation -tag-output "
                         "-timestamp-output -merge-stderr-to-stdout -nolocal -pernode -bynode "
                         "-byslot -bycore -q -quiet -v -verbose -s -preload-binary -noprefix ",
                         " -map-by -rank-by -bind-to -hostfile -machinefile -default-hostfile "
                         "-rankfile -rf -host -H -x -tune -am -app -wdir -wd -path -prefix "
                         "-output-filename -output -launch-agent -preload-files -stdin "},
    [PREFIX_HYDRA] = {" mpiexec.hydra mpiexec mpirun ",
                      " -genvall -genvnone -envall -envnone -l -prepend-rank -v -verbose "
                      "-print-all-exitcodes -print-rank-map -disable-auto-cleanup -rr -nolocal ",
                      " -f -hostfile -machinefile -machine -configfile -host -hosts -wdir -path "
                      "-genvlist -envlist -map-by -bind-to -launcher -launcher-exec -bootstrap "
                      "-bootstrap-exec -rmk -iface -outfile-pattern -errfile-pattern "
                      "-prepend-pattern "},
    [PREFIX_SRUN] = {" srun ", SLURM_FLAGS, SLURM_VALUED},
    [PREFIX_SALLOC] = {" salloc ", SLURM_FLAGS, SLURM_VALUED},
    [PREFIX_ENV] = {" env ", " - -i -ignore-environment -v ", " -u -unset -C -chdir "},
    [PREFIX_WRAPPER] = {" time timeout nice nohup numactl taskset stdbuf ",
                        " -v -verbose -l -localalloc -foreground -preserve-status ",
                        " -o -output "},
};

bool word_is_among(const char *word, const char *list)
{
    char padded[64];
    return TEXT_PRINT(padded, " %s ", word + text_starts(word, "--")) && strstr(list, padded);
}

enum prefix prefix_identify(const char *word, char real[PATH_MAX])
{
    if (!program_find(word, real))
        return PREFIX_NONE;
    enum prefix prefix = open_mpi_is_launcher(real) ? PREFIX_OPEN_MPI : PREFIX_HYDRA;
    while (prefix != PREFIX_OPEN_MPI && prefix < PREFIX_NONE &&
           !word_is_among(path_name(real), prefixes[prefix].names) &&
           !word_is_among(path_name(word), prefixes[prefix].names))
        prefix++;
    return prefix;
}

/* How many of the words after an option belong to it. */
static size_t count_values(enum prefix prefix, const char *option, const char *next)
{
    char real[PATH_MAX];
    bool has_mpi_style = prefix == PREFIX_OPEN_MPI || prefix == PREFIX_HYDRA;
    if (has_mpi_style && word_is_among(option, " -mca -gmca -prtemca -pmixmca -genv -env "))
        return strchr(next, '=') ? 1 : 2;
    if (word_is_among(option, prefixes[prefix].valued))
        return 1;
    /* As in --ntasks=4, and outside MPI's launchers -n4. */
    bool holds_value =
        strchr(option, '=') || (!has_mpi_style && option[1] != '-' && strlen(option) > 2);
    return !holds_value && !word_is_among(option, prefixes[prefix].flags) && *next != '-' &&
           !strchr(next, '/') && !program_find(next, real);
}

size_t prefix_count_options(enum prefix prefix, char *const *words)
{
    size_t count = 0;
    for (size_t values = 0; words[count]; count++) {
        const char *word = words[count];
        bool is_operand = (prefix == PREFIX_ENV && strchr(word, '=')) ||
                          (prefix == PREFIX_WRAPPER && *word >= '0' && *word <= '9');
        if (values)
            values--;
        else if (strcmp(word, "--") == 0)
            return count + 1;
        else if (*word == '-')
            values = count_values(prefix, word, words[count + 1] ? words[count + 1] : "");
        else if (!is_operand)
            break;
    }
    return count;
}
