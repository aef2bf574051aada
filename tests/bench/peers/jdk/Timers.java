import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.Arrays;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * shapes/timers.c on ScheduledThreadPoolExecutor, with remove-on-cancel, or with pool=forkjoin on
 * the ForkJoinPool of JDK 25.
 */
final class Timers {
    private static final long SECOND = Bench.SECOND, TICK_PERIOD = Bench.MILLISECOND;
    private static final long ARMING_ALLOWANCE = 500;
    private static final Runnable NOTHING = () -> {};
    private static final ScheduledExecutorService pool = open();
    private static final Semaphore finished = new Semaphore(0);

    private static ScheduledExecutorService open() {
        int workers = Bench.option("workers");
        if (Bench.text("pool").equals("forkjoin"))
            return (ScheduledExecutorService) (Object) new ForkJoinPool(workers);
        ScheduledThreadPoolExecutor pool = new ScheduledThreadPoolExecutor(workers);
        pool.setRemoveOnCancelPolicy(true);
        return pool;
    }

    private static long pending() throws Exception {
        if (pool instanceof ScheduledThreadPoolExecutor plain)
            return plain.getQueue().size();
        return (Long) ForkJoinPool.class.getMethod("getDelayedTaskCount").invoke(pool);
    }

    /** ForkJoinPool files and removes timers on a thread of its own. That is left off the clock. */
    private static void awaitPending(long count) throws Exception {
        while (pending() != count)
            Bench.sleep(Bench.MILLISECOND);
    }

    private static int[] shuffled(int count) {
        int[] order = new int[count];
        for (int i = 0; i < count; i++) {
            int other = (int) Long.remainderUnsigned(Bench.hash(i), i + 1);
            order[i] = order[other];
            order[other] = i;
        }
        return order;
    }

    private static long below(long limit, int index) {
        return (Bench.hash(index) >>> 1) % limit;
    }

    static void armCancel() throws Exception {
        int count = Bench.option("count");
        int[] order = shuffled(count);
        while (Bench.round()) {
            Future<?>[] timers = new Future<?>[count];
            long start = Bench.produce(count, (begin, end) -> {
                for (int i = begin; i < end; i++)
                    timers[i] =
                        pool.schedule(NOTHING, 10 * SECOND + below(50 * SECOND, i), NANOSECONDS);
            });
            long arming = System.nanoTime() - start;
            start = Bench.produce(count, (begin, end) -> {
                for (int i = begin; i < end; i++)
                    Bench.check(timers[order[i]].cancel(false));
            });
            Bench.recordTime(start - arming, count);
            Bench.record("arm", (double) arming / count);
            awaitPending(0);
        }
    }

    /** Java cannot move a timer, so this cancels it and sets another. */
    static void reset() throws Exception {
        int count = Bench.option("count"), live = Bench.option("live");
        Future<?>[] timers = new Future<?>[live];
        Arrays.setAll(timers, i -> pool.schedule(NOTHING, 30 * SECOND, NANOSECONDS));
        long draw = 0;
        while (Bench.round()) {
            long start = System.nanoTime();
            for (int i = 0; i < count; i++) {
                int index = (int) ((Bench.hash(draw++) >>> 32) * live >>> 32);
                Bench.check(timers[index].cancel(false));
                timers[index] = pool.schedule(NOTHING, 30 * SECOND, NANOSECONDS);
            }
            Bench.recordTime(start, count);
            awaitPending(live);
        }
    }

    private static void recordLateness(long[] lateness) {
        Arrays.sort(lateness);
        Bench.record("p99", lateness[(int) (lateness.length * 99L / 100)]);
        Bench.record("lateness", lateness[lateness.length / 2]);
        Bench.check(lateness[0] >= 0);
    }

    private static final class Ticker implements Runnable {
        final long[] lateness = new long[Bench.option("ticks")];
        private final long since = System.nanoTime();
        private final Future<?> timer =
            pool.scheduleAtFixedRate(this, TICK_PERIOD, TICK_PERIOD, NANOSECONDS);
        private int seen;

        public void run() {
            if (seen < lateness.length) {
                lateness[seen] = System.nanoTime() - since - (seen + 1) * TICK_PERIOD;
                if (++seen == lateness.length)
                    finished.release();
            }
        }

        void finish() {
            finished.acquireUninterruptibly();
            timer.cancel(false);
        }
    }

    static void tick() throws Exception {
        while (Bench.round()) {
            long start = Bench.cpu();
            Ticker ticker = new Ticker();
            ticker.finish();
            Bench.record("cpu", (double) (Bench.cpu() - start) / ticker.lateness.length);
            recordLateness(ticker.lateness);
        }
    }

    private static void churn(int[] order) {
        Future<?>[] timers = new Future<?>[order.length];
        long half = Bench.option("ticks") * TICK_PERIOD / 2, first = System.nanoTime() + half;
        long spacing = half / order.length;
        for (int index : order)
            timers[index] =
                pool.schedule(NOTHING, first + index * spacing - System.nanoTime(), NANOSECONDS);
        for (int i = 0; i < timers.length; i++) {
            if (i % 4096 == 0)
                Bench.sleep(first + i * spacing - 20 * Bench.MILLISECOND - System.nanoTime());
            timers[i].cancel(false);
        }
    }

    static void tickChurn() throws Exception {
        int[] order = shuffled(Bench.option("count"));
        while (Bench.round()) {
            Ticker ticker = new Ticker();
            churn(order);
            ticker.finish();
            recordLateness(ticker.lateness);
            awaitPending(0);
        }
    }

    static void storm() throws Exception {
        int count = Bench.option("count");
        long window = Bench.option("window_ms") * Bench.MILLISECOND;
        long[] lateness = new long[count];
        while (Bench.round()) {
            AtomicInteger unfired = new AtomicInteger(count);
            long start = Bench.cpu(), first = System.nanoTime() + count * ARMING_ALLOWANCE;
            for (int i = 0; i < count; i++) {
                int index = i;
                lateness[i] = first + below(window, i);
                Runnable note = () -> {
                    lateness[index] = System.nanoTime() - lateness[index];
                    if (unfired.decrementAndGet() == 0)
                        finished.release();
                };
                pool.schedule(note, lateness[i] - System.nanoTime(), NANOSECONDS);
            }
            finished.acquire();
            Bench.record("cpu", (double) (Bench.cpu() - start) / count);
            recordLateness(lateness);
        }
    }
}
