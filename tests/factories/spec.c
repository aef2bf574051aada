#include "support/support.h"

#include <stdio.h>
#include <string.h>

static weft_executor *from(const char *spec)
{
    weft_executor *ex = weft_executors_from_spec(spec, nullptr, nullptr);
    if (!ex)
        fail_msg("\"%s\": %s", spec, weft_last_error());
    return ex;
}

static weft_limits limits_from(const char *spec)
{
    weft_executor *ex = from(spec);
    weft_limits limits = limits_of(ex);
    weft_close(ex);
    return limits;
}

#define assert_refused(spec, ...)                                                                  \
    assert_not_made(weft_executors_from_spec(spec, nullptr, nullptr), __VA_ARGS__)

TEST(spec_of_a_kind_alone_takes_its_defaults)
{
    int cpus = weft_cpu_count();
    assert_equal(limits_from("fixed").core_size, cpus);
    assert_equal(limits_from("fixed").max_size, cpus);
    assert_equal(limits_from("pool").core_size, cpus);
    assert_equal(limits_from("single").max_size, 1);
    assert_equal(limits_from("cached").core_size, 0);
    assert_equal(limits_from("cached").max_size, 32767);
    assert_equal(limits_from("scheduled").core_size, 1);
    assert_equal(limits_from("work-stealing").core_size, cpus);
}

TEST(spec_means_the_same_however_it_is_typed)
{
    static const char *const specs[] = {
        "pool name=Disk_IO core=2 max=5 keep-alive=30s queue=7 reject=caller-runs",
        "POOL NAME=Disk_IO Core=2 MAX=5 Keep_Alive=30S Queue=7 REJECT=Caller_Runs",
        "pool name = Disk_IO core =2 max= 5 keep-alive\t=\t30s queue = 7",
        "pool,name=Disk_IO,core=2,max=5,keep-alive=30s,queue=7,",
        "pool; name=Disk_IO ; core=2;; max=5, keep-alive=30s; queue=007;\n",
        "\r\n  pool\r\n\tqueue=7\r\n\r\n\tmax=5\r\ncore=2\r\nkeep-alive=30s\r\nname=Disk_IO\r\n",
    };
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        weft_executor *ex = from(specs[i]);
        weft_limits limits = limits_of(ex);
        assert_string_equal(weft_get_name(ex), "Disk_IO");
        assert_equal(limits.core_size, 2);
        assert_equal(limits.max_size, 5);
        assert_equal(limits.keep_alive, 30 * WEFT_SECOND);
        assert_equal(limits.queue_capacity, 7);
        weft_close(ex);
    }
}

TEST(spec_counts_threads_in_cpus)
{
    int cpus = weft_cpu_count();
    assert_equal(limits_from("fixed threads=32767").max_size, 32767);
    assert_equal(limits_from("fixed threads=CPUS").max_size, cpus);
    assert_equal(limits_from("scheduled threads=12*cpus").core_size, 12 * cpus);
    assert_equal(limits_from("Work_Stealing threads=cpus+10").core_size, cpus + 10);
    assert_equal(limits_from("pool threads=cpus+0").max_size, cpus);
    assert_equal(limits_from("cached max=3*Cpus").max_size, 3 * cpus);
    assert_equal(limits_from("pool core=0 max=2").core_size, 0);
}

TEST(spec_reads_each_unit_of_time)
{
    assert_equal(limits_from("cached keep-alive=500ms").keep_alive, 500 * WEFT_MILLISECOND);
    assert_equal(limits_from("cached keep-alive=5m").keep_alive, 5 * WEFT_MINUTE);
    assert_equal(limits_from("cached keep-alive=1h").keep_alive, WEFT_HOUR);
    assert_equal(limits_from("cached keep-alive=0s").keep_alive, 0);
}

TEST(spec_bounds_the_queue_of_every_kind_that_has_one)
{
    assert_equal(limits_from("single queue=3").queue_capacity, 3);
    assert_equal(limits_from("scheduled queue=4").queue_capacity, 4);
    assert_equal(limits_from("work-stealing queue=5").queue_capacity, 5);
    assert_equal(limits_from("fixed queue=unbounded").queue_capacity, 0);
    assert_equal(limits_from("fixed queue=0").queue_capacity, 0);
}

TEST(spec_selects_the_synchronous_queue)
{
    weft_executor *ex = from("fixed threads=1 queue=synchronous");
    gate busy = {};
    occupy(ex, 1, &busy);
    assert_equal(weft_execute(ex, idle_task, nullptr), WEFT_REJECTED);
    gate_open(&busy);
    weft_close(ex);
}

TEST(spec_selects_the_priority_queue)
{
    weft_executor *ex = from("single queue=priority");
    gate busy = {};
    occupy(ex, 1, &busy);
    probe tasks[2] = {};
    for (int i = 0; i < 2; i++)
        assert_ok(
            weft_submit_task(ex, &(weft_task){probe_task, &tasks[i], .priority = i}, nullptr));
    gate_open(&busy);
    weft_close(ex);
    assert_true(tasks[1].turn < tasks[0].turn);
}

TEST(spec_selects_each_policy)
{
    static const struct {
        const char *spec;
        int status, waiting_runs, extra_runs;
    } cases[] = {
        {"fixed threads=1 queue=1 reject=abort", WEFT_REJECTED, 1, 0},
        {"fixed threads=1 queue=1 reject=caller-runs", 0, 1, 1},
        {"fixed threads=1 queue=1 reject=discard", 0, 1, 0},
        {"fixed threads=1 queue=1 reject=discard-oldest", 0, 0, 1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        weft_executor *ex = from(cases[i].spec);
        gate busy = {};
        latch waiting = {}, extra = {};
        occupy(ex, 1, &busy);
        assert_ok(weft_execute(ex, count_task, &waiting));
        assert_equal(weft_execute(ex, count_task, &extra), cases[i].status);
        gate_open(&busy);
        weft_close(ex);
        assert_equal(latch_count(&waiting), cases[i].waiting_runs);
        assert_equal(latch_count(&extra), cases[i].extra_runs);
    }
}

TEST(spec_selects_the_blocking_policy)
{
    weft_executor *ex = from("single queue=1 reject=block");
    latch ran = {};
    for (int i = 0; i < 200; i++)
        assert_ok(weft_execute(ex, count_task, &ran));
    weft_close(ex);
    assert_equal(latch_count(&ran), 200);
}

typedef struct {
    size_t stack_size;
    char name[32];
} worker_facts;

static int create_and_note(pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *),
                           void *run_arg, void *facts)
{
    pthread_attr_getstacksize(attr, &((worker_facts *)facts)->stack_size);
    return pthread_create(thread, attr, run, run_arg);
}

static int note_name(void *a_facts)
{
    worker_facts *facts = a_facts;
    snprintf(facts->name, sizeof facts->name, "%s", weft_thread_name());
    return 0;
}

TEST(spec_overrides_only_the_name_and_stack_of_the_thread_factory)
{
    worker_facts facts = {};
    const weft_thread_factory threads = {
        .name = "old", .stack_size = 32 << 20, .create = create_and_note, .ctx = &facts};
    weft_executor *ex =
        weft_executors_from_spec("single thread-name=New_%s-%d stack=3072K", &threads, nullptr);
    assert_ok(finish(submit(ex, note_name, &facts)));
    weft_close(ex);
    assert_string_equal(facts.name, "New_%s-1");
    assert_between(facts.stack_size, 3 << 20, 6 << 20);
}

TEST(spec_gives_hooks_and_measuring_to_every_kind)
{
    static const char *const kinds[] = {"fixed", "single",    "cached",
                                        "pool",  "scheduled", "work-stealing"};
    for (size_t i = 0; i < 2 * COUNT_OF(kinds); i++) {
        char spec[64];
        snprintf(spec, sizeof spec, "%s measure=%s", kinds[i / 2], i % 2 ? "true" : "false");
        hook_log log = {};
        weft_hooks hooks = hooks_of(&log);
        weft_executor *ex = weft_executors_from_spec(spec, nullptr, &hooks);
        assert_ok(weft_execute(ex, idle_task, nullptr));
        drain(ex);
        assert_equal(stats_of(ex).run_time.count, i % 2);
        weft_close(ex);
        assert_equal(latch_count(&log.after), 1);
    }
}

TEST(spec_without_a_kind_is_refused_with_the_list_of_kinds)
{
    assert_refused(nullptr, "spec", "NULL");
    assert_refused("", "kind", "work-stealing");
    assert_refused(" ;\r\n", "kind", "fixed");
    assert_refused("fix threads=2", "\"fix\"", "cached");
    assert_refused("threads=2", "threads=2", "kind");
    assert_refused("\xef\xbb\xbf"
                   "fixed",
                   "\\xef\\xbb\\xbffixed");
}

TEST(spec_with_a_wrong_key_is_refused_with_the_keys_that_fit)
{
    assert_refused("fixed thread=2", "thread=2", "unknown", "threads, queue");
    assert_refused("fixed =2", "=2", "unknown");
    assert_refused("single threads=1", "threads=1", "does not fit", "single takes name, queue");
    assert_refused("fixed max=4", "max=4", "does not fit");
    assert_refused("cached queue=10", "queue=10", "does not fit");
    assert_refused("scheduled keep-alive=1s", "keep-alive=1s", "does not fit");
    assert_refused("pool keep-alive=1s KEEP_ALIVE=2s", "KEEP_ALIVE=2s", "repeated", "1s");
}

TEST(spec_with_a_key_that_lacks_its_value_is_refused)
{
    assert_refused("fixed threads", "threads", "no value");
    assert_refused("fixed threads 4", "threads", "no value");
    assert_refused("fixed threads=", "threads", "no value");
    assert_refused("fixed name=, threads=2", "name", "no value");
    assert_refused("fixed name= threads=2", "name", "no value");
    assert_refused("fixed name =\nthreads = 2", "name", "no value");
}

TEST(spec_with_a_separator_inside_a_value_is_told_so)
{
    assert_refused("fixed queue=1,024", "\"024\"", "inside the value");
    assert_refused("fixed threads=cpus + 1", "\"+\"", "inside the value");
    assert_refused("fixed name=disk writers", "\"writers\"", "inside the value");
}

TEST(spec_does_not_take_stray_punctuation_into_a_name)
{
    assert_refused("fixed name=io:threads=2", "name=io:threads=2");
    assert_refused("fixed name=\"io\"", "name=", "quotes");
    assert_refused("fixed thread-name='disk io'", "thread-name=", "quotes");
    assert_refused("fixed name =\xc2\xa0io", "name=", "no-break space");
}

TEST(spec_with_a_wrong_value_is_refused_with_what_would_do)
{
    static const struct {
        const char *key, *hint, *values[16];
    } cases[] = {
        {"threads",
         "N*cpus",
         {"0", "-1", "+2", "2.5", "4x", "0x10", "32768", "4294967297", "99999999999999999999",
          "0*cpus", "cpus+", "cpus-1", "*cpus", "cpus+9223372036854775807", "2*cpus+1"}},
        {"core", "0 to 32767", {"-1", "many", "9223372036854775807*cpus"}},
        {"queue", "synchronous", {"-1", "1k", "linked", "18446744073709551616"}},
        {"keep-alive", "500ms", {"30", "s", "1.5s", "-1s", "3d", "1h30m", "9999999999h"}},
        {"reject", "discard-oldest", {"forward", "callerruns", "0"}},
        {"stack", "512k", {"0", "k", "8MB", "-1", "99999999999g"}},
        {"measure", "true or false", {"yes", "1", "truer"}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (const char *const *value = cases[i].values; *value; value++) {
            char spec[64];
            snprintf(spec, sizeof spec, "pool %s=%s", cases[i].key, *value);
            assert_refused(spec, spec + strlen("pool "), cases[i].hint);
        }
    }
}

TEST(spec_that_contradicts_itself_is_refused)
{
    assert_refused("pool core=4 max=2", "max=2", "core", "4");
    assert_refused("pool core=0", "core=0", "max");
    assert_refused("pool threads=2 max=4", "threads=2", "core and max");
    assert_refused("scheduled queue=priority", "queue=priority", "capacity");
    assert_refused("work-stealing queue=synchronous", "queue=synchronous", "capacity");
    assert_refused("single reject=caller-runs", "reject=caller-runs", "ordered");
    assert_refused("scheduled reject=caller-runs", "reject=caller-runs", "ordered");
}

TEST(spec_may_have_4096_bytes_and_no_more)
{
    char spec[4098] = "fixed name=";
    size_t start = strlen(spec);
    memset(spec + start, 'n', 4096 - start);
    weft_executor *ex = from(spec);
    assert_string_equal(weft_get_name(ex), spec + start);
    weft_close(ex);

    spec[4096] = ' ';
    assert_refused(spec, "4096");
}

TEST(spec_with_a_long_wrong_value_still_gets_its_advice)
{
    char spec[2000] = "fixed reject=";
    memset(spec + strlen(spec), '\x01', 1900);
    assert_refused(spec, "reject=\\x01", "...", "or block");
}
