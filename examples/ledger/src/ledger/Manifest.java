package ledger;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * One generation of the store: the live blocks, which hold its first {@code commits} commits. Through the
 * list, each entity's commits ascend. The file CURRENT names the generation in force.
 */
record Manifest(int generation, int commits, List<Block> blocks) {
    static final Manifest NONE = new Manifest(0, 0, List.of());

    private static final String CURRENT = "CURRENT";

    static Manifest load(Disk disk) throws IOException {
        int generation = Frame.decode(disk.readAll(Meter.Role.MANIFEST, CURRENT), CURRENT).getInt();
        ByteBuffer in = Frame.decode(disk.readAll(Meter.Role.MANIFEST, name(generation)), name(generation));
        int commits = in.getInt();
        List<Block> blocks = new ArrayList<>();
        while (in.hasRemaining()) {
            blocks.add(Block.decode(in));
        }
        return new Manifest(generation, commits, blocks);
    }

    /** Puts a successor in force and returns it. The segments that it names must be synced already. */
    Manifest publish(Disk disk, int nextCommits, List<Block> nextBlocks) throws IOException {
        int next = generation + 1;
        // A crash may have left a manifest that never came into force.
        while (disk.exists(name(next))) {
            next++;
        }
        ByteBuffer payload = ByteBuffer.allocate(Integer.BYTES + nextBlocks.size() * Block.BYTES).putInt(nextCommits);
        for (Block block : nextBlocks) {
            block.encode(payload);
        }
        disk.create(Meter.Role.MANIFEST, name(next), Frame.encode(payload.array()));
        // The new names must be durable before CURRENT can lead to them.
        disk.syncDirectory();
        byte[] pointer = ByteBuffer.allocate(Integer.BYTES).putInt(next).array();
        disk.replace(Meter.Role.MANIFEST, CURRENT, Frame.encode(pointer));
        return new Manifest(next, nextCommits, List.copyOf(nextBlocks));
    }

    private static String name(int generation) {
        return "manifest-" + generation;
    }
}
