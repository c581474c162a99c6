#include "formats/otf2/paths.h"

#include "common/array.h"
#include "common/text.h"

#include <dirent.h>
#include <otf2/otf2.h>
#include <string.h>
#include <unistd.h>

static int names_definitions(const struct dirent *entry)
{
    return text_ends(entry->d_name, ".def") && entry->d_name[0] != '.';
}

static bool has_anchor(const char *folder, const char *definitions)
{
    char anchor[PATH_MAX];
    TEXT_PRINT(anchor, "%.*s.otf2", (int)strlen(definitions) - 4, definitions);
    return path_exists_in(folder, anchor);
}

/* Looks for a .def file that has the anchor's stem in upper or lower case. If the folder has just
 * one .def file, and that has no anchor of its own, it is taken whatever its name. */
static void search_definitions(struct archive_paths *paths, const char *anchor)
{
    char folder[PATH_MAX], wanted[PATH_MAX];
    struct dirent **entries;
    path_folder(folder, anchor);
    TEXT_PRINT(wanted, "%s", path_name(paths->definitions));
    int count = scandir(folder, &entries, names_definitions, alphasort);
    for (int i = 0; i < count; i++) {
        bool orphaned = count == 1 && !has_anchor(folder, entries[i]->d_name);
        if ((orphaned || strcasecmp(entries[i]->d_name, wanted) == 0) &&
            path_join(paths->definitions, folder, entries[i]->d_name))
            TEXT_PRINT(paths->events, "%.*s", (int)strlen(paths->definitions) - 4,
                       paths->definitions);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
}

static bool add_link(const struct archive_paths *paths, const char *target, const char *name)
{
    char absolute[PATH_MAX], link[PATH_MAX];
    path_make_absolute(absolute, target);
    return path_join(link, paths->links.folder, name) && symlink(absolute, link) == 0;
}

bool archive_paths_find(struct archive_paths *paths, const char *anchor, struct error *error)
{
    const char *dot = strrchr(path_name(anchor), '.');
    paths->linked = false;
    *paths->small_anchor = '\0';
    TEXT_PRINT(paths->anchor, "%s", anchor);
    TEXT_PRINT(paths->events, "%.*s", (int)(dot ? (size_t)(dot - anchor) : strlen(anchor)), anchor);
    TEXT_PRINT(paths->definitions, "%s.def", paths->events);
    bool together = path_exists(paths->definitions);
    if (together && dot && strcmp(dot, ".otf2") == 0)
        return true;
    if (!together)
        search_definitions(paths, anchor);
    paths->linked = staging_begin(&paths->links, folder_for_scratch(), error);
    return paths->linked && ((add_link(paths, anchor, "archive.otf2") &&
                              add_link(paths, paths->definitions, "archive.def") &&
                              add_link(paths, paths->events, "archive") &&
                              path_join(paths->anchor, paths->links.folder, "archive.otf2")) ||
                             FAIL_ERRNO(error, "cannot write in %s", paths->links.folder));
}

/* Copies the anchor with another size for the chunks of definitions. False unless it has the known
 * one where libotf2's format puts it, in either byte order. */
static bool copy_anchor(const struct archive_paths *paths, uint64_t known_bytes, uint64_t new_bytes)
{
    enum { SIZE_OFFSET = 20, MOST_BYTES = 1 << 18 };
    struct error ignored;
    FILE *from = fopen(paths->anchor, "rbe");
    if (!from)
        return false;
    uint8_t *data = allocate(MOST_BYTES, 1);
    size_t size = fread(data, 1, MOST_BYTES, from);
    fclose(from);
    uint64_t found;
    memcpy(&found, data + SIZE_OFFSET, sizeof found);
    new_bytes = found == known_bytes ? new_bytes : __builtin_bswap64(new_bytes);
    memcpy(data + SIZE_OFFSET, &new_bytes, sizeof new_bytes);
    bool is_known =
        size < MOST_BYTES && (found == known_bytes || __builtin_bswap64(found) == known_bytes);
    FILE *to = is_known ? staging_open(&paths->links, "small.otf2", &ignored) : NULL;
    if (to)
        fwrite(data, 1, size, to);
    free(data);
    return to && staging_close(to, "small.otf2", &ignored);
}

void archive_paths_add_small_anchor(struct archive_paths *paths, uint64_t definition_chunk_bytes)
{
    paths->linked =
        paths->linked || staging_begin(&paths->links, folder_for_scratch(), &(struct error){""});
    if (!paths->linked || !copy_anchor(paths, definition_chunk_bytes, OTF2_CHUNK_SIZE_MIN) ||
        !add_link(paths, paths->events, "small") ||
        !path_join(paths->small_anchor, paths->links.folder, "small.otf2"))
        *paths->small_anchor = '\0';
}

void archive_paths_release(struct archive_paths *paths)
{
    if (paths->linked)
        staging_end(&paths->links);
}
