/* Lists the regular files of a tree, without following symbolic links. */
#ifndef TREEWC_WALK_H
#define TREEWC_WALK_H

#include <stddef.h>

#include "file.h"

typedef struct {
    tree_file **items;
    size_t count, capacity;
} file_list;

/* Adds each regular file under `root` to `files` and shows it to `found`. Whatever cannot be
 * listed is added too, already done and with its error. Exits if memory runs out. */
void walk_tree(const char *root, file_list *files, void (*found)(tree_file *file, void *ctx),
               void *ctx);

void file_list_free(file_list *files);

#endif
