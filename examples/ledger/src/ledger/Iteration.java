package ledger;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** One pass of the workload over a fresh store, and its evidence. */
final class Iteration {
    private final boolean warmup;
    private final int index;
    private final Path directory;
    private final Recorder recorder;
    private Workload schedule;
    private long wallNs;
    private CpuTime cpu;
    private ProcessIo io;

    Iteration(Path stores, boolean warmup, int index, boolean attributed) {
        this.warmup = warmup;
        this.index = index;
        directory = stores.resolve((warmup ? "warmup-" : "measured-") + index);
        recorder = new Recorder(attributed);
    }

    void run(Workload workload, Oracle oracle) throws IOException {
        schedule = workload;
        Files.createDirectory(directory);
        new Disk(directory.getParent(), Meter.OFF).syncDirectory();

        ProcessIo.Reading ioBefore = ProcessIo.read();
        CpuTime cpuBefore = CpuTime.read();
        long start = System.nanoTime();
        try (Store store = Store.create(new Disk(directory, recorder))) {
            exercise(store, workload, oracle);
        }
        wallNs = System.nanoTime() - start;
        cpu = CpuTime.read().since(cpuBefore);
        io = new ProcessIo(ioBefore, ProcessIo.read());
    }

    private void exercise(Store store, Workload workload, Oracle oracle) throws IOException {
        List<Workload.Write> writes = workload.writes();
        for (int i = 0; i < writes.size(); i++) {
            Workload.Write write = writes.get(i);
            Oracle.expect("a commit", i + 1, recorder.call(Operation.COMMIT, () -> store.commit(write.change())));
            if (write.retry() > 0) {
                Change again = writes.get(write.retry() - 1).change();
                Oracle.expect("a retry", write.retry(), recorder.call(Operation.RETRY, () -> store.commit(again)));
            }
        }

        // The reads follow the checkpoint, so that all of them go through segment files.
        recorder.run(Operation.CHECKPOINT, store::checkpoint);
        for (Query query : workload.queries()) {
            oracle.checkRead(query, recorder.call(query.operator(), () -> store.read(query)));
        }

        recorder.run(Operation.COMPACTION, store::compact);
        oracle.checkState("after compaction", store);

        recorder.run(Operation.RECOVERY, store::recover);
        Oracle.expect("a retry after recovery", 1, store.commit(writes.get(0).change()));
        oracle.checkState("after recovery", store);
    }

    Map<String, Object> report() throws IOException {
        long journalBytes = Files.size(directory.resolve(Journal.NAME));
        Map<String, Object> report = JsonWriter.object(
                "warmup", warmup, "index", index, "directory", directory.getFileName().toString(),
                "wall_ns", wallNs, "user_ns", cpu.userNs(), "system_ns", cpu.systemNs(),
                "files", files(), "journal", Journal.NAME, "io", io.report(), "ratios", io.ratios(journalBytes),
                "corpus", corpus());
        recorder.report(report, journalBytes);
        return report;
    }

    /** A record's text names each of its components, so the schedule's holds every write and read in order. */
    private Map<String, Object> corpus() throws IOException {
        return JsonWriter.object(
                "schedule_sha256", sha256(schedule.toString().getBytes(StandardCharsets.UTF_8)),
                "history_sha256", sha256(Files.readAllBytes(directory.resolve(Journal.NAME))));
    }

    private List<Object> files() throws IOException {
        List<Object> files = new ArrayList<>();
        try (Stream<Path> listing = Files.list(directory)) {
            for (Path file : listing.sorted().toList()) {
                byte[] contents = Files.readAllBytes(file);
                files.add(JsonWriter.object(
                        "name", file.getFileName().toString(), "length", contents.length, "sha256", sha256(contents)));
            }
        }
        return files;
    }

    private static String sha256(byte[] contents) {
        try {
            return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(contents));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("this JVM lacks SHA-256", e);
        }
    }
}
