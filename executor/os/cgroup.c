/* /proc/self/cgroup gives the process's group in each hierarchy, and /proc/self/mountinfo says
 * which part of a hierarchy is mounted where. */
#include "executor/os/cgroup.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE *open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length < (int)sizeof path ? fopen(path, "re") : nullptr;
}

/* Reads up to two numbers. What is missing or not a number, such as "max", reads as 0. */
static void read_numbers(const char *folder, const char *name, long long numbers[2])
{
    char text[64] = "", *rest = nullptr;
    FILE *file = open_in(folder, name);
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        fclose(file);
    }
    numbers[0] = strtoll(text, &rest, 10);
    numbers[1] = strtoll(rest, nullptr, 10);
}

static int quota_of(const char *folder, bool unified)
{
    long long quota[2], period[2];
    read_numbers(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (unified)
        period[0] = quota[1];
    else
        read_numbers(folder, "cpu.cfs_period_us", period);
    if (quota[0] <= 0 || period[0] <= 0)
        return INT_MAX;
    long long cpus = (quota[0] - 1) / period[0] + 1;
    return cpus < INT_MAX ? (int)cpus : INT_MAX;
}

static bool lists_cpu(char *list)
{
    for (const char *item = strsep(&list, ","); item; item = strsep(&list, ","))
        if (strcmp(item, "cpu") == 0)
            return true;
    return false;
}

/* Finds the group in lines of "id:controllers:path". Version 2 lists no controllers. */
static bool find_group(const char *root, bool unified, char group[PATH_MAX])
{
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file)
        return false;
    bool found = false;
    while (!found && fgets(group, PATH_MAX, file)) {
        char *path = group;
        strsep(&path, ":");
        char *controllers = strsep(&path, ":");
        found = path && (unified ? *controllers == '\0' : lists_cpu(controllers));
        if (found) {
            path[strcspn(path, "\n")] = '\0';
            memmove(group, path, strlen(path) + 1);
        }
    }
    fclose(file);
    return found;
}

/* mountinfo writes white space and backslashes in a path as three octal digits. */
static void unescape(char *path)
{
    char *to = path;
    for (const char *from = path; *from; from++) {
        if (from[0] == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to++ = (char)((from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0'));
            from += 3;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
}

/* The tightest quota from the process's group up to `mount`, where `subtree` is mounted. */
static int quota_under(const char *root, const char *subtree, const char *mount, bool unified)
{
    char group[PATH_MAX], folder[PATH_MAX];
    size_t skip = strcmp(subtree, "/") == 0 ? 0 : strlen(subtree);
    if (!find_group(root, unified, group) || strncmp(group, subtree, skip) != 0 ||
        (group[skip] != '/' && group[skip] != '\0'))
        return INT_MAX;
    if (snprintf(folder, sizeof folder, "%s%s%s", root, mount, group + skip) >= (int)sizeof folder)
        return INT_MAX;

    char *below_mount = folder + strlen(root) + strlen(mount);
    int least = INT_MAX;
    for (;;) {
        int cpus = quota_of(folder, unified);
        least = cpus < least ? cpus : least;
        char *slash = strrchr(below_mount, '/');
        if (!slash)
            return least;
        *slash = '\0';
    }
}

/* A line is "id parent device subtree mount options... - type source options". */
static int quota_of_mount(const char *root, char *line)
{
    char *tail = strstr(line, " - cgroup");
    if (!tail)
        return INT_MAX;
    *tail = '\0';
    tail += strlen(" - ");
    bool unified = strcmp(strsep(&tail, " "), "cgroup2") == 0;
    strsep(&tail, " ");
    if (!unified && !lists_cpu(strsep(&tail, "\n")))
        return INT_MAX;

    for (int field = 0; field < 3; field++)
        strsep(&line, " ");
    char *subtree = strsep(&line, " ");
    char *mount = strsep(&line, " ");
    if (!mount)
        return INT_MAX;
    unescape(subtree);
    unescape(mount);
    return quota_under(root, subtree, mount, unified);
}

int weft__cgroup_cpus(const char *root)
{
    FILE *mounts = open_in(root, "proc/self/mountinfo");
    if (!mounts)
        return INT_MAX;
    int least = INT_MAX;
    char *line = nullptr;
    size_t size = 0;
    while (getline(&line, &size, mounts) > 0) {
        int cpus = quota_of_mount(root, line);
        least = cpus < least ? cpus : least;
    }
    free(line); /* libc's own block */
    fclose(mounts);
    return least;
}
