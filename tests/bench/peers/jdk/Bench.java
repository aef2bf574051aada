import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** shapes/harness.h for the JDK: the same command line, rounds, tally and output. */
public final class Bench {
    interface Shape {
        void run() throws Exception;
    }

    interface Range {
        void run(int begin, int end);
    }

    static final long MILLISECOND = 1_000_000, SECOND = 1000 * MILLISECOND;
    private static final Map<String, String> parameters = new HashMap<>();

    public static void main(String[] args) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        for (int i = 1; i < args.length; i++)
            parameters.put(args[i].split("=")[0], args[i].split("=")[1]);
        Shape shape = switch (args[0]) {
            case "burst" -> Tasks::burst;
            case "futures" -> Tasks::futures;
            case "trickle" -> Tasks::trickle;
            case "nested" -> Tasks::nested;
            case "lifetime" -> Tasks::lifetime;
            case "overload" -> Tasks::overload;
            case "cancel" -> Tasks::cancel;
            case "invoke_all" -> Tasks::invokeAll;
            case "invoke_any" -> Tasks::invokeAny;
            case "fib" -> Tasks::fib;
            case "stages" -> Stages::stages;
            case "combine" -> Stages::combine;
            case "completions" -> Stages::completions;
            case "cancel_after" -> Stages::cancelAfter;
            case "arm_cancel" -> Timers::armCancel;
            case "reset" -> Timers::reset;
            case "tick" -> Timers::tick;
            case "tick_churn" -> Timers::tickChurn;
            case "storm" -> Timers::storm;
            default -> throw new IllegalArgumentException("no such shape: " + args[0]);
        };
        shape.run();
        Runtime.getRuntime().halt(0);
    }

    static String text(String key) {
        return parameters.getOrDefault(key, "");
    }

    static int option(String key) {
        return Integer.parseInt(parameters.getOrDefault(key, "0"));
    }

    static void check(boolean condition) {
        if (!condition)
            throw new AssertionError("wrong result");
    }

    private static long phaseStart;
    private static int measuredRounds;

    /** Collects garbage between rounds, off the clock. */
    static boolean round() {
        System.gc();
        long now = System.nanoTime();
        if (phaseStart == 0) {
            phaseStart = now;
            return true;
        }
        long elapsed = (now - phaseStart) / MILLISECOND;
        if (measuredRounds == 0) {
            if (elapsed < option("warmup_ms"))
                return true;
            phaseStart = now;
        } else if (measuredRounds >= option("rounds")
                   && (elapsed >= option("measure_ms") || measuredRounds >= 31)) {
            return false;
        }
        measuredRounds++;
        return true;
    }

    static void record(String figure, double value) {
        if (measuredRounds > 0)
            System.out.println(figure + " " + value);
    }

    static void recordTime(long start, long count) {
        record("time", (double) (System.nanoTime() - start) / count);
    }

    /** Sums the kernel's figure for each thread, because Java's process clock is too coarse. */
    static long cpu() throws Exception {
        long sum = 0;
        try (Stream<Path> threads = Files.list(Path.of("/proc/self/task"))) {
            for (Path thread : threads.toList())
                sum += Long.parseLong(Files.readString(thread.resolve("schedstat")).split(" ")[0]);
        }
        return sum;
    }

    static void sleep(long duration) {
        long end = System.nanoTime() + duration;
        for (long left = duration; left > 0; left = end - System.nanoTime())
            LockSupport.parkNanos(left);
    }

    static long hash(long value) {
        value = (value + 1) * 0x9e3779b97f4a7c15L;
        value = (value ^ (value >>> 32)) * 0xd6e8feb86659fd93L;
        return value ^ (value >>> 32);
    }

    static void burn(long nanoseconds) {
        long state = nanoseconds | 1;
        for (int step = 0; step < nanoseconds / 2; step++) {
            state ^= state << 13;
            state ^= state >>> 7;
            state ^= state << 17;
        }
        check(state != 0);
    }

    static long produce(int count, Range range) throws InterruptedException {
        int threads = option("producers");
        if (threads <= 1) {
            long start = System.nanoTime();
            range.run(0, count);
            return start;
        }
        Phaser line = new Phaser(threads + 1);
        Thread[] producers = new Thread[threads];
        for (int i = 0; i < threads; i++) {
            int begin = (int) ((long) count * i / threads);
            int end = (int) ((long) count * (i + 1) / threads);
            producers[i] = new Thread(() -> {
                line.arriveAndAwaitAdvance();
                line.arriveAndAwaitAdvance();
                range.run(begin, end);
            });
            producers[i].start();
        }
        line.arriveAndAwaitAdvance();
        long start = System.nanoTime();
        line.arriveAndAwaitAdvance();
        for (Thread producer : producers)
            producer.join();
        return start;
    }

    private static final int CELLS = 1024, SPACING = 16;
    private static final AtomicLongArray cells = new AtomicLongArray(CELLS * SPACING);
    private static long expected;

    static void tally() {
        long thread = Thread.currentThread().getId();
        int cell = (int) Math.min(thread, CELLS - 1) * SPACING;
        if (thread >= CELLS - 1)
            cells.incrementAndGet(cell);
        else
            cells.setRelease(cell, cells.getPlain(cell) + 1);
    }

    private static long tallySum() {
        long sum = 0;
        for (int i = 0; i < CELLS; i++)
            sum += cells.get(i * SPACING);
        return sum;
    }

    static void awaitTally(long count) {
        expected += count;
        while (tallySum() < expected)
            sleep(20_000);
        check(tallySum() == expected);
    }
}
