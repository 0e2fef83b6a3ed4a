/* Prints the median time, in seconds, of a bare fork, exec and wait of argv[1]. With no argument it is the no-op. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { COUNT = 3000 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int order(const void *one, const void *other) {
    return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

int main(int argc, char **argv) {
    static double times[COUNT];
    if (argc < 2) return 0;
    for (int index = 0; index < COUNT; index++) {
        double start = now();
        if (!fork()) {
            execv(argv[1], argv + 1);
            _exit(127);
        }
        wait(NULL);
        times[index] = now() - start;
    }
    qsort(times, COUNT, sizeof *times, order);
    printf("%.9f\n", times[COUNT / 2]);
    return 0;
}
