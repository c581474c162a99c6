#include "analyzer/report/writers/plot_files.h"
#include "analyzer/report/text_buffer.h"
#include "analyzer/report/writers/writers.h"

#include "common/staging.h"
#include "common/text.h"

#include <stdio.h>

char *picture_script(const struct picture *picture, enum picture_format format)
{
    struct text_buffer buffer;
    FILE *script = text_buffer_open(&buffer);
    gnuplot_begin(script, format, picture->width_pt, picture->height_pt);
    fprintf(script, "$points << END\n%sEND\ndata = '$points'\n%s", picture->data,
            picture->commands);
    return text_buffer_close(&buffer);
}

/* Writes FOLDER/NAME.ENDING whole or not at all: `text`, or what gnuplot draws from it. */
static bool write_file(const char *folder, const char *name, const char *ending, const char *text,
                       bool draws, struct error *error)
{
    char file[NAME_MAX];
    struct staging staging;
    TEXT_PRINT(file, "%s.%s", name, ending);
    if (!staging_begin(&staging, folder, error))
        return false;
    FILE *out = staging_open(&staging, file, error);
    bool filled = out && (!draws || gnuplot_draw(text, fileno(out), error));
    if (filled && !draws)
        fputs(text, out);
    bool written =
        out && staging_close(out, file, error) && filled && staging_publish(&staging, file, error);
    staging_end(&staging);
    return written;
}

bool plot_files_draw(const char *folder, const char *name, const char *ending, const char *script,
                     struct error *error)
{
    return (folder_create(folder) || FAIL_ERRNO(error, "cannot write in %s", folder)) &&
           write_file(folder, name, ending, script, true, error);
}

static bool write_picture(const struct page_block *block, const char *folder,
                          const struct output_format *format, bool draws, struct error *error)
{
    const struct picture *picture = &block->picture;
    struct text_buffer buffer;
    FILE *out = text_buffer_open(&buffer);
    gnuplot_begin(out, format->picture, picture->width_pt, picture->height_pt);
    fprintf(out, "set output '%s.%s'\ndata = '%s.dat'\n%s", block->key, format->name, block->key,
            picture->commands);
    char *for_user = text_buffer_close(&buffer),
         *for_gnuplot = picture_script(picture, format->picture);
    bool written =
        write_file(folder, block->key, "dat", picture->data, false, error) &&
        write_file(folder, block->key, "gp", for_user, false, error) &&
        (!draws || write_file(folder, block->key, format->name, for_gnuplot, true, error));
    free(for_user);
    free(for_gnuplot);
    return written;
}

bool plot_files_write(const struct page *page, const char *folder,
                      const struct output_format *format, bool draws, struct error *error)
{
    if (!folder_create(folder))
        return FAIL_ERRNO(error, "cannot write in %s", folder);
    FOR_EACH (const struct page_block, block, &page->blocks)
        if (block->kind == BLOCK_PICTURE && !write_picture(block, folder, format, draws, error))
            return false;
    return true;
}

bool plot_files_keep_heat_map(const struct page *page, const char *folder,
                              const struct output_format *format, struct error *error)
{
    char output[64];
    TEXT_PRINT(output, "set output 'heatmap.%s'\n", format->name);
    char *script = heatmap_script(page, format->picture, output);
    bool written = write_file(folder, "heatmap", "gp", script, false, error);
    free(script);
    return written;
}
