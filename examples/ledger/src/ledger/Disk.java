package ledger;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.AtomicMoveNotSupportedException;
import java.nio.file.Files;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.List;
import ledger.Meter.Counter;
import ledger.Meter.Role;

/** The store's only way to its directory, so that no read, write or sync escapes the meter. */
final class Disk {
    /** The filesystem lacks something that the store's durability rests on. */
    static final class Unsupported extends IOException {
        private static final long serialVersionUID = 1;

        Unsupported(String message, IOException cause) {
            super(message + ": " + cause.getMessage(), cause);
        }
    }

    // Java hides errno. These are the texts of EINVAL, EOPNOTSUPP and ENOSYS; any other error is a failure.
    private static final List<String> REFUSALS = List.of("Invalid argument", "not supported", "not implemented");

    private final Path directory;
    private final Meter meter;

    Disk(Path directory, Meter meter) {
        this.directory = directory;
        this.meter = meter;
    }

    Handle open(Role role, String name, OpenOption... options) throws IOException {
        return new Handle(role, name, FileChannel.open(directory.resolve(name), options));
    }

    boolean exists(String name) {
        return Files.exists(directory.resolve(name));
    }

    ByteBuffer readAll(Role role, String name) throws IOException {
        try (Handle file = open(role, name, StandardOpenOption.READ)) {
            return file.readAll();
        }
    }

    /** Writes and syncs a new file. Its name is durable only once the directory is synced. */
    void create(Role role, String name, ByteBuffer contents) throws IOException {
        try (Handle file = open(role, name, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
            file.write(0, contents);
            file.sync();
        }
    }

    /** Replaces a file durably, such that a crash leaves the old contents or the new. */
    void replace(Role role, String name, ByteBuffer contents) throws IOException {
        String draft = name + ".new";
        Files.deleteIfExists(directory.resolve(draft));
        create(role, draft, contents);
        try {
            Files.move(directory.resolve(draft), directory.resolve(name), StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            throw classify("atomic rename", e);
        }
        syncDirectory();
    }

    void syncDirectory() throws IOException {
        try (Handle handle = open(Role.AUXILIARY, ".", StandardOpenOption.READ)) {
            handle.sync();
        } catch (IOException e) {
            throw classify("directory sync", e);
        }
    }

    private IOException classify(String ability, IOException e) {
        String message = String.valueOf(e.getMessage());
        if (e instanceof AtomicMoveNotSupportedException || REFUSALS.stream().anyMatch(message::endsWith)) {
            return new Unsupported(ability + " is unsupported in " + directory, e);
        }
        return new IOException(ability + " failed in " + directory + ": " + e, e);
    }

    /** An open file. Each call on its channel is counted, so a short transfer shows as several. */
    final class Handle implements Closeable {
        final String name;
        private final Role role;
        private final FileChannel channel;

        private Handle(Role role, String name, FileChannel channel) {
            this.role = role;
            this.name = name;
            this.channel = channel;
        }

        ByteBuffer readAll() throws IOException {
            return read(0, Math.toIntExact(channel.size()));
        }

        ByteBuffer read(long offset, int length) throws IOException {
            ByteBuffer buffer = ByteBuffer.allocate(length);
            while (buffer.hasRemaining()) {
                count(Counter.READ_ATTEMPTS);
                int bytes;
                try {
                    bytes = channel.read(buffer, offset + buffer.position());
                } catch (IOException e) {
                    count(Counter.READ_FAILURES);
                    throw e;
                }
                count(Counter.READ_RETURNS);
                if (bytes < 0) {
                    count(Counter.READ_ENDS);
                    throw new EOFException(name + " ends before byte " + (offset + length));
                }
                if (bytes == 0) {
                    count(Counter.READ_ZERO_LENGTH);
                }
                meter.add(role, Counter.READ_BYTES, bytes);
            }
            return buffer.flip();
        }

        void write(long offset, ByteBuffer buffer) throws IOException {
            long position = offset;
            while (buffer.hasRemaining()) {
                count(Counter.WRITE_ATTEMPTS);
                int bytes;
                try {
                    bytes = channel.write(buffer, position);
                } catch (IOException e) {
                    count(Counter.WRITE_FAILURES);
                    throw e;
                }
                count(Counter.WRITE_RETURNS);
                if (bytes == 0) {
                    count(Counter.WRITE_ZERO_LENGTH);
                }
                meter.add(role, Counter.WRITE_BYTES, bytes);
                position += bytes;
            }
        }

        void sync() throws IOException {
            count(Counter.SYNC_ATTEMPTS);
            try {
                channel.force(true);
            } catch (IOException e) {
                count(Counter.SYNC_FAILURES);
                throw e;
            }
            count(Counter.SYNC_SUCCESSES);
        }

        @Override
        public void close() throws IOException {
            channel.close();
        }

        private void count(Counter counter) {
            meter.add(role, counter, 1);
        }
    }
}
