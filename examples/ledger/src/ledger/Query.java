package ledger;

import java.util.List;

/**
 * A read of the entities [firstEntity, endEntity) over the valid times [from, to), as they were known
 * after commit asOf. Only filter_scan uses the threshold: it keeps the values that reach it.
 */
record Query(Operation operator, int firstEntity, int endEntity, int from, int to, int asOf, long threshold) {
    static final int CURRENT = Integer.MAX_VALUE;

    record Fact(int entity, int time, long value) {}

    /** Facts by entity and then time, or for the sum operator only their total. */
    record Answer(List<Fact> facts, long sum) {}
}
