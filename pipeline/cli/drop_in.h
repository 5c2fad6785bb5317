// The tools that profmill stands in for when it is started under their names.
#pragma once

#include "pipeline/cli/dialect.h"

struct tool {
    const char *name;
    const char *command; // Null if the tool's first word is the command.
    struct dialect dialect;
};

// `path` may end in a version, as in /usr/bin/llvm-profgen-22. Null for any other name.
const struct tool *tool_at(const char *path);

// With this, a command takes every option of the LLVM tool whose job it does.
struct dialect dialect_of_command(const char *command);
