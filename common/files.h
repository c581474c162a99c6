/* Small functions for files, folders and paths. Those that fail leave the cause in errno. */
#ifndef COMMON_FILES_H
#define COMMON_FILES_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* False unless all `size` bytes were transferred. A file that ends early gives ENODATA. */
bool file_read_at(int fd, void *buffer, size_t size, uint64_t offset);
bool file_write_at(int fd, const void *buffer, size_t size, uint64_t offset);

/* Where an open file or folder is now. False if it has been removed. */
bool file_path(int fd, char path[PATH_MAX]);

bool path_exists(const char *path);
bool path_is_folder(const char *path);

/* Whether both lead to one file or folder, which exists. */
bool path_is_same(const char *a, const char *b);

/* FOLDER/NAME, or false with ENAMETOOLONG. */
bool path_join(char result[PATH_MAX], const char *folder, const char *name);
bool path_exists_in(const char *folder, const char *name);

/* The part after the last slash, and the part before it ("." when there is none). */
const char *path_name(const char *path);
void path_folder(char result[PATH_MAX], const char *path);
void path_trim_slashes(char *path);

/* Puts the current folder before a relative path, and removes slashes at the end. Symbolic links
 * are not resolved. */
void path_make_absolute(char result[PATH_MAX], const char *path);

/* TMPDIR, or else /var/tmp, because /tmp is memory on many systems. */
const char *folder_for_scratch(void);

/* Like mkdir -p. */
bool folder_create(const char *path);

/* Like rm -rf: follows no symbolic link, and succeeds if the path is not there. */
bool path_remove(const char *path);
bool path_remove_in(const char *folder, const char *name);

/* Waits until the file or folder has reached its disk. */
bool path_sync(const char *path);

/* The folder of the running program, or `otherwise` if that cannot be told. */
void folder_of_program(char folder[PATH_MAX], const char *otherwise);

/* Finds a part of an installation that may have been moved as a whole. `installed` and `target` are
 * paths as configured, and `folder` is where `installed` is now. Gives where `target` is now. */
bool path_relocate(char result[PATH_MAX], const char *folder, const char *installed,
                   const char *target);

#endif
