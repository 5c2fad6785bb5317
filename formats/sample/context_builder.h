// Adds contexts to a profile in any order, in constant time each however many callees a context has.
#pragma once

#include "formats/sample/profile.h"

struct context_key {
    struct record *caller;
    struct location call_site;
    const struct name *name;
};

// Set `profile`, which must have no contexts below its top level yet, and zero the rest.
struct context_builder {
    struct profile *profile;
    MAP(struct context_key, struct record *) contexts;
};

// Finds or adds the context that is one call longer than `caller`, or with null the outermost frame. A new one is a
// placeholder.
struct record *context_builder_enter(struct context_builder *builder, struct record *caller, struct location call_site,
                                     const struct name *name);
// Fills the records' `contexts`, which are not valid until then, and frees the builder.
void context_builder_finish(struct context_builder *builder);
