package ledger;

/** A mix of work, in percent. A write that does not correct, retract or repeat appends a new interval. */
enum Profile {
    APPEND(0, 0, 0, 5, 0, 50),
    CORRECTIONS(70, 10, 10, 10, 10, 75),
    RETRACTIONS(20, 60, 10, 10, 10, 50),
    HOT_ENTITY(60, 10, 10, 20, 95, 80);

    final int correct;
    final int retract;
    final int repeat;
    final int retry;
    final int hotEntity;
    final int historicalRead;

    Profile(int correct, int retract, int repeat, int retry, int hotEntity, int historicalRead) {
        this.correct = correct;
        this.retract = retract;
        this.repeat = repeat;
        this.retry = retry;
        this.hotEntity = hotEntity;
        this.historicalRead = historicalRead;
    }
}
