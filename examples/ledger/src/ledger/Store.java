package ledger;

import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** An append-only bitemporal store for one thread. Commits are read from memory until a checkpoint. */
final class Store implements Closeable {
    private static final int SEGMENT_COMMITS = 16;

    private final Disk disk;
    private final Segments segments;
    private final Map<Long, Commit> byToken = new HashMap<>();
    private final List<Commit> tail = new ArrayList<>();
    private Journal journal;
    private Manifest manifest;

    private Store(Disk disk) {
        this.disk = disk;
        segments = new Segments(disk);
    }

    static Store create(Disk disk) throws IOException {
        Journal.create(disk);
        Store store = new Store(disk);
        store.manifest = Manifest.NONE.publish(disk, 0, List.of());
        store.journal = new Journal(disk);
        return store;
    }

    /** Makes the change durable and returns its commit number. A retry gets the first number, and writes nothing. */
    int commit(Change change) throws IOException {
        Commit earlier = byToken.get(change.token());
        if (earlier != null) {
            if (!earlier.change().equals(change)) {
                throw new IllegalArgumentException(change + " reuses the token of commit " + earlier.number());
            }
            return earlier.number();
        }
        Commit commit = new Commit(manifest.commits() + tail.size() + 1, change);
        journal.append(commit);
        byToken.put(change.token(), commit);
        tail.add(commit);
        return commit.number();
    }

    Query.Answer read(Query query) throws IOException {
        Search search = new Search(query);
        search.offer(tail);
        List<Block> blocks = manifest.blocks();
        for (int i = blocks.size() - 1; i >= 0; i--) {
            if (search.needs(blocks.get(i))) {
                search.offer(segments.read(blocks.get(i)));
            }
        }
        return search.answer();
    }

    /** Moves the commits in memory to segments. */
    void checkpoint() throws IOException {
        // A short history is halved, so that compaction still has two segments to merge.
        int size = Math.min(SEGMENT_COMMITS, (tail.size() + 1) / 2);
        List<Block> blocks = new ArrayList<>(manifest.blocks());
        for (int start = 0; start < tail.size(); start += size) {
            blocks.addAll(segments.write(tail.subList(start, Math.min(start + size, tail.size()))));
        }
        manifest = manifest.publish(disk, manifest.commits() + tail.size(), blocks);
        tail.clear();
    }

    /** Merges the live segments into one, ordered by entity. Historical reads need every commit, so none is dropped. */
    void compact() throws IOException {
        List<Commit> commits = readSegments();
        commits.sort(Comparator.comparingInt((Commit commit) -> commit.change().entity())
                .thenComparingInt(Commit::number));
        manifest = manifest.publish(disk, manifest.commits(), segments.write(commits));
        segments.close();
    }

    /** Closes the files, forgets all that is in memory, and rebuilds it from the disk, checking as it reads. */
    void recover() throws IOException {
        close();
        byToken.clear();
        tail.clear();

        manifest = Manifest.load(disk);
        journal = new Journal(disk);
        List<Commit> commits = journal.replay();
        if (commits.size() < manifest.commits()) {
            throw new IOException("the journal has " + commits.size() + " commits, but the manifest covers "
                    + manifest.commits());
        }
        tail.addAll(commits.subList(manifest.commits(), commits.size()));
        if (!history().equals(commits)) {
            throw new IOException("the segments of generation " + manifest.generation() + " differ from the journal");
        }
        for (Commit commit : commits) {
            byToken.put(commit.change().token(), commit);
        }
    }

    /** Every commit that a read can see, oldest first. */
    List<Commit> history() throws IOException {
        List<Commit> commits = readSegments();
        commits.sort(Comparator.comparingInt(Commit::number));
        commits.addAll(tail);
        return commits;
    }

    @Override
    public void close() throws IOException {
        try {
            segments.close();
        } finally {
            journal.close();
        }
    }

    private List<Commit> readSegments() throws IOException {
        List<Commit> commits = new ArrayList<>();
        for (Block block : manifest.blocks()) {
            commits.addAll(segments.read(block));
        }
        return commits;
    }
}
