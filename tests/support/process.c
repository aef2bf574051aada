#include "support/process.h"

#include "support/test.h"

#include <dirent.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

static int count_entries(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return -1;
    int count = 0;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

static void *return_at_once(void *arg)
{
    return arg;
}

int thread_count(void)
{
    /* TSan starts a thread of its own along with the program's first, so get that over with. */
    pthread_t first;
    if (THREAD_SANITIZED && count_entries("/proc/self/task") == 1 &&
        pthread_create(&first, nullptr, return_at_once, nullptr) == 0)
        pthread_join(first, nullptr);
    return count_entries("/proc/self/task");
}

int descriptor_count(void)
{
    return count_entries("/proc/self/fd");
}

long context_switches(void)
{
    struct rusage all, mine;
    getrusage(RUSAGE_SELF, &all);
    getrusage(RUSAGE_THREAD, &mine);
    return all.ru_nvcsw - mine.ru_nvcsw;
}

size_t heap_in_use(void)
{
#if defined(__GLIBC__) && !SANITIZED
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
#else
    return 0;
#endif
}

bool pin_to_cpu(int cpu)
{
    cpu_set_t one = {};
    CPU_SET((size_t)cpu, &one);
    return sched_setaffinity(0, sizeof one, &one) == 0;
}

void capture_begin(capture *self)
{
    self->file = tmpfile();
    assert_non_null(self->file);
    self->saved = dup(STDERR_FILENO);
    dup2(fileno(self->file), STDERR_FILENO);
}

const char *capture_end(capture *self)
{
    dup2(self->saved, STDERR_FILENO);
    close(self->saved);
    fseek(self->file, 0, SEEK_SET);
    self->text[fread(self->text, 1, sizeof self->text - 1, self->file)] = '\0';
    fclose(self->file);
    return self->text;
}
