#include "walk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    file_list *files;
    file_list directories; /* still to be read: a list, so that depth costs no stack */
    void (*found)(tree_file *file, void *ctx);
    void *ctx;
} walker;

static void *or_exit(void *allocation)
{
    if (!allocation) {
        perror("treewc");
        exit(EXIT_FAILURE);
    }
    return allocation;
}

static void append(file_list *list, tree_file *file)
{
    if (list->count == list->capacity) {
        list->capacity = list->capacity ? 2 * list->capacity : 64;
        list->items = or_exit(realloc(list->items, list->capacity * sizeof(tree_file *)));
    }
    list->items[list->count++] = file;
}

/* Spells the path as find(1) does: a slash is added unless the directory ends in one. */
static tree_file *new_file(const char *directory, const char *name)
{
    size_t length = strlen(directory);
    const char *slash = length > 0 && directory[length - 1] != '/' ? "/" : "";
    tree_file *file = or_exit(calloc(1, sizeof *file + length + strlen(name) + 2));
    stpcpy(stpcpy(stpcpy(file->path, directory), slash), name);
    return file;
}

static void add_failure(walker *walk, tree_file *file, int error)
{
    file->error = error;
    file->done = true;
    append(walk->files, file);
}

/* Takes `file`, which is called `name` in `directory` and has a dirent's `type`. */
static void visit(walker *walk, tree_file *file, int directory, const char *name, unsigned type)
{
    if (type == DT_UNKNOWN) {
        struct stat status;
        if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
            add_failure(walk, file, errno);
            return;
        }
        type = IFTODT(status.st_mode);
    }

    if (type == DT_DIR) {
        append(&walk->directories, file);
    } else if (type == DT_REG) {
        append(walk->files, file);
        walk->found(file, walk->ctx);
    } else {
        free(file);
    }
}

static int read_directory(walker *walk, const char *path)
{
    int fd = open_path(path, O_RDONLY | O_DIRECTORY);
    if (fd < 0)
        return errno;
    DIR *stream = or_exit(fdopendir(fd));

    int error = 0;
    while (!atomic_load(&stop_requested)) {
        errno = 0;
        const struct dirent *entry = readdir(stream);
        if (!entry) {
            error = errno;
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            visit(walk, new_file(path, entry->d_name), fd, entry->d_name, entry->d_type);
    }
    closedir(stream);
    return error;
}

void walk_tree(const char *root, file_list *files, void (*found)(tree_file *file, void *ctx),
               void *ctx)
{
    walker walk = {.files = files, .found = found, .ctx = ctx};
    visit(&walk, new_file("", root), AT_FDCWD, root, DT_UNKNOWN);

    while (walk.directories.count > 0 && !atomic_load(&stop_requested)) {
        tree_file *directory = walk.directories.items[--walk.directories.count];
        int error = read_directory(&walk, directory->path);
        if (error)
            add_failure(&walk, directory, error);
        else
            free(directory);
    }
    file_list_free(&walk.directories);
}

void file_list_free(file_list *files)
{
    for (size_t i = 0; i < files->count; i++)
        free(files->items[i]);
    free(files->items);
}
