package ledger;

import java.util.ArrayList;
import java.util.List;

/** Answers one query from commits offered newest first: the first to cover a coordinate decides it. */
final class Search {
    private final Query query;
    private final Change[][] deciders;
    private int undecided;

    Search(Query query) {
        this.query = query;
        int entities = query.endEntity() - query.firstEntity();
        int times = query.to() - query.from();
        deciders = new Change[entities][times];
        undecided = entities * times;
    }

    boolean needs(Block block) {
        return undecided > 0 && block.firstCommit() <= query.asOf()
                && block.firstEntity() < query.endEntity() && block.lastEntity() >= query.firstEntity();
    }

    /** Takes a batch in which each entity's commits ascend, and are older than any offered before. */
    void offer(List<Commit> batch) {
        for (int i = batch.size() - 1; i >= 0 && undecided > 0; i--) {
            Commit commit = batch.get(i);
            Change change = commit.change();
            int row = change.entity() - query.firstEntity();
            if (commit.number() > query.asOf() || row < 0 || row >= deciders.length) {
                continue;
            }
            int end = Math.min(change.to(), query.to()) - query.from();
            for (int column = Math.max(change.from() - query.from(), 0); column < end; column++) {
                if (deciders[row][column] == null) {
                    deciders[row][column] = change;
                    undecided--;
                }
            }
        }
    }

    Query.Answer answer() {
        List<Query.Fact> facts = new ArrayList<>();
        long sum = 0;
        for (Change[] row : deciders) {
            for (int column = 0; column < row.length; column++) {
                Change change = row[column];
                if (change == null || change.retraction()) {
                    continue;
                }
                if (query.operator() == Operation.SUM) {
                    sum += change.value();
                } else if (query.operator() != Operation.FILTER_SCAN || change.value() >= query.threshold()) {
                    facts.add(new Query.Fact(change.entity(), query.from() + column, change.value()));
                }
            }
        }
        return new Query.Answer(facts, sum);
    }
}
