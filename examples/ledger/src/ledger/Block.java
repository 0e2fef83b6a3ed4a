package ledger;

import java.nio.ByteBuffer;

/** Where one frame of a segment lies, and the bounds by which a read can skip it. */
record Block(int segment, int offset, int length, int firstCommit, int firstEntity, int lastEntity) {
    static final int BYTES = 6 * Integer.BYTES;

    void encode(ByteBuffer out) {
        out.putInt(segment).putInt(offset).putInt(length).putInt(firstCommit).putInt(firstEntity).putInt(lastEntity);
    }

    static Block decode(ByteBuffer in) {
        return new Block(in.getInt(), in.getInt(), in.getInt(), in.getInt(), in.getInt(), in.getInt());
    }
}
