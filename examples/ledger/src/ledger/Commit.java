package ledger;

import java.nio.ByteBuffer;

/** A change with its transaction time, counted from 1. Journal and segments share its encoding. */
record Commit(int number, Change change) {
    static final int BYTES = 4 * Integer.BYTES + 2 * Long.BYTES + 1;

    ByteBuffer encode(ByteBuffer out) {
        return out.putInt(number).putLong(change.token())
                .putInt(change.entity()).putInt(change.from()).putInt(change.to())
                .put((byte) (change.retraction() ? 1 : 0)).putLong(change.value());
    }

    static Commit decode(ByteBuffer in) {
        return new Commit(in.getInt(),
                new Change(in.getLong(), in.getInt(), in.getInt(), in.getInt(), in.get() != 0, in.getLong()));
    }
}
