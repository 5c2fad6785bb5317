// What the JSON reports share.
#pragma once

#include <jansson.h>

#include "pipeline/cli/command.h"

// Counts beyond the largest JSON integer stick at it.
json_t *json_count(uint64_t count);
// Bytes that are not UTF-8, as a path may have, become U+FFFD.
json_t *json_text(const char *text);
json_t *json_warnings(const struct warnings *warnings);
// {"name", "seconds", "bytes_per_second", "samples_per_second"}
json_t *json_stage(struct stage_time stage, uint64_t bytes, uint64_t samples);
// Each stage's time, against the whole run's input.
json_t *json_stages(const struct run *run, uint64_t bytes, uint64_t samples);

void json_append_to(struct buffer *text, const json_t *value, size_t flags);
// Releases the value.
bool json_file_write(const char *path, json_t *value, struct error *error);
