package ledger;

import java.util.List;
import java.util.Locale;

/** Everything that is timed, with the kind of scope that the protocol gives it. */
enum Operation {
    COMMIT("commit"),
    RETRY("retry"),
    GET("query"),
    SCAN("query"),
    SELECT("query"),
    FILTER_SCAN("query"),
    SUM("query"),
    CHECKPOINT("maintenance"),
    COMPACTION("maintenance"),
    RECOVERY("maintenance");

    /** The counts in runproof.toml depend on this order. */
    static final List<Operation> READS = List.of(GET, SCAN, SELECT, FILTER_SCAN, SUM);

    final String kind;

    Operation(String kind) {
        this.kind = kind;
    }

    String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
