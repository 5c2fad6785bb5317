// Small operations on the records of a profile with contexts.
#pragma once

#include "formats/sample/profile.h"

// Adds the source's samples, but not its longer contexts. A placeholder becomes a record without attributes.
void add_without_contexts(struct arena *arena, struct record *target, const struct record *source);

// Forgets the record's samples and keeps its longer contexts.
void make_placeholder(struct record *record);

// Removes the placeholders that lead to no record.
void prune_placeholders(struct profile *profile);
