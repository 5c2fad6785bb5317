// The folders that a batch writes to. Its outputs wait in a hidden folder of the output folder until all are made.
#pragma once

#include "base/error.h"

#define REPORT_NAME "report.json"
#define PAGE_NAME "report.html"

// With the folders above it. It may exist.
bool folder_create(const char *path, struct error *error);

struct output_folder {
    const char *path;
    char *staging; // Null unless open. Its name is that of no other run.
    int lock;
};

// Waits for another run on the folder to end, and clears away what killed runs left. `before_clearing` gets each of
// their staging folders.
bool output_folder_open(struct output_folder *folder, const char *path, void (*before_clearing)(const char *staging),
                        struct error *error);
// Moves a file from the staging folder to its place.
bool output_folder_publish(const struct output_folder *folder, const char *name, struct error *error);
// Removes the staging folder, as a signal that stops the process does too. Also for one of all zeros.
void output_folder_close(struct output_folder *folder);
