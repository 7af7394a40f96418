/* The default number of threads, against made-up cgroup trees. */
#include "base/cpu_count.h"

#include "base/common.h"
#include "tap.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const folders[] = {"a", "a/b", "cpu,cpuacct"};
static const struct {
    const char *name, *text;
} files[] = {
    {"cpu.max", "800000 100000\n"},
    {"a/cpu.max", "250000 100000\n"},
    {"a/b/cpu.max", "max 100000\n"},
    {"cpu,cpuacct/cpu.cfs_quota_us", "25000\n"},
    {"cpu,cpuacct/cpu.cfs_period_us", "50000\n"},
};

static bool write_file(const char *name, const char *text)
{
    FILE *file = fopen(name, "w");
    if (!file)
        return false;
    fputs(text, file);
    return fclose(file) == 0;
}

static void expect_quota(const char *membership, int expected)
{
    if (!EXPECT(write_file("membership", membership), "cannot write the membership"))
        return;
    int quota = processors_quota("membership", ".");
    (void)EXPECT(quota == expected, "quota %d, not %d", quota, expected);
    remove("membership");
}

static void the_tightest_ancestor_counts_and_rounds_up(void)
{
    expect_quota("0::/a/b\n", 3);
}

static void a_container_has_its_quota_at_the_mount(void)
{
    expect_quota("0::/\n", 8);
    expect_quota("5:memory:/a\n4:cpu,cpuacct:/docker/1234\n", 1);
}

static void no_cgroup_is_no_limit(void)
{
    expect_quota("nonsense\n5:memory:/a\n", INT_MAX);
    (void)EXPECT(processors_quota("absent", ".") == INT_MAX, "a quota from a missing file");
}

static void affinity_counts(void)
{
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(sched_getcpu(), &mask);
    if (EXPECT(sched_setaffinity(0, sizeof mask, &mask) == 0, "cannot set the affinity"))
        (void)EXPECT(processors_usable() == 1, "%d CPUs", processors_usable());
}

int main(void)
{
    char root[] = "cgroups-XXXXXX";
    if (!mkdtemp(root) || chdir(root) != 0)
        return EXIT_FAILURE;
    for (int i = 0; i < COUNT_OF(folders); i++)
        (void)EXPECT(mkdir(folders[i], 0777) == 0, "cannot make %s", folders[i]);
    for (int i = 0; i < COUNT_OF(files); i++)
        (void)EXPECT(write_file(files[i].name, files[i].text), "cannot write %s", files[i].name);

    RUN(the_tightest_ancestor_counts_and_rounds_up);
    RUN(a_container_has_its_quota_at_the_mount);
    RUN(no_cgroup_is_no_limit);
    RUN(affinity_counts);

    for (int i = 0; i < COUNT_OF(files); i++)
        remove(files[i].name);
    for (int i = COUNT_OF(folders); i-- > 0;)
        remove(folders[i]);
    if (chdir("..") == 0)
        remove(root);
    return tap_finish();
}
