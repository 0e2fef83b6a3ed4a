package ledger;

import java.util.Locale;

/** Prints the lines that runproof shows as live progress. Each phase counts its own iterations. */
final class Progress {
    private final long start = System.nanoTime();
    private String phase = "initialize";
    private int completed;
    private int total;

    /** A total of 0 is for a phase that has nothing to count. */
    void begin(String nextPhase, int nextTotal) {
        phase = nextPhase;
        completed = 0;
        total = nextTotal;
        print(0);
    }

    void advance() {
        completed++;
        print(0);
    }

    /** Counts the iteration under way, if there is one, as both ended and failed. */
    void fail() {
        if (completed < total) {
            completed++;
            print(1);
        }
    }

    void complete(int repetitions) {
        phase = "complete";
        completed = repetitions;
        total = repetitions;
        print(0);
    }

    private void print(int failed) {
        // The repetition, from 1, is the one that just ended, or at the start of a phase the one to come.
        int repetition = total == 0 ? 0 : Math.max(completed, 1);
        // One write for the whole line, which printf would send in pieces.
        System.out.print(String.format(Locale.ROOT,
                "RUNPROOF_PROGRESS/1 phase=%s repetition=%d completed=%d total=%d failed=%d elapsed=%.3f\n",
                phase, repetition, completed, total, failed, (System.nanoTime() - start) / 1e9));
        System.out.flush();
    }
}
