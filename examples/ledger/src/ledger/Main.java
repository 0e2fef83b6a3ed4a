package ledger;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Reads runproof's request, runs the iterations and writes the answer beside it. */
public final class Main {
    private static final int REASON_LIMIT = 1000;

    private Main() {}

    public static void main(String[] args) throws IOException {
        if (args.length != 1) {
            System.err.println("usage: java ledger.Main REQUEST_PATH");
            System.exit(2);
        }
        System.exit(answer(Path.of(args[0]).toAbsolutePath()));
    }

    private static int answer(Path requestFile) throws IOException {
        Progress progress = new Progress();
        Map<String, Object> answer = new LinkedHashMap<>();
        int status = 0;
        try {
            answer.putAll(JsonReader.parseObject(Files.readString(requestFile)));
            answer.put("iterations", run(Request.from(answer), requestFile.resolveSibling("stores"), progress));
            answer.put("outcome", "completed");
        } catch (IOException | RuntimeException | VirtualMachineError e) {
            boolean unsupported = e instanceof Disk.Unsupported;
            e.printStackTrace();
            progress.fail();
            answer.put("outcome", unsupported ? "unsupported" : "failed");
            answer.put("reason", reason(e));
            status = unsupported ? 3 : 1;
        }
        answer.put("pid", ProcessHandle.current().pid());

        Path partial = requestFile.resolveSibling("worker.partial.json");
        Files.writeString(partial, JsonWriter.write(answer) + "\n");
        // ATOMIC_MOVE is not demanded, because the answer may be that the filesystem lacks it.
        Files.move(partial, requestFile.resolveSibling("worker.json"), StandardCopyOption.REPLACE_EXISTING);
        return status;
    }

    private static List<Object> run(Request request, Path stores, Progress progress) throws IOException {
        progress.begin("oracle", 0);
        Workload workload = Workload.generate(request);
        Oracle oracle = new Oracle(workload);

        progress.begin("initialize", 0);
        Files.createDirectories(stores);
        new Disk(stores.getParent(), Meter.OFF).syncDirectory();

        List<Iteration> iterations = new ArrayList<>();
        for (boolean warmup : new boolean[] {true, false}) {
            int total = warmup ? request.warmups() : request.repetitions();
            if (total > 0) {
                progress.begin(warmup ? "warmup" : "measure", total);
            }
            for (int index = 0; index < total; index++) {
                Iteration iteration = new Iteration(stores, warmup, index, request.attributed());
                iteration.run(workload, oracle);
                iterations.add(iteration);
                progress.advance();
            }
        }

        progress.begin("validate", iterations.size());
        List<Object> reports = new ArrayList<>();
        for (Iteration iteration : iterations) {
            reports.add(iteration.report());
            progress.advance();
        }
        progress.complete(request.repetitions());
        return reports;
    }

    private static String reason(Throwable e) {
        String text = e.toString();
        if (text.length() <= REASON_LIMIT) {
            return text;
        }
        // Half of a surrogate pair is not valid text.
        boolean splitsPair = Character.isHighSurrogate(text.charAt(REASON_LIMIT - 1));
        return text.substring(0, splitsPair ? REASON_LIMIT - 1 : REASON_LIMIT);
    }
}
