package ledger;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The kernel's I/O counters for the whole process, on both sides of an iteration. */
record ProcessIo(Reading before, Reading after) {
    private static final Path FILE = Path.of("/proc/self/io");
    private static final List<String> COUNTERS =
            List.of("rchar", "wchar", "syscr", "syscw", "read_bytes", "write_bytes", "cancelled_write_bytes");

    /** The counters that could be read, and the reason to give for any other. */
    record Reading(Map<String, Long> values, String whyMissing) {}

    static Reading read() {
        Map<String, Long> values = new HashMap<>();
        try {
            for (String line : Files.readAllLines(FILE)) {
                String[] parts = line.split(": ");
                if (parts.length == 2 && parts[1].matches("[0-9]{1,18}")) {
                    values.put(parts[0], Long.valueOf(parts[1]));
                }
            }
        } catch (IOException e) {
            // A kernel without I/O accounting can still give valid timings.
            return new Reading(Map.of(), "cannot read " + FILE + ": " + e);
        }
        return new Reading(values, FILE + " has no usable value for this counter");
    }

    Map<String, Object> report() {
        Map<String, Object> report = new LinkedHashMap<>();
        for (String name : COUNTERS) {
            report.put(name, JsonWriter.object("before", before.values().get(name), "after", after.values().get(name),
                    "delta", delta(name), "unavailable", unavailable(name)));
        }
        return report;
    }

    Map<String, Object> ratios(long journalBytes) {
        return JsonWriter.object("process_read_bytes_per_journal_byte", ratio("read_bytes", journalBytes),
                "process_write_bytes_per_journal_byte", ratio("write_bytes", journalBytes));
    }

    private Double ratio(String name, long journalBytes) {
        Long delta = delta(name);
        return delta == null || journalBytes == 0 ? null : delta.doubleValue() / journalBytes;
    }

    private Long delta(String name) {
        return unavailable(name) != null ? null : after.values().get(name) - before.values().get(name);
    }

    private String unavailable(String name) {
        for (Reading reading : List.of(before, after)) {
            if (!reading.values().containsKey(name)) {
                return reading.whyMissing();
            }
        }
        return after.values().get(name) < before.values().get(name) ? "the counter decreased" : null;
    }
}
