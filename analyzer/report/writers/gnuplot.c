#include "analyzer/report/writers/gnuplot.h"

#include "common/array.h"
#include "common/files.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

void gnuplot_begin(FILE *script, enum picture_format format, double width_pt, double height_pt)
{
    /* Each terminal has its own idea of a font's size, and fontscale evens that out. It is not used
     * for SVG, where it would scale the letters but not the room that they get. */
    const double pixels_per_pt = 300.0 / 72;
    const char *background = format == PICTURE_CLEAR_SVG ? "" : " background 'white'";
    format = format == PICTURE_CLEAR_SVG ? PICTURE_SVG : format;
    fputs("set encoding utf8\n", script);
    if (format == PICTURE_SVG)
        fprintf(script, "set terminal svg size %.0f,%.0f font 'Helvetica,10'", width_pt, height_pt);
    else if (format == PICTURE_PNG)
        fprintf(script, "set terminal pngcairo size %.0f,%.0f font 'Helvetica,10' fontscale %.3f",
                width_pt * pixels_per_pt, height_pt * pixels_per_pt, 0.75 * pixels_per_pt);
    else
        fprintf(script,
                "set terminal pdfcairo size %.3fin,%.3fin font 'Helvetica,10' fontscale 0.75",
                width_pt / 72, height_pt / 72);
    static const double widths[] = {0.75, 3, 0.75}, point_sizes[] = {0.65, 4, 0.7};
    fprintf(script, " linewidth %g noenhanced%s\npoint = %g\n", widths[format], background,
            point_sizes[format]);
}

/* 0, or an errno. */
static int spawn(pid_t *child, const int descriptors[3])
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    for (int i = 0; i < 3; i++)
        posix_spawn_file_actions_adddup2(&actions, descriptors[i], i);
    char program[] = "gnuplot", plain[] = "--default-settings";
    int cause = posix_spawnp(child, program, &actions, &attributes,
                             (char *[]){program, plain, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

static bool run_with(const char *script, const int descriptors[3], struct error *error)
{
    if (descriptors[0] < 0 || descriptors[1] < 0 || descriptors[2] < 0 ||
        !file_write_at(descriptors[0], script, strlen(script), 0))
        return FAIL_ERRNO(error, "cannot prepare gnuplot's input");
    pid_t child;
    int cause = spawn(&child, descriptors), status;
    if (cause)
        return FAIL(
            error,
            "cannot run gnuplot, which draws the pictures: %s (Debian's package is gnuplot-nox)",
            strerror(cause));
    if (waitpid(child, &status, 0) == child && status == 0 &&
        lseek(descriptors[1], 0, SEEK_END) > 0)
        return true;
    char complaint[512] = "";
    ssize_t length = pread(descriptors[2], complaint, sizeof complaint - 1, 0);
    while (length > 0 && complaint[length - 1] == '\n')
        complaint[--length] = '\0';
    const char *last_line = strrchr(complaint, '\n');
    last_line = last_line ? last_line : complaint;
    return FAIL(error, "gnuplot failed: %s",
                length > 0 ? last_line + strspn(last_line, "\n ") : "it gives no reason");
}

bool gnuplot_draw(const char *script, int output, struct error *error)
{
    int descriptors[3] = {memfd_create("script", MFD_CLOEXEC), output,
                          memfd_create("complaints", MFD_CLOEXEC)};
    bool drawn = run_with(script, descriptors, error);
    close(descriptors[0]);
    close(descriptors[2]);
    return drawn;
}

char *gnuplot_draw_text(const char *script, struct error *error)
{
    int output = memfd_create("picture", MFD_CLOEXEC);
    char *text = NULL;
    if (gnuplot_draw(script, output, error)) {
        size_t size = (size_t)lseek(output, 0, SEEK_END);
        text = allocate(size + 1, 1);
        if (!file_read_at(output, text, size, 0)) {
            error_set(error, "cannot read gnuplot's output: %s", strerror(errno));
            free(text);
            text = NULL;
        }
    }
    close(output);
    return text;
}
