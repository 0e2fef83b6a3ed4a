package ledger;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.zip.CRC32;

/** The envelope of all that is stored: length, payload and the payload's CRC-32, big-endian. */
final class Frame {
    static final int OVERHEAD = 2 * Integer.BYTES;

    private Frame() {}

    static ByteBuffer encode(byte[] payload) {
        return ByteBuffer.allocate(payload.length + OVERHEAD)
                .putInt(payload.length).put(payload).putInt(checksum(ByteBuffer.wrap(payload))).flip();
    }

    /** Consumes one frame and returns its checked payload. */
    static ByteBuffer decode(ByteBuffer in, String file) throws IOException {
        int length = in.remaining() < OVERHEAD ? -1 : in.getInt();
        if (length < 0 || length > in.remaining() - Integer.BYTES) {
            throw new IOException(file + " is corrupt: a frame does not fit its length");
        }
        ByteBuffer payload = in.slice(in.position(), length);
        in.position(in.position() + length);
        if (in.getInt() != checksum(payload.duplicate())) {
            throw new IOException(file + " is corrupt: a frame does not match its checksum");
        }
        return payload;
    }

    private static int checksum(ByteBuffer payload) {
        CRC32 crc = new CRC32();
        crc.update(payload);
        return (int) crc.getValue();
    }
}
