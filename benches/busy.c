/* Keeps every CPU busy for 3 s. Prints the work that it got done, and the part of the CPUs that it was given. */
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { SECONDS = 3, MOST_THREADS = 4096 };
static double end;

static double now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void *work(void *done) {
    long turns = 0;
    for (volatile unsigned long state = 1; now(CLOCK_MONOTONIC) < end; turns++) {
        for (int step = 0; step < 10000; step++) state = state * state + 3;
    }
    *(long *)done = turns;
    return NULL;
}

int main(void) {
    static pthread_t threads[MOST_THREADS];
    static long done[MOST_THREADS];
    long count = sysconf(_SC_NPROCESSORS_ONLN), all = 0;
    end = now(CLOCK_MONOTONIC) + SECONDS;
    for (long index = 0; index < count; index++) pthread_create(&threads[index], NULL, work, &done[index]);
    for (long index = 0; index < count; index++) {
        pthread_join(threads[index], NULL);
        all += done[index];
    }
    printf("%ld %f\n", all, now(CLOCK_PROCESS_CPUTIME_ID) / (double)(count * SECONDS));
    return 0;
}
