package ledger;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** The CPU time of all the process's threads, the JIT's and the collector's included. */
record CpuTime(long userNs, long systemNs) {
    // The JDK has no sysconf. Linux fixes USER_HZ at 100, whatever the kernel's own tick.
    private static final long NS_PER_TICK = 10_000_000;

    static CpuTime read() throws IOException {
        String stat = Files.readString(Path.of("/proc/self/stat"), StandardCharsets.ISO_8859_1);
        // The command's name may hold spaces and parentheses. Field 3 follows it; utime and stime are 14 and 15.
        String[] fields = stat.substring(stat.lastIndexOf(')') + 2).split(" ");
        return new CpuTime(Long.parseLong(fields[11]) * NS_PER_TICK, Long.parseLong(fields[12]) * NS_PER_TICK);
    }

    CpuTime since(CpuTime earlier) {
        return new CpuTime(userNs - earlier.userNs, systemNs - earlier.systemNs);
    }
}
