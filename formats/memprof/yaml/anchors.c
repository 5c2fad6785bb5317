#include "formats/memprof/yaml/anchors.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

void anchors_free(struct anchors *anchors)
{
    vector_free(&anchors->kept);
    map_free(&anchors->starts);
    vector_free(&anchors->replays);
    arena_free(&anchors->texts);
    *anchors = (struct anchors){0};
}

static __uint128_t hash_of(const char *name)
{
    XXH128_hash_t hash = XXH3_128bits(name, strlen(name));
    return (__uint128_t)hash.high64 << 64 | hash.low64;
}

void anchors_see(struct anchors *anchors, const char *anchor, const struct event *events, size_t count)
{
    if (anchor) {
        __uint128_t hash = hash_of(anchor);
        *map_value(&anchors->starts, &hash) = anchors->kept.count;
    }
    for (size_t i = 0; i < count && (anchor || anchors->depth); i++) {
        struct event event = events[i];
        event.text.data = (const uint8_t *)arena_text(&anchors->texts, (const char *)event.text.data, event.text.size);
        vector_push(&anchors->kept, (struct kept_event){.event = event});
        anchors->depth += event_nesting(&event);
    }
}

bool anchors_follow(struct anchors *anchors, const char *alias)
{
    __uint128_t hash = hash_of(alias);
    uint32_t known = map_find(&anchors->starts, &hash);
    if (known == MAP_ABSENT)
        return false;
    size_t start = anchors->starts.entries[known].value;
    if (anchors->depth)
        vector_push(&anchors->kept, (struct kept_event){{.type = YAML_ALIAS_EVENT}, start});
    vector_push(&anchors->replays, (struct replay){.position = start});
    return true;
}

struct event *anchors_replay(struct anchors *anchors)
{
    while (anchors->replays.count) {
        struct replay *replay = &vector_last(&anchors->replays);
        struct kept_event *kept = &anchors->kept.items[replay->position++];
        replay->depth += event_nesting(&kept->event);
        if (!replay->depth)
            anchors->replays.count--;
        if (kept->event.type != YAML_ALIAS_EVENT)
            return &kept->event;
        vector_push(&anchors->replays, (struct replay){.position = kept->target});
    }
    return NULL;
}
