/* A file of the tree: its path, and what was found in it. */
#ifndef TREEWC_FILE_H
#define TREEWC_FILE_H

#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    uint64_t lines, bytes;
} tally;

typedef struct {
    tally found;
    int error; /* an errno value, if it could not be read */
    bool done; /* one of the two above is the answer */
    char path[];
} tree_file;

/* Set by Ctrl-C. Walking and counting give up when they see it. */
extern atomic_bool stop_requested;

/* Like open(2), but for a path of any length, and never through a final symbolic link. */
int open_path(const char *path, int flags);

/* A task that counts one tree_file. */
int count_file(void *a_file);

#endif
