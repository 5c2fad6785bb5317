// Allocates from several call stacks, some through inlined functions. `cold` is barely used, and lives long.
#include <cstdlib>
#include <unistd.h>

static volatile long sink;

__attribute__((always_inline)) static inline char *inlined(size_t size)
{
    return new char[size];
}

__attribute__((noinline)) char *make_cold()
{
    return new char[100000];
}

__attribute__((noinline)) char *make_hot(size_t size)
{
    return inlined(size);
}

__attribute__((always_inline)) static inline void use(char *block, int times)
{
    for (int i = 0; i < times; i++)
        ((volatile char *)block)[i % 8] = 1;
    delete[] block;
}

__attribute__((always_inline)) static inline void churn(size_t size)
{
    use(make_hot(size), 1000);
}

__attribute__((noinline)) void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    churn(16);
    sink = depth;
}

int main(int count, char **words)
{
    char *cold = make_cold();
    for (int i = 0; i < (count > 1 ? strtol(words[1], nullptr, 10) : 10); i++)
        churn(8 + i);
    recurse(count);
    usleep(count > 2 ? 1000 * strtol(words[2], nullptr, 10) : 0);
    use(cold, 1);
}
