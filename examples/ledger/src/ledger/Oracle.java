package ledger;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * What the store must answer. It replays the changes oldest first into a map, where the store searches
 * newest first, so that one mistake is unlikely to be made in both.
 */
final class Oracle {
    private record Cell(int entity, int time) {}

    private final List<Commit> history = new ArrayList<>();
    private final Map<Query, Query.Answer> reads = new HashMap<>();
    private final Map<Query, Query.Answer> timelines = new LinkedHashMap<>();

    Oracle(Workload workload) {
        int[] ends = new int[workload.entities()];
        for (Workload.Write write : workload.writes()) {
            Change change = write.change();
            history.add(new Commit(history.size() + 1, change));
            ends[change.entity()] = Math.max(ends[change.entity()], change.to());
        }
        for (Query query : workload.queries()) {
            reads.put(query, replay(query));
        }
        for (int entity = 0; entity < ends.length; entity++) {
            for (int asOf : new int[] {history.size() / 2, Query.CURRENT}) {
                Query query = new Query(Operation.SCAN, entity, entity + 1, 0, ends[entity], asOf, 0);
                timelines.put(query, replay(query));
            }
        }
    }

    void checkRead(Query query, Query.Answer found) {
        expect(query, reads.get(query), found);
    }

    /** Compares every stored commit, and each entity's whole timeline both halfway through and now. */
    void checkState(String when, Store store) throws IOException {
        List<Commit> found = store.history();
        expect("the number of commits " + when, history.size(), found.size());
        for (int i = 0; i < history.size(); i++) {
            expect("a commit " + when, history.get(i), found.get(i));
        }
        for (Map.Entry<Query, Query.Answer> timeline : timelines.entrySet()) {
            expect(timeline.getKey() + " " + when, timeline.getValue(), store.read(timeline.getKey()));
        }
    }

    static void expect(Object subject, Object expected, Object found) {
        if (!expected.equals(found)) {
            throw new IllegalStateException(
                    "oracle mismatch in " + subject + ": expected " + expected + ", found " + found);
        }
    }

    private Query.Answer replay(Query query) {
        Map<Cell, Long> cells = new TreeMap<>(Comparator.comparingInt(Cell::entity).thenComparingInt(Cell::time));
        for (Commit commit : history.subList(0, Math.min(query.asOf(), history.size()))) {
            Change change = commit.change();
            if (change.entity() < query.firstEntity() || change.entity() >= query.endEntity()) {
                continue;
            }
            for (int time = change.from(); time < change.to(); time++) {
                if (time < query.from() || time >= query.to()) {
                    continue;
                }
                if (change.retraction()) {
                    cells.remove(new Cell(change.entity(), time));
                } else {
                    cells.put(new Cell(change.entity(), time), change.value());
                }
            }
        }
        if (query.operator() == Operation.SUM) {
            return new Query.Answer(List.of(), cells.values().stream().mapToLong(Long::longValue).sum());
        }
        if (query.operator() == Operation.FILTER_SCAN) {
            cells.values().removeIf(value -> value < query.threshold());
        }
        List<Query.Fact> facts = new ArrayList<>();
        cells.forEach((cell, value) -> facts.add(new Query.Fact(cell.entity(), cell.time(), value)));
        return new Query.Answer(facts, 0);
    }
}
