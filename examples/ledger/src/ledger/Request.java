package ledger;

import java.util.Arrays;
import java.util.Map;

/** The fields of request.json that shape the run. */
record Request(boolean attributed, Profile profile, long seed, int warmups, int repetitions,
        int entities, int commits, int queries, int intervalWidth) {

    private static final Map<String, Long> SCHEMA_1_DIMENSIONS =
            Map.of("entities", 16L, "commits", 128L, "queries", 64L, "interval_width", 8L);

    static Request from(Map<String, Object> json) {
        int schema = bounded(json, "schema", 1, 3);
        Object given = schema == 1 ? SCHEMA_1_DIMENSIONS : json.get("dimensions");
        if (!(given instanceof Map<?, ?> dimensions)) {
            throw new IllegalArgumentException("a request of schema " + schema + " needs dimensions");
        }
        if (!(json.get("seed") instanceof Long seed)) {
            throw new IllegalArgumentException("seed must be a signed 64-bit integer, not " + json.get("seed"));
        }
        int entities = bounded(dimensions, "entities", 1, 1024);
        return new Request(schema == 3, profile(json.get("profile")), seed,
                bounded(json, "warmups", 0, 2),
                bounded(json, "repetitions", 1, 5),
                entities,
                bounded(dimensions, "commits", entities + 1, 4096),
                bounded(dimensions, "queries", 0, 1024),
                bounded(dimensions, "interval_width", 1, 16));
    }

    private static Profile profile(Object name) {
        if (name == null) {
            return Profile.CORRECTIONS;
        }
        for (Profile profile : Profile.values()) {
            if (profile.name().equals(name)) {
                return profile;
            }
        }
        throw new IllegalArgumentException(
                "profile must be one of " + Arrays.toString(Profile.values()) + ", not " + name);
    }

    private static int bounded(Map<?, ?> json, String key, int min, int max) {
        if (json.get(key) instanceof Long value && value >= min && value <= max) {
            return value.intValue();
        }
        throw new IllegalArgumentException(
                key + " must be a whole number from " + min + " to " + max + ", not " + json.get(key));
    }
}
