/* CPUs: counting them, with control groups laid out in fixture folders, and moving between them. */
#include "support/fixtures.h"
#include "support/process.h"

#include "executor/os/cgroup.h"
#include "executor/os/placement.h"

#include <ftw.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NO_QUOTA = INT_MAX };

#define MOUNTS "proc/self/mountinfo"
#define GROUPS "proc/self/cgroup"
#define ROOT_MOUNT "21 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
#define V2_MOUNT(subtree, at) "30 21 0:26 " subtree " " at " rw shared:4 - cgroup2 cgroup2 rw\n"
#define V1_MOUNT(subtree, at, controllers)                                                         \
    "31 21 0:27 " subtree " " at " rw - cgroup cgroup rw," controllers "\n"

typedef struct {
    const char *path, *text;
} fixture;

static void write_under(const char *root, const fixture *file)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, file->path);
    for (char *slash = strchr(path + strlen(root), '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *out = fopen(path, "w");
    assert_non_null(out);
    fputs(file->text, out);
    assert_ok(fclose(out));
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static int quota_among(const fixture *files)
{
    char root[] = "/tmp/weft-cgroup-XXXXXX";
    assert_non_null(mkdtemp(root));
    for (; files->path; files++)
        write_under(root, files);
    int cpus = weft__cgroup_cpus(root);
    assert_ok(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS));
    return cpus;
}

#define quota_with(...) quota_among((const fixture[]){__VA_ARGS__, {}})

static int v2_quota(const char *text)
{
    return quota_with({MOUNTS, ROOT_MOUNT V2_MOUNT("/", "/cg")}, {GROUPS, "0::/app\n"},
                      {"cg/app/cpu.max", text});
}

TEST(v2_quota_is_rounded_up)
{
    assert_equal(v2_quota("200000 100000\n"), 2);
    assert_equal(v2_quota("200001 100000\n"), 3);
    assert_equal(v2_quota("1000 100000\n"), 1);
}

TEST(absent_or_unreadable_quota_is_none)
{
    const char *const texts[] = {
        "max 100000\n",           "", "100000\n", "5 0\n", "-1 100000\n", "what\n",
        "9223372036854775807 1\n"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_equal(v2_quota(texts[i]), NO_QUOTA);
    assert_equal(quota_with({GROUPS, "0::/\n"}), NO_QUOTA);
    assert_equal(quota_with({MOUNTS, V2_MOUNT("/", "/cg") " - cgroup\n1 - cgroup2\n"}), NO_QUOTA);
}

TEST(tightest_ancestor_sets_the_quota)
{
    assert_equal(quota_with({MOUNTS, V2_MOUNT("/", "/cg")}, {GROUPS, "0::/a/b/c\n"},
                            {"cg/a/b/c/cpu.max", "max 100000\n"},
                            {"cg/a/b/cpu.max", "800000 100000\n"},
                            {"cg/a/cpu.max", "300000 100000\n"}, {"cpu.max", "1 100000\n"}),
                 3);
}

TEST(v1_quota_is_read_from_the_cpu_controller_of_a_hybrid)
{
    assert_equal(
        quota_with({MOUNTS, V2_MOUNT("/", "/cg/unified") V1_MOUNT("/", "/cg/cpuset", "cpuset")
                                V1_MOUNT("/", "/cg/cpu", "cpuacct,cpu")},
                   {GROUPS, "5:cpuset:/other\n4:cpu,cpuacct:/app\n0::/app\n"},
                   {"cg/cpuset/app/cpu.cfs_quota_us", "1\n"},
                   {"cg/cpuset/app/cpu.cfs_period_us", "100000\n"},
                   {"cg/cpu/cpu.cfs_quota_us", "-1\n"}, {"cg/cpu/cpu.cfs_period_us", "100000\n"},
                   {"cg/cpu/app/cpu.cfs_quota_us", "175000\n"},
                   {"cg/cpu/app/cpu.cfs_period_us", "50000\n"}),
        4);
}

TEST(container_sees_only_its_own_subtree)
{
    const char *mounts = V2_MOUNT("/pod/box", "/my\\040cg");
    const fixture limit = {"my cg/cpu.max", "500000 100000\n"};
    assert_equal(quota_with({MOUNTS, mounts}, {GROUPS, "0::/pod/box\n"}, limit), 5);
    assert_equal(quota_with({MOUNTS, mounts}, {GROUPS, "0::/pod/box/job\n"}, limit), 5);
    assert_equal(quota_with({MOUNTS, mounts}, {GROUPS, "0::/pod/boxes\n"}, limit), NO_QUOTA);
}

static int count_on_one_cpu(void *)
{
    return pin_to_cpu(sched_getcpu()) ? weft_cpu_count() : -1;
}

TEST(cpu_count_is_the_smaller_of_affinity_and_quota)
{
    cpu_set_t allowed;
    assert_ok(sched_getaffinity(0, sizeof allowed, &allowed));
    int affinity = CPU_COUNT(&allowed), quota = weft__cgroup_cpus("");
    assert_equal(weft_cpu_count(), quota < affinity ? quota : affinity);
    helper pinned;
    helper_start(&pinned, count_on_one_cpu, nullptr);
    assert_equal(helper_join(&pinned), 1);
}

static bool kill_for_setting_affinity(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sched_setaffinity, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {COUNT_OF(rules), rules};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

TEST(thread_stays_on_its_cpu_under_a_filter_that_kills_for_moving)
{
    enum { NO_FILTERS = 3 };
    pid_t child = fork();
    if (child == 0) {
        if (!kill_for_setting_affinity())
            _exit(NO_FILTERS);
        weft__leave_cpu(weft__current_cpu(), 1);
        _exit(0);
    }
    int status = -1;
    assert_equal(waitpid(child, &status, 0), child);
    if (WIFEXITED(status) && WEXITSTATUS(status) == NO_FILTERS)
        skip();
    assert_equal(status, 0);
}
