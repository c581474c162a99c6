#include "analyzer/report/writers/plot_files.h"

#include "common/staging.h"
#include "common/text.h"

#include <errno.h>
#include <stdio.h>

char *picture_script(const struct picture *picture, enum picture_format format)
{
    char *text = NULL;
    size_t size;
    FILE *script = open_memstream(&text, &size);
    if (!script)
        return NULL;
    gnuplot_begin(script, format, picture->width_pt, picture->height_pt);
    fprintf(script, "$points << END\n%sEND\ndata = '$points'\n%s", picture->data,
            picture->commands);
    if (fclose(script) == 0)
        return text;
    free(text);
    return NULL;
}

static bool write_source(const struct staging *staging, const struct page_block *block,
                         enum picture_format format, bool is_script, struct error *error)
{
    char name[NAME_MAX];
    TEXT_PRINT(name, "%s.%s", block->key, is_script ? "gp" : "dat");
    FILE *out = staging_open(staging, name, error);
    if (!out)
        return false;
    if (is_script) {
        gnuplot_begin(out, format, block->picture.width_pt, block->picture.height_pt);
        fprintf(out, "set output '%s%s'\ndata = '%s.dat'\n", block->key, picture_extension(format),
                block->key);
    }
    fputs(is_script ? block->picture.commands : block->picture.data, out);
    return staging_close(out, name, error) && staging_publish(staging, name, error);
}

static bool write_sources(const struct page_block *block, const char *folder,
                          enum picture_format format, struct error *error)
{
    struct staging staging;
    if (!staging_begin(&staging, folder, error))
        return false;
    bool written = write_source(&staging, block, format, false, error) &&
                   write_source(&staging, block, format, true, error);
    staging_end(&staging);
    return written;
}

static bool draw(const struct page_block *block, const char *folder, enum picture_format format,
                 struct error *error)
{
    char path[PATH_MAX], *script = picture_script(&block->picture, format);
    TEXT_PRINT(path, "%s/%s%s", folder, block->key, picture_extension(format));
    bool drawn = script ? gnuplot_draw(script, path, error) : FAIL_MEMORY(error);
    free(script);
    return drawn;
}

bool plot_files_write(const struct page *page, const char *folder, enum picture_format format,
                      bool draws, struct error *error)
{
    if (!folder_create(folder))
        return FAIL(error, "cannot write in %s: %s", folder, strerror(errno));
    for (size_t i = 0; i < page->blocks.count; i++) {
        const struct page_block *block = &page->blocks.items[i];
        if (block->kind == BLOCK_PICTURE && (!write_sources(block, folder, format, error) ||
                                             (draws && !draw(block, folder, format, error))))
            return false;
    }
    return true;
}

bool plot_files_keep_script(const char *folder, const char *name, enum picture_format format,
                            const char *script, struct error *error)
{
    char file[NAME_MAX];
    struct staging staging;
    TEXT_PRINT(file, "%s.gp", name);
    if (!(folder_create(folder) ||
          FAIL(error, "cannot write in %s: %s", folder, strerror(errno))) ||
        !staging_begin(&staging, folder, error))
        return false;
    FILE *out = staging_open(&staging, file, error);
    const char *last_line = memrchr(script, '\n', strlen(script) - 1);
    if (out && last_line)
        fprintf(out, "%.*s\nset output '%s%s'%s", (int)(last_line - script), script, name,
                picture_extension(format), last_line);
    bool written = out && staging_close(out, file, error) && staging_publish(&staging, file, error);
    staging_end(&staging);
    return written;
}
