package ledger;

/**
 * Gives an entity a value over the valid times [from, to), or retracts whatever it had there.
 * The client chooses the token, by which the store knows a retry from a new change.
 */
record Change(long token, int entity, int from, int to, boolean retraction, long value) {}
