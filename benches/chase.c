/* chase N: makes N dependent reads at random places in 8 MiB, which is more than a core's own caches hold. */
#include <stdint.h>
#include <stdlib.h>

enum { COUNT = 2 << 20 };
static uint32_t next[COUNT];

int main(int argc, char **argv) {
    /* This generator has the full period. */
    for (uint32_t at = 0; at < COUNT; at++) next[at] = (at * 1664525u + 1013904223u) % COUNT;
    uint32_t at = 0;
    for (long reads = atol(argv[argc - 1]); reads > 0; reads--) at = next[at];
    return at == COUNT;
}
