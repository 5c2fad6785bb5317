// The commands, each defined in the file of its name.
#pragma once

#include "pipeline/cli/command.h"

extern const struct command generate_command;
extern const struct command inspect_command;
extern const struct command batch_command;
extern const struct command count_command;
extern const struct command merge_command;
extern const struct command overlap_command;
extern const struct command report_command;
extern const struct command show_command;
