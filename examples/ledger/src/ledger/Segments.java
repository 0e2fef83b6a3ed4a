package ledger;

import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Map;

/** Writes and reads the immutable segment files. It caches their handles and none of their contents. */
final class Segments implements Closeable {
    private static final int BLOCK_COMMITS = 64;

    private final Disk disk;
    private final Map<Integer, Disk.Handle> open = new HashMap<>();
    private int last;

    Segments(Disk disk) {
        this.disk = disk;
    }

    /** Writes the commits to a new segment in the order given, and returns its blocks. */
    List<Block> write(List<Commit> commits) throws IOException {
        // Retired segments and those that a crash left unpublished keep their names.
        do {
            last++;
        } while (disk.exists(name(last)));

        List<Block> blocks = new ArrayList<>();
        ByteArrayOutputStream image = new ByteArrayOutputStream();
        for (int start = 0; start < commits.size(); start += BLOCK_COMMITS) {
            List<Commit> group = commits.subList(start, Math.min(start + BLOCK_COMMITS, commits.size()));
            ByteBuffer payload = ByteBuffer.allocate(group.size() * Commit.BYTES);
            IntSummaryStatistics entities = new IntSummaryStatistics();
            int firstCommit = Integer.MAX_VALUE;
            for (Commit commit : group) {
                commit.encode(payload);
                entities.accept(commit.change().entity());
                firstCommit = Math.min(firstCommit, commit.number());
            }
            byte[] frame = Frame.encode(payload.array()).array();
            blocks.add(new Block(last, image.size(), frame.length, firstCommit, entities.getMin(), entities.getMax()));
            image.writeBytes(frame);
        }
        disk.create(Meter.Role.SEGMENT, name(last), ByteBuffer.wrap(image.toByteArray()));
        return blocks;
    }

    List<Commit> read(Block block) throws IOException {
        Disk.Handle file = open.get(block.segment());
        if (file == null) {
            file = disk.open(Meter.Role.SEGMENT, name(block.segment()), StandardOpenOption.READ);
            open.put(block.segment(), file);
        }
        ByteBuffer payload = Frame.decode(file.read(block.offset(), block.length()), file.name);
        List<Commit> commits = new ArrayList<>(payload.remaining() / Commit.BYTES);
        while (payload.hasRemaining()) {
            commits.add(Commit.decode(payload));
        }
        return commits;
    }

    /** Releases the handles. A later read opens its segment again. */
    @Override
    public void close() throws IOException {
        for (Disk.Handle file : open.values()) {
            file.close();
        }
        open.clear();
    }

    private static String name(int segment) {
        return "segment-" + segment;
    }
}
