// A function or context as `show --json` prints it.
#pragma once

#include "formats/sample/text_writer.h"

// An element of an array whose brackets the caller writes.
text_syntax show_json_record;
