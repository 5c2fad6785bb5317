// From the counts of a batch's binaries to profiles that wait in the staging folder.
#pragma once

#include "pipeline/batch/context.h"

// The name of its profile's file, to be freed.
char *profile_name(const struct binary *binary);

// Frees the counts and closes the binary. Safe on any thread, for different binaries.
struct binary_outcome generate_binary(const struct batch *batch, struct binary *binary, struct counts counts,
                                      int threads);
// For one that could not be tried.
struct binary_outcome failed_outcome(const struct binary *binary, const struct error *error);

// Sets the outcome of each binary that has counts.
void generate_all(struct batch *batch);
