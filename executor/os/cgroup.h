/* The CPU quota that control groups put on this process. */
#ifndef WEFT_OS_CGROUP_H
#define WEFT_OS_CGROUP_H

/* The tightest quota, in whole CPUs rounded up, on the process's groups and their ancestors, in
 * version 1 or 2; INT_MAX if there is none. `root` goes before every path: "" for real ones. */
int weft__cgroup_cpus(const char *root);

#endif
