package ledger;

import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;

/** The file work of one timed operation. */
final class Scope implements Meter {
    private static final Counter[] COUNTERS = Counter.values();

    private final Operation operation;
    private final Map<Role, long[]> work = new EnumMap<>(Role.class);

    Scope(Operation operation) {
        this.operation = operation;
    }

    @Override
    public void add(Role role, Counter counter, long amount) {
        work.computeIfAbsent(role, untouched -> new long[COUNTERS.length])[counter.ordinal()] += amount;
    }

    Map<String, Object> report(long historyBytes) {
        Map<String, Object> roles = new LinkedHashMap<>();
        work.forEach((role, counts) -> {
            Map<String, Object> counters = new LinkedHashMap<>();
            for (Counter counter : COUNTERS) {
                counters.put(counter.name().toLowerCase(Locale.ROOT), counts[counter.ordinal()]);
            }
            roles.put(role.name().toLowerCase(Locale.ROOT), counters);
        });
        return JsonWriter.object("operation", operation.label(), "kind", operation.kind, "work", roles,
                "file_read_bytes_per_history_byte", ratio(Counter.READ_BYTES, historyBytes),
                "file_write_bytes_per_history_byte", ratio(Counter.WRITE_BYTES, historyBytes));
    }

    private Map<String, Object> ratio(Counter bytes, long historyBytes) {
        long numerator = work.entrySet().stream()
                .filter(entry -> entry.getKey() != Role.AUXILIARY)
                .mapToLong(entry -> entry.getValue()[bytes.ordinal()])
                .sum();
        return switch (operation.kind) {
            case "commit" -> JsonWriter.object("numerator", numerator, "denominator", Journal.FRAME_BYTES);
            case "maintenance" -> JsonWriter.object("numerator", numerator, "denominator", historyBytes);
            default -> null;
        };
    }
}
