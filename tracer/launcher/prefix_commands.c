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

/* An option that is in neither list takes the next word, unless that looks like a program. */
static const struct {
    const char *names;
    const char *flags;  /* options without a value */
    const char *valued; /* options whose value may look like a program */
} starters[STARTER_NONE] = {
    [STARTER_OPEN_MPI] = {"",
                          " -oversubscribe -nooversubscribe -allow-run-as-root -use-hwthread-cpus "
                          "-report-bindings -display-map -display-allocation -tag-output "
                          "-timestamp-output -merge-stderr-to-stdout -nolocal -pernode -bynode "
                          "-byslot -bycore -q -quiet -v -verbose -s -preload-binary -noprefix ",
                          " -map-by -rank-by -bind-to -hostfile -machinefile -default-hostfile "
                          "-rankfile -rf -host -H -x -tune -am -app -wdir -wd -path -prefix "
                          "-output-filename -output -launch-agent -preload-files -stdin "},
    [STARTER_HYDRA] = {" mpiexec.hydra mpiexec mpirun ",
                       " -genvall -genvnone -envall -envnone -l -prepend-rank -v -verbose "
                       "-print-all-exitcodes -print-rank-map -disable-auto-cleanup -rr -nolocal ",
                       " -f -hostfile -machinefile -machine -configfile -host -hosts -wdir -path "
                       "-genvlist -envlist -map-by -bind-to -launcher -launcher-exec -bootstrap "
                       "-bootstrap-exec -rmk -iface -outfile-pattern -errfile-pattern "
                       "-prepend-pattern "},
    [STARTER_SRUN] = {" srun ", SLURM_FLAGS, SLURM_VALUED},
    [STARTER_SALLOC] = {" salloc ", SLURM_FLAGS, SLURM_VALUED},
    [STARTER_ENV] = {" env ", " - -i -ignore-environment -v ", " -u -unset -C -chdir "},
    [STARTER_WRAPPER] = {" time timeout nice nohup numactl taskset stdbuf ",
                         " -v -verbose -l -localalloc -foreground -preserve-status ",
                         " -o -output "},
};

bool word_is_among(const char *word, const char *list)
{
    char padded[64];
    return TEXT_PRINT(padded, " %s ", word + text_starts(word, "--")) && strstr(list, padded);
}

enum starter starter_identify(const char *word, char real[PATH_MAX])
{
    if (!program_find(word, real))
        return STARTER_NONE;
    enum starter starter = open_mpi_is_launcher(real) ? STARTER_OPEN_MPI : STARTER_HYDRA;
    while (starter != STARTER_OPEN_MPI && starter < STARTER_NONE &&
           !word_is_among(path_name(real), starters[starter].names) &&
           !word_is_among(path_name(word), starters[starter].names))
        starter++;
    return starter;
}

/* How many of the words after an option belong to it. */
static size_t count_values(enum starter starter, const char *option, const char *next)
{
    char real[PATH_MAX];
    bool has_mpi_style = starter == STARTER_OPEN_MPI || starter == STARTER_HYDRA;
    if (has_mpi_style && word_is_among(option, " -mca -gmca -prtemca -pmixmca -genv -env "))
        return strchr(next, '=') ? 1 : 2;
    if (word_is_among(option, starters[starter].valued))
        return 1;
    /* As in --ntasks=4, and outside MPI's launchers -n4. */
    bool holds_value =
        strchr(option, '=') || (!has_mpi_style && option[1] != '-' && strlen(option) > 2);
    return !holds_value && !word_is_among(option, starters[starter].flags) && *next != '-' &&
           !strchr(next, '/') && !program_find(next, real);
}

size_t starter_count_options(enum starter starter, char *const *words)
{
    size_t count = 0;
    for (size_t values = 0; words[count]; count++) {
        const char *word = words[count];
        bool is_operand = (starter == STARTER_ENV && strchr(word, '=')) ||
                          (starter == STARTER_WRAPPER && *word >= '0' && *word <= '9');
        if (values)
            values--;
        else if (strcmp(word, "--") == 0)
            return count + 1;
        else if (*word == '-')
            values = count_values(starter, word, words[count + 1] ? words[count + 1] : "");
        else if (!is_operand)
            break;
    }
    return count;
}
