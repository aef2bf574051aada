import java.util.concurrent.*;

/** The shapes for composition, on CompletableFuture and the completion service. */
final class Stages {
    private static Integer step(Integer value) {
        Bench.tally();
        return value;
    }

    static void stages() throws Exception {
        int batch = Bench.option("batch");
        ExecutorService pool = Bench.option("on_pool") != 0 ? Tasks.open() : null;
        Tasks.inBatches(Bench.option("count"), () -> {
            CompletableFuture<Integer> first = new CompletableFuture<>(), last = first;
            for (int i = 0; i < batch; i++)
                last = pool == null ? last.thenApply(Stages::step)
                                    : last.thenApplyAsync(Stages::step, pool);
            first.complete(0);
            last.join();
        });
    }

    static void combine() throws Exception {
        boolean any = Bench.option("any") != 0;
        CompletableFuture<?>[] inputs = new CompletableFuture<?>[Bench.option("batch")];
        Tasks.inBatches(0, () -> {
            for (int i = 0; i < inputs.length; i++)
                inputs[i] = new CompletableFuture<Void>();
            CompletableFuture<?> combined =
                any ? CompletableFuture.anyOf(inputs) : CompletableFuture.allOf(inputs);
            for (CompletableFuture<?> input : inputs)
                input.complete(null);
            Bench.check(combined.isDone());
        });
    }

    static void completions() throws Exception {
        int batch = Bench.option("batch");
        CompletionService<Integer> service = new ExecutorCompletionService<>(Tasks.open());
        Tasks.inBatches(Bench.option("count"), () -> {
            for (int i = 0; i < batch; i++)
                service.submit(Tasks.CALLED);
            for (int i = 0; i < batch; i++)
                service.take().get();
        });
    }

    static void cancelAfter() throws Exception {
        Tasks.inBatches(0, () -> {
            CompletableFuture<Void> future = new CompletableFuture<>();
            future.orTimeout(30, TimeUnit.SECONDS);
            Bench.check(future.complete(null));
        });
    }
}
