package ledger;

import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Times operations and, in an attributed run, charges file calls to the one that is running. */
final class Recorder implements Meter {
    interface Call<T> {
        T call() throws IOException;
    }

    interface Task {
        void run() throws IOException;
    }

    private final boolean attributed;
    private final Map<Operation, List<Long>> samples = new EnumMap<>(Operation.class);
    private final List<Scope> scopes = new ArrayList<>();
    // Between operations it is off, so that setting up and checking are charged to none.
    private Meter current = Meter.OFF;

    Recorder(boolean attributed) {
        this.attributed = attributed;
        for (Operation operation : Operation.values()) {
            samples.put(operation, new ArrayList<>());
        }
    }

    @Override
    public void add(Role role, Counter counter, long amount) {
        current.add(role, counter, amount);
    }

    <T> T call(Operation operation, Call<T> call) throws IOException {
        if (attributed) {
            Scope scope = new Scope(operation);
            scopes.add(scope);
            current = scope;
        }
        long start = System.nanoTime();
        T result = call.call();
        long elapsed = System.nanoTime() - start;
        current = Meter.OFF;
        samples.get(operation).add(elapsed);
        return result;
    }

    void run(Operation operation, Task task) throws IOException {
        call(operation, () -> {
            task.run();
            return null;
        });
    }

    /** Adds the operations, and the scopes if there are any, to an iteration's report. */
    void report(Map<String, Object> iteration, long historyBytes) {
        Map<String, Object> operations = new LinkedHashMap<>();
        samples.forEach((operation, times) -> operations.put(operation.label(), summary(times)));
        iteration.put("operations", operations);
        if (attributed) {
            iteration.put("scopes", scopes.stream().map(scope -> scope.report(historyBytes)).toList());
        }
    }

    private static Map<String, Object> summary(List<Long> times) {
        List<Long> sorted = times.stream().sorted().toList();
        long sum = times.stream().mapToLong(Long::longValue).sum();
        return JsonWriter.object("samples_ns", times, "count", times.size(),
                "p50_ns", nearestRank(sorted, 50), "p95_ns", nearestRank(sorted, 95),
                "p99_ns", nearestRank(sorted, 99), "max_ns", nearestRank(sorted, 100),
                "per_second", sum == 0 ? null : times.size() * 1e9 / sum);
    }

    private static Long nearestRank(List<Long> sorted, int percent) {
        return sorted.isEmpty() ? null : sorted.get((sorted.size() * percent + 99) / 100 - 1);
    }
}
