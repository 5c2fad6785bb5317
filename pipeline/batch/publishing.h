// The end of a batch: its exit status, and the move of what it made to the output folder.
#pragma once

#include "pipeline/batch/context.h"

// Publishes the profiles that passed, with the reports, and prints the results. If no binary got as far as the gates,
// or if counts that were to be kept were not, it fails and publishes nothing.
enum exit_status publish_all(const struct batch *batch);
