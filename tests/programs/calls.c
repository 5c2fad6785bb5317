// Every way in which C passes control: inlined, direct, indirect, recursive and tail calls, a jump
// table, and a callback from libc.
// usage: calls [ROUNDS]
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

typedef unsigned long word;

static word state = 1;

static inline word next_random(void)
{
    state = (state * 6364136223846793005UL) + 1442695040888963407UL;
    return state >> 33;
}

static inline word clamp(word value, word limit)
{
    if (value > limit)
        return limit + (next_random() % 3);
    return value;
}

static inline word mix(word value)
{
    for (word left = next_random() % 4; left > 0; left--)
        value = clamp(value * 31, 100000) ^ left;
    return value;
}

NOINLINE word leaf(word value)
{
    if (next_random() % 3 == 0)
        value += mix(value);
    return mix(value + 1);
}

NOINLINE word fibonacci(word index)
{
    if (index < 2)
        return leaf(index);
    return fibonacci(index - 1) ^ (fibonacci(index - 2) * 3);
}

NOINLINE word pong(word depth);

NOINLINE word ping(word depth)
{
    return depth ? pong(depth - 1) ^ (next_random() % 5) : leaf(depth) + 1;
}

NOINLINE word pong(word depth)
{
    return depth ? ping(depth - 1) ^ (next_random() % 7) : leaf(depth) + 2;
}

NOINLINE word tail_inner(word value)
{
    return leaf(value ^ next_random());
}

NOINLINE word tail_outer(word value)
{
    return tail_inner(mix(value));
}

NOINLINE word interpret(word value)
{
    switch (next_random() % 8) {
    case 0:
        return value + leaf(value);
    case 1:
        return value * 7;
    case 2:
        return mix(value) - 2;
    case 3:
        return value >> 3;
    case 4:
        return tail_outer(value) + 4;
    case 5:
        return value ^ next_random();
    default:
        return value;
    }
}

NOINLINE int compare(const void *left, const void *right)
{
    word difference = leaf(*(const word *)left) - leaf(*(const word *)right);
    return (int)(difference % 3) - 1;
}

NOINLINE word sort_numbers(word value)
{
    word numbers[6];
    for (size_t i = 0; i < 6; i++)
        numbers[i] = value + next_random();
    qsort(numbers, 6, sizeof *numbers, compare);
    return numbers[0];
}

// The same callee under two callers, and twice under one, gives it several contexts.
NOINLINE word serve(word value)
{
    static word (*const handlers[])(word) = {leaf, tail_outer, interpret, interpret, sort_numbers};
    value += handlers[next_random() % 5](value);
    value += leaf(value);
    if (next_random() % 4 == 0)
        value += fibonacci(next_random() % 6);
    if (next_random() % 3 == 0)
        value += ping(next_random() % 9);
    if (next_random() % 5000 == 0)
        value += leaf(value);
    return value + tail_outer(value);
}

NOINLINE word never_called(word value)
{
    return leaf(value) * 11;
}

int main(int argc, char **argv)
{
    word sum = 0;
    for (word left = argc > 1 ? strtoul(argv[1], NULL, 10) : 10000000; left > 0; left--)
        sum += serve(sum);
    printf("%lu\n", argc > 2 ? never_called(sum) : sum);
    return 0;
}
