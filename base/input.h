#pragma once

#include <stdint.h>

// A file to read, and how many times its contents count.
struct input {
    char *path;
    uint64_t weight; // At least 1.
};
