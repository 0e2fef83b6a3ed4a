package ledger;

/** Hears of every file call that the store makes. */
interface Meter {
    Meter OFF = (role, counter, amount) -> {};

    /** Syncs of the directory are auxiliary. */
    enum Role { JOURNAL, SEGMENT, MANIFEST, AUXILIARY }

    enum Counter {
        READ_ATTEMPTS, READ_RETURNS, READ_FAILURES, READ_BYTES, READ_ZERO_LENGTH, READ_ENDS,
        WRITE_ATTEMPTS, WRITE_RETURNS, WRITE_FAILURES, WRITE_BYTES, WRITE_ZERO_LENGTH,
        SYNC_ATTEMPTS, SYNC_SUCCESSES, SYNC_FAILURES
    }

    void add(Role role, Counter counter, long amount);
}
