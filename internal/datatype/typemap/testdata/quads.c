// Prints GCC's conversions of IEEE quads, which quads.txt records: gcc quads.c && ./a.out >quads.txt
// Columns: a quad, the nearest x87 number and that as a quad, the nearest double and that as a quad.
// Quads are big-endian, as in external32; the others are as in memory.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static void print(const void *value, int size, int reversed, char after) {
    for (int i = 0; i < size; i++) printf("%02x", ((const uint8_t *)value)[reversed ? size - 1 - i : i]);
    putchar(after);
}

int main(void) {
    const uint64_t tops[] = {0, 0x8001, 0x3bcc, 0x3be0, 0x3c00, 0x3fff, 0xc005, 0x43fe, 0x7ffe, 0xffff};
    const uint64_t fractions[][2] = {
        {0, 0}, {0, 1ull << 48}, {0, 3ull << 48}, {0, (1ull << 48) + 1}, {0x921fb54442d1, 0x8469898cc51701b8}, {0xffffffffffff, -1},
    };
    for (int t = 0; t < 10; t++)
        for (int f = 0; f < 6; f++) {
            uint64_t words[] = {fractions[f][1], tops[t] << 48 | fractions[f][0]};
            __float128 quad;
            memcpy(&quad, words, 16);
            if (quad != quad) continue;
            long double x87 = quad;
            double plain = quad;
            __float128 fromX87 = x87, fromPlain = plain;
            print(&quad, 16, 1, ' '), print(&x87, 10, 0, ' '), print(&fromX87, 16, 1, ' ');
            print(&plain, 8, 0, ' '), print(&fromPlain, 16, 1, '\n');
        }
}
