/* squeeze SEARCH MEGABYTES
 *
 * Compresses generated log lines with a small LZ77 coder, expands them again and checks the result.
 * SEARCH is "first", which takes the latest match, or "best", which tries a chain of them.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WINDOW = 1 << 16, SHORTEST = 4, LONGEST = 127 + SHORTEST, LINE = 128 };

static size_t newest[WINDOW]; /* By hash: one past the latest position with those four bytes. */
static size_t older[WINDOW];  /* By position: the same, for the one before it. */

static size_t write_log(uint8_t *text, size_t size) {
    static const char *const paths[] = {"/", "/cart", "/search", "/api/orders", "/static/app.js"};
    uint32_t state = 1;
    size_t used = 0;
    for (unsigned second = 0; used + LINE < size; second++) {
        state = state * 1664525u + 1013904223u;
        used += (size_t)snprintf((char *)text + used, LINE, "t=%u user=%u GET %s status=%d bytes=%u\n",
                                 second / 8, state >> 24, paths[(state >> 8) % 5],
                                 state % 41 ? 200 : 404, (state >> 12) % 900);
    }
    return used;
}

static size_t remember(const uint8_t *text, size_t at) {
    uint32_t word;
    memcpy(&word, text + at, sizeof word);
    size_t *slot = &newest[word * 2654435761u >> 16];
    older[at % WINDOW] = *slot;
    *slot = at + 1;
    return older[at % WINDOW];
}

/* A byte below 128 stands for itself. Any other gives a length, and two more give a distance. */
static size_t compress(const uint8_t *text, size_t size, uint8_t *packed, int tries) {
    size_t used = 0;
    for (size_t at = 0; at < size;) {
        size_t best = 0, distance = 0, link = at + SHORTEST <= size ? remember(text, at) : 0;
        for (int left = tries; left && link && at - (link - 1) < WINDOW; left--) {
            size_t from = link - 1, length = 0;
            while (length < LONGEST && at + length < size && text[from + length] == text[at + length])
                length++;
            if (length > best) {
                best = length;
                distance = at - from;
            }
            link = older[from % WINDOW];
        }
        if (best < SHORTEST) {
            packed[used++] = text[at++];
            continue;
        }
        packed[used++] = (uint8_t)(128 + best - SHORTEST);
        packed[used++] = (uint8_t)(distance >> 8);
        packed[used++] = (uint8_t)distance;
        for (size_t end = at++ + best; at < end; at++)
            if (at + SHORTEST <= size) remember(text, at);
    }
    return used;
}

static size_t expand(const uint8_t *packed, size_t size, uint8_t *text) {
    size_t used = 0;
    for (size_t at = 0; at < size; at++) {
        if (packed[at] < 128) {
            text[used++] = packed[at];
            continue;
        }
        size_t distance = (size_t)packed[at + 1] << 8 | packed[at + 2];
        for (int left = packed[at] - 128 + SHORTEST; left; left--, used++) text[used] = text[used - distance];
        at += 2;
    }
    return used;
}

int main(int argc, char **argv) {
    size_t room = argc == 3 ? strtoul(argv[2], NULL, 10) << 20 : 0;
    uint8_t *text = room ? calloc(3, room) : NULL;
    if (!text) {
        fputs("usage: squeeze first|best MEGABYTES\n", stderr);
        return 2;
    }
    uint8_t *packed = text + room, *again = packed + room;
    size_t size = write_log(text, room);
    size_t packed_size = compress(text, size, packed, strcmp(argv[1], "best") ? 1 : 16);
    int same = expand(packed, packed_size, again) == size && !memcmp(text, again, size);
    printf("ratio: %.3f\nround trip: %s\n", (double)size / (double)packed_size, same ? "ok" : "BROKEN");
    free(text);
    return !same;
}
