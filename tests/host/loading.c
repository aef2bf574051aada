/* The library as a plug-in's host meets it. This program is not linked with it. */
#include "support/latch.h"
#include "support/process.h"
#include "support/test.h"

#include <dlfcn.h>
#include <string.h>

#include <weft/weft.h>

typedef struct {
    void *handle;
    weft_executor *(*pool_new)(const weft_pool_config *config);
    int (*invoke)(weft_executor *ex, weft_fn fn, void *arg);
    int (*execute)(weft_executor *ex, weft_fn fn, void *arg);
    void (*close)(weft_executor *ex);
    void (*detach)(weft_executor *ex);
} library;

static void find(const library *weft, const char *name, void *function)
{
    void *address = dlsym(weft->handle, name);
    assert_non_null(address);
    memcpy(function, &address, sizeof address);
}

static library load(void)
{
    library weft = {.handle = dlopen(LIBRARY_PATH, RTLD_NOW | RTLD_LOCAL)};
    if (!weft.handle)
        fail_msg("%s", dlerror());
    find(&weft, "weft_pool_new", &weft.pool_new);
    find(&weft, "weft_invoke", &weft.invoke);
    find(&weft, "weft_execute", &weft.execute);
    find(&weft, "weft_close", &weft.close);
    find(&weft, "weft_detach", &weft.detach);
    return weft;
}

TEST(library_is_loaded_used_and_unloaded_a_hundred_times)
{
    int threads = thread_count(), descriptors = descriptor_count();
    latch runs = {};
    assert_null(dlopen(LIBRARY_PATH, RTLD_NOW | RTLD_NOLOAD));
    for (int i = 0; i < 100; i++) {
        library weft = load();
        weft_executor *pool = weft.pool_new(nullptr);
        assert_ok(weft.invoke(pool, count_task, &runs));
        assert_equal(weft.execute(pool, nullptr, nullptr), WEFT_INVALID);
        weft.close(pool);
        assert_ok(dlclose(weft.handle));
    }
    assert_equal(latch_count(&runs), 100);
    assert_equal(descriptor_count(), descriptors);
    assert_eventually(thread_count() <= threads);
}

TEST(worker_may_outlive_the_unloading)
{
    int threads = thread_count();
    gate hold = {};
    latch runs = {};
    library weft = load();
    weft_executor *pool = weft.pool_new(&(weft_pool_config){.core_size = 1});
    assert_ok(weft.execute(pool, gate_task, &hold));
    assert_ok(weft.execute(pool, count_task, &runs));
    weft.detach(pool);
    assert_ok(dlclose(weft.handle));
    gate_open(&hold);
    assert_true(latch_await(&runs, 1));
    assert_eventually(thread_count() <= threads);
}

typedef struct {
    library weft;
    gate unloading;
} guest;

static void *settle_a_promise_and_stay(void *a_guest)
{
    guest *self = a_guest;
    weft_promise *(*promise_new)(void *arg, void (*release)(void *arg), weft_future **future);
    void (*promise_settle)(weft_promise *promise, int outcome);
    *(void **)&promise_new = dlsym(self->weft.handle, "weft_promise_new");
    *(void **)&promise_settle = dlsym(self->weft.handle, "weft_promise_settle");
    promise_settle(promise_new(nullptr, nullptr, nullptr), 0);
    gate_task(&self->unloading);
    return self;
}

TEST(thread_that_has_made_a_future_may_outlive_a_plugin)
{
    guest user = {.weft.handle = dlopen(PLUGIN_PATH, RTLD_NOW | RTLD_LOCAL)};
    assert_non_null(user.weft.handle);
    pthread_t thread;
    assert_ok(pthread_create(&thread, nullptr, settle_a_promise_and_stay, &user));
    assert_true(gate_await(&user.unloading, 1));
    assert_ok(dlclose(user.weft.handle));
    gate_open(&user.unloading);
    void *result = nullptr;
    assert_ok(pthread_join(thread, &result));
    assert_ptr_equal(result, &user);
}
