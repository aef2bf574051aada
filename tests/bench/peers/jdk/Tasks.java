import java.util.Collections;
import java.util.List;
import java.util.concurrent.*;

/** The shapes for pools, on ThreadPoolExecutor or, with pool=forkjoin, on ForkJoinPool. */
final class Tasks {
    static final Runnable COUNTED = Bench::tally;
    static final Callable<Integer> CALLED = () -> {
        Bench.tally();
        return 0;
    };

    /** An array queue that makes execute wait for room. */
    private static final class WaitingQueue extends ArrayBlockingQueue<Runnable> {
        WaitingQueue(int capacity) {
            super(capacity);
        }

        @Override
        public boolean offer(Runnable task) {
            try {
                put(task);
                return true;
            } catch (InterruptedException error) {
                throw new AssertionError(error);
            }
        }
    }

    private record Ranked(int priority, int arrival) implements Runnable, Comparable<Ranked> {
        public void run() {
            Bench.tally();
        }

        public int compareTo(Ranked other) {
            return priority != other.priority ? other.priority - priority : arrival - other.arrival;
        }
    }

    private static ThreadPoolExecutor fixed(int size, BlockingQueue<Runnable> queue) {
        return new ThreadPoolExecutor(size, size, 0, TimeUnit.SECONDS, queue);
    }

    static ExecutorService open() {
        int workers = Bench.option("workers");
        if (Bench.text("pool").equals("forkjoin"))
            return new ForkJoinPool(workers);
        return switch (Bench.text("kind")) {
            case "single" -> Executors.newSingleThreadExecutor();
            case "cached" -> Executors.newCachedThreadPool();
            case "bounded", "custom" -> fixed(workers, new WaitingQueue(Bench.option("capacity")));
            case "priority" -> fixed(workers, new PriorityBlockingQueue<>());
            case "scheduled" -> Executors.newScheduledThreadPool(workers);
            default -> Executors.newFixedThreadPool(workers);
        };
    }

    static void burst() throws Exception {
        int count = Bench.option("count"), work = Bench.option("work_ns");
        boolean ranked = Bench.text("kind").equals("priority");
        long mask = (1L << Bench.option("priority_bits")) - 1;
        Runnable task = work == 0 ? COUNTED : () -> {
            Bench.burn(work);
            Bench.tally();
        };
        ExecutorService pool = open();
        while (Bench.round()) {
            long start = Bench.produce(count, (begin, end) -> {
                for (int i = begin; i < end; i++)
                    pool.execute(ranked ? new Ranked((int) (Bench.hash(i) & mask), i) : task);
            });
            Bench.awaitTally(count);
            Bench.recordTime(start, count);
        }
    }

    private static void submitAndJoin(ExecutorService pool, Future<?>[] futures) throws Exception {
        for (int slot = 0; slot < futures.length; slot++)
            futures[slot] = pool.submit(CALLED);
        for (Future<?> future : futures)
            future.get();
    }

    /** Times `count` items, a `batch` to each step, of which `runs` are tallied. */
    static void inBatches(int runs, Bench.Shape step) throws Exception {
        int count = Bench.option("count"), batch = Bench.option("batch");
        while (Bench.round()) {
            long start = System.nanoTime();
            for (int done = 0; done < count; done += batch)
                step.run();
            Bench.recordTime(start, count);
            Bench.awaitTally(runs);
        }
    }

    static void futures() throws Exception {
        ExecutorService pool = open();
        Future<?>[] futures = new Future<?>[Bench.option("batch")];
        inBatches(Bench.option("count"), () -> submitAndJoin(pool, futures));
    }

    static void invokeAll() throws Exception {
        ExecutorService pool = open();
        List<Callable<Integer>> tasks = Collections.nCopies(Bench.option("batch"), CALLED);
        inBatches(Bench.option("count"), () -> pool.invokeAll(tasks));
    }

    static void invokeAny() throws Exception {
        ExecutorService pool = open();
        List<Callable<Integer>> tasks = Collections.nCopies(Bench.option("batch"), () -> 1);
        inBatches(0, () -> Bench.check(pool.invokeAny(tasks) == 1));
    }

    static void trickle() throws Exception {
        int count = Bench.option("count");
        ExecutorService pool = open();
        while (Bench.round()) {
            long start = Bench.cpu();
            for (int i = 0; i < count; i++) {
                pool.execute(COUNTED);
                Bench.sleep(2 * Bench.MILLISECOND);
            }
            Bench.awaitTally(count);
            Bench.record("cpu", (double) (Bench.cpu() - start) / count);
        }
    }

    static void nested() {
        int depth = Bench.option("depth"), count = (1 << depth) - 1;
        ExecutorService pool = open();
        Runnable root = COUNTED;
        for (int level = 1; level < depth; level++) {
            Runnable child = root;
            root = () -> {
                pool.execute(child);
                pool.execute(child);
                Bench.tally();
            };
        }
        while (Bench.round()) {
            long start = System.nanoTime();
            pool.execute(root);
            Bench.awaitTally(count);
            Bench.recordTime(start, count);
        }
    }

    static void lifetime() throws Exception {
        int count = Bench.option("count"), workers = Bench.option("workers");
        while (Bench.round()) {
            long start = System.nanoTime();
            for (int i = 0; i < count; i++) {
                ExecutorService pool = open();
                for (int task = 0; task < workers; task++)
                    pool.execute(COUNTED);
                pool.shutdown();
                Bench.check(pool.awaitTermination(1, TimeUnit.MINUTES));
            }
            Bench.recordTime(start, count);
            Bench.awaitTally(count * workers);
        }
    }

    /** Keeps every worker busy until the gate returned is opened. */
    private static Semaphore holdWorkers(ExecutorService pool) {
        Semaphore held = new Semaphore(0), gate = new Semaphore(0);
        for (int i = 0; i < Bench.option("workers"); i++) {
            pool.execute(() -> {
                held.release();
                gate.acquireUninterruptibly();
            });
            held.acquireUninterruptibly();
        }
        return gate;
    }

    static void overload() {
        int count = Bench.option("count"), capacity = Bench.option("capacity");
        String policy = Bench.text("policy");
        ExecutorService fallback = open();
        ThreadPoolExecutor pool =
            fixed(Bench.option("workers"), new ArrayBlockingQueue<>(capacity));
        pool.setRejectedExecutionHandler(switch (policy) {
            case "caller_runs" -> new ThreadPoolExecutor.CallerRunsPolicy();
            case "discard" -> new ThreadPoolExecutor.DiscardPolicy();
            case "discard_oldest" -> new ThreadPoolExecutor.DiscardOldestPolicy();
            case "forward" -> (task, from) -> fallback.execute(task);
            default -> new ThreadPoolExecutor.AbortPolicy();
        });
        holdWorkers(pool);
        for (int i = 0; i < capacity; i++)
            pool.execute(COUNTED);
        while (Bench.round()) {
            int refused = 0;
            long start = System.nanoTime();
            for (int i = 0; i < count; i++) {
                try {
                    pool.execute(COUNTED);
                } catch (RejectedExecutionException error) {
                    refused++;
                }
            }
            Bench.awaitTally(policy.equals("caller_runs") || policy.equals("forward") ? count : 0);
            Bench.recordTime(start, count);
            Bench.check(refused == (policy.equals("abort") ? count : 0));
        }
    }

    static void cancel() throws Exception {
        Future<?>[] futures = new Future<?>[Bench.option("count")];
        ExecutorService pool = open();
        while (Bench.round()) {
            Semaphore gate = holdWorkers(pool);
            long start = System.nanoTime();
            for (int i = 0; i < futures.length; i++)
                futures[i] = pool.submit(CALLED);
            for (Future<?> future : futures)
                Bench.check(future.cancel(false));
            gate.release(Bench.option("workers"));
            pool.submit(CALLED).get();
            Bench.recordTime(start, futures.length);
            Bench.awaitTally(1);
        }
    }

    private static final class Fib extends RecursiveAction {
        private final int n;
        private long value;

        Fib(int n) {
            this.n = n;
        }

        @Override
        protected void compute() {
            if (n < 2) {
                value = n;
                return;
            }
            Fib a = new Fib(n - 1), b = new Fib(n - 2);
            b.fork();
            a.compute();
            b.join();
            value = a.value + b.value;
        }
    }

    static void fib() {
        int n = Bench.option("n");
        long expected = Math.round(Math.pow((1 + Math.sqrt(5)) / 2, n) / Math.sqrt(5));
        ForkJoinPool pool = new ForkJoinPool(Bench.option("workers"));
        while (Bench.round()) {
            Fib root = new Fib(n);
            long start = System.nanoTime();
            pool.invoke(root);
            Bench.recordTime(start, 1);
            Bench.check(root.value == expected);
        }
    }
}
