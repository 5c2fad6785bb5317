// The inputs of a command: arguments, --weighted-input and --input-files, as one list.
#pragma once

#include "base/cursor.h"
#include "base/input.h"
#include "pipeline/cli/options.h"

struct input_options {
    text_list paths;
    text_list named;    // From options that the command declares itself.
    text_list weighted; // WEIGHT,PATH
    text_list lists;    // Files with a [WEIGHT,]PATH on each line.
};

typedef VECTOR(struct input) input_list;

// Takes the command's arguments too.
void declare_input_options(struct option_set *set, struct input_options *options);
bool inputs_are_given(const struct input_options *options);

// Appends the inputs: the arguments, the weighted ones, and those in lists, which is llvm-profdata's order.
bool inputs_list(const struct input_options *options, input_list *inputs, struct error *error);
// Replaces each folder by the files in and below it, in order of name. Names that start with a dot are left out. A
// folder for which `is_one_input`, if not null, holds stays as it is.
bool inputs_expand_folders(input_list *inputs, bool (*is_one_input)(const char *path), struct error *error);
void inputs_free(input_list *inputs);

// False if either does not exist.
bool paths_are_one_file(const char *left, const char *right);
// Whether the output is a regular file that `path` names too. `output_path` may be null.
bool output_would_replace(const char *output_path, const char *path);
// Asks `recognize` about the first `size` bytes. False if they cannot be read; not for a pipe, which would lose them.
bool input_begins_as(const char *path, size_t size, bool (*recognize)(struct bytes start));

// What tells one state of an input from another, without reading it. A folder's covers the files in it.
struct input_stamp {
    bool is_lasting; // False for a pipe, and for what cannot be examined.
    uint64_t size, changed_nanoseconds;
};

struct input_stamp input_stamp_of(const char *path);
