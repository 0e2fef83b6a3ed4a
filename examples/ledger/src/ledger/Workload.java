package ledger;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** The seeded schedule that every iteration of a run repeats. */
record Workload(int entities, List<Write> writes, List<Query> queries) {
    private static final int HOT_ENTITY = 0;
    private static final int VALUES = 1000;
    private static final int ENTITIES_PER_READ = 16;

    /** A new change, and the number of the commit to send again after it, or 0 for none. */
    record Write(Change change, int retry) {}

    static Workload generate(Request request) {
        // With a stream each, drawing more of one thing cannot shift the others.
        SplittableRandom root = new SplittableRandom(request.seed());
        SplittableRandom writeStream = root.split();
        SplittableRandom readStream = root.split();
        SplittableRandom retryStream = root.split();

        List<List<Change>> asserted = new ArrayList<>();
        for (int entity = 0; entity < request.entities(); entity++) {
            asserted.add(new ArrayList<>());
        }
        List<Write> writes = new ArrayList<>();
        for (int number = 1; number <= request.commits(); number++) {
            // Each entity is created first, so that any later write has something to revise.
            int entity = number <= request.entities() ? number - 1 : entity(request, writeStream);
            Change change = change(request, writeStream, number, entity, asserted.get(entity));
            if (!change.retraction()) {
                asserted.get(entity).add(change);
            }
            int retry = chance(retryStream, request.profile().retry) ? 1 + retryStream.nextInt(number) : 0;
            writes.add(new Write(change, retry));
        }
        List<Query> queries = new ArrayList<>();
        for (int i = 0; i < request.queries(); i++) {
            queries.add(query(request, readStream, Operation.READS.get(i % Operation.READS.size()), asserted));
        }
        return new Workload(request.entities(), writes, queries);
    }

    private static Change change(Request request, SplittableRandom random, long token, int entity,
            List<Change> earlier) {
        Profile profile = request.profile();
        int width = request.intervalWidth();
        int intent = random.nextInt(100);
        long value = random.nextInt(VALUES);
        if (earlier.isEmpty() || intent >= profile.correct + profile.retract + profile.repeat) {
            int end = earlier.stream().mapToInt(Change::to).max().orElse(0);
            return new Change(token, entity, end, end + width, false, value);
        }
        Change target = pick(random, earlier);
        if (intent >= profile.correct + profile.retract) {
            return new Change(token, entity, target.from(), target.to(), false, target.value());
        }
        // The shift makes revisions split older intervals, as well as replace them.
        int from = target.from() + random.nextInt(width);
        boolean retraction = intent >= profile.correct;
        return new Change(token, entity, from, from + width, retraction, retraction ? 0 : value);
    }

    private static Query query(Request request, SplittableRandom random, Operation operator,
            List<List<Change>> asserted) {
        int entity = entity(request, random);
        // Aiming at a written interval keeps a sparse history from answering every read with nothing.
        int time = pick(random, asserted.get(entity)).from() + random.nextInt(request.intervalWidth());
        boolean historical = chance(random, request.profile().historicalRead);
        int asOf = historical ? 1 + random.nextInt(request.commits() - 1) : Query.CURRENT;
        int span = Math.min(request.entities(), ENTITIES_PER_READ);
        int first = Math.min(entity, request.entities() - span);
        return switch (operator) {
            case GET -> new Query(operator, entity, entity + 1, time, time + 1, asOf, 0);
            case SCAN -> new Query(operator, entity, entity + 1, time, time + request.intervalWidth(), asOf, 0);
            case FILTER_SCAN -> new Query(operator, first, first + span, time, time + 1, asOf, random.nextInt(VALUES));
            case SELECT, SUM -> new Query(operator, first, first + span, time, time + 1, asOf, 0);
            default -> throw new IllegalArgumentException(operator + " is not a read");
        };
    }

    private static int entity(Request request, SplittableRandom random) {
        return chance(random, request.profile().hotEntity) ? HOT_ENTITY : random.nextInt(request.entities());
    }

    private static Change pick(SplittableRandom random, List<Change> changes) {
        return changes.get(random.nextInt(changes.size()));
    }

    private static boolean chance(SplittableRandom random, int percent) {
        return random.nextInt(100) < percent;
    }
}
