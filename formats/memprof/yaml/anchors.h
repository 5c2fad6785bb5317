// YAML's anchors and aliases, which libyaml's parser leaves to its caller: the events of a value with an anchor are
// kept, and given again for each alias. All zeros is an empty set.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vector.h"
#include "formats/memprof/yaml/event.h"

struct kept_event {
    struct event event;
    size_t target; // Of an alias: the first event of its value.
};

struct replay {
    size_t position;
    int depth;
};

struct anchors {
    VECTOR(struct kept_event) kept;
    int depth;                       // Within the outermost value that is being kept.
    MAP(__uint128_t, size_t) starts; // By the hash of the anchor's name.
    VECTOR(struct replay) replays;   // A stack, since a kept value may have aliases of its own.
    struct arena texts;
};

// Also makes it empty.
void anchors_free(struct anchors *anchors);

// Keeps the events if they have an `anchor`, which may be null, or are inside a value with one.
void anchors_see(struct anchors *anchors, const char *anchor, const struct event *events, size_t count);
// Starts to replay a value. False if no anchor has this name. An alias inside its own value nests without end.
bool anchors_follow(struct anchors *anchors, const char *alias);
// Null once the value is over. Good until the next call of any of these functions.
struct event *anchors_replay(struct anchors *anchors);
