#pragma once

// Makes signals and exhausted memory end the process without leaving a temporary file, and makes a closed or
// over-long output an ordinary write error.
void process_prepare(void);
