#include "file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <weft/weft.h>

enum {
    BUFFER_SIZE = 64 * 1024,
    PIECE_SIZE = 1024 * 1024, /* a fork costs nothing beside reading this much */
    LARGE_FILE = 2 * PIECE_SIZE
};

atomic_bool stop_requested;

/* Opens `path` below `directory`, and closes that. */
static int step_down(int directory, const char *path, int flags)
{
    int fd = openat(directory, path, flags | O_CLOEXEC);
    int error = errno;
    if (directory != AT_FDCWD)
        close(directory);
    errno = error;
    return fd;
}

int open_path(const char *path, int flags)
{
    /* The kernel takes fewer than PATH_MAX bytes at once, so go down a longer path in steps. */
    int directory = AT_FDCWD;
    while (strnlen(path, PATH_MAX) == PATH_MAX) {
        const char *slash = memrchr(path, '/', PATH_MAX - 1);
        char *step = slash ? strndup(path, (size_t)(slash - path) + 1) : nullptr;
        if (!step)
            break;
        directory = step_down(directory, step, O_PATH | O_DIRECTORY);
        free(step);
        if (directory < 0)
            return -1;
        path = slash + strspn(slash, "/");
    }
    return step_down(directory, path, flags | O_NOFOLLOW);
}

static uint64_t count_newlines(const char *text, size_t length)
{
    /* Summing each block in a byte lets the compiler test a vector of bytes at a time. */
    enum { BLOCK = 128 };
    uint64_t lines = 0;
    for (; length >= BLOCK; text += BLOCK, length -= BLOCK) {
        unsigned char in_block = 0;
        for (size_t i = 0; i < BLOCK; i++)
            in_block = (unsigned char)(in_block + (text[i] == '\n'));
        lines += in_block;
    }
    for (size_t i = 0; i < length; i++)
        lines += text[i] == '\n';
    return lines;
}

/* Adds a range of the file to a tally, stopping early where the file ends. */
static int count_range(size_t begin, size_t end, void *a_tally, void *a_descriptor)
{
    tally *found = a_tally;
    int fd = *(const int *)a_descriptor;
    char *buffer = malloc(BUFFER_SIZE);
    int error = buffer ? 0 : ENOMEM;
    while (!error && begin < end) {
        size_t wanted = end - begin < BUFFER_SIZE ? end - begin : BUFFER_SIZE;
        ssize_t got = pread(fd, buffer, wanted, (off_t)begin);
        if (got <= 0) {
            error = got < 0 ? errno : 0;
            break;
        }
        found->lines += count_newlines(buffer, (size_t)got);
        found->bytes += (size_t)got;
        begin += (size_t)got;
        error = atomic_load(&stop_requested) ? EINTR : 0;
    }
    free(buffer);
    return error;
}

static void add_tallies(void *left, const void *right, void *)
{
    tally *sum = left;
    const tally *more = right;
    sum->lines += more->lines;
    sum->bytes += more->bytes;
}

static int count_open_file(int fd, tally *found)
{
    static const tally nothing;
    static const weft_reducer reducer = {sizeof(tally), &nothing, count_range, add_tallies};

    struct stat status;
    if (fstat(fd, &status) != 0)
        return errno;

    /* A large file is split among the workers of a fork-join pool. */
    size_t split = status.st_size >= LARGE_FILE ? (size_t)status.st_size : 0;
    int error =
        split ? weft_parallel_reduce(nullptr, 0, split, PIECE_SIZE, &reducer, &fd, found) : 0;

    /* The size is only a hint: a file may grow, and those under /proc claim to be empty. */
    return error ? error : count_range(split, SIZE_MAX, found, &fd);
}

int count_file(void *a_file)
{
    tree_file *file = a_file;
    if (atomic_load(&stop_requested))
        return 0;

    /* O_NONBLOCK, in case a FIFO has taken the file's place since it was listed. */
    int fd = open_path(file->path, O_RDONLY | O_NONBLOCK);
    file->error = fd < 0 ? errno : count_open_file(fd, &file->found);
    file->done = !atomic_load(&stop_requested);
    if (fd >= 0)
        close(fd);
    return 0;
}
