package ledger;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;

/** The whole history, one frame a commit. It is never cut, since runproof derives its ratios from it. */
final class Journal implements Closeable {
    static final String NAME = "journal";
    static final int FRAME_BYTES = Commit.BYTES + Frame.OVERHEAD;

    private final Disk.Handle file;

    Journal(Disk disk) throws IOException {
        file = disk.open(Meter.Role.JOURNAL, NAME, StandardOpenOption.READ, StandardOpenOption.WRITE);
    }

    static void create(Disk disk) throws IOException {
        disk.create(Meter.Role.JOURNAL, NAME, ByteBuffer.allocate(0));
    }

    void append(Commit commit) throws IOException {
        // The number fixes the offset, so the remains of a torn append are overwritten by the next.
        long offset = (commit.number() - 1L) * FRAME_BYTES;
        file.write(offset, Frame.encode(commit.encode(ByteBuffer.allocate(Commit.BYTES)).array()));
        file.sync();
    }

    /** Checks and returns every commit. Less than a frame at the end was never acknowledged, and is ignored. */
    List<Commit> replay() throws IOException {
        ByteBuffer in = file.readAll();
        List<Commit> commits = new ArrayList<>();
        while (in.remaining() >= FRAME_BYTES) {
            ByteBuffer payload = Frame.decode(in, NAME);
            Commit commit = payload.remaining() == Commit.BYTES ? Commit.decode(payload) : null;
            if (commit == null || commit.number() != commits.size() + 1) {
                throw new IOException(NAME + " is corrupt: commit " + (commits.size() + 1) + " is not in its place");
            }
            commits.add(commit);
        }
        return commits;
    }

    @Override
    public void close() throws IOException {
        file.close();
    }
}
