// A frame stands for a group of records. Their inlinees and contexts, sorted by name, fall into its children's groups.
#include "pipeline/report/frames.h"

#include "base/sort.h"

struct member {
    uint64_t guid;
    const struct record *record;
    uint8_t side;
    int8_t sign; // -1 takes a copy's counts away again; see push_functions.
    bool is_inlined;
};

struct builder {
    struct frame_tree tree;
    VECTOR(struct member) members; // A stack: the groups of the open frames, and of their siblings.
};

static bool member_precedes(const struct member *left, const struct member *right)
{
    return left->guid < right->guid;
}

DEFINE_SORT(sort_members, struct member, member_precedes)

static bool is_wider(const struct frame *left, const struct frame *right)
{
    return left->total[SIDE_PROFILE] > right->total[SIDE_PROFILE];
}

DEFINE_SORT(sort_frames, struct frame, is_wider)

static void push_callees(struct builder *builder, struct member caller, const callee_list *callees, bool are_inlined)
{
    for (size_t i = 0; i < callees->count; i++) {
        struct callee callee = callees->items[i];
        __builtin_prefetch(callee.record);
        vector_push(&builder->members,
                    (struct member){callee.name->guid, callee.record, caller.side, caller.sign, are_inlined});
    }
}

static uint64_t own_count(const struct record *record)
{
    uint64_t own = record->total;
    for (size_t i = 0; i < record->inlinees.count; i++)
        own -= MIN(own, record->inlinees.items[i].record->total);
    return own;
}

static void add_children(struct builder *builder, struct frame *parent, size_t first_member);

static struct frame frame_of_group(struct builder *builder, size_t begin, size_t end)
{
    struct frame_tree *tree = &builder->tree;
    struct frame frame = {.function = map_insert(&tree->functions, &builder->members.items[begin].guid)};
    struct function_sums *function = &tree->functions.entries[frame.function].value;
    size_t first_callee = builder->members.count;
    for (size_t i = begin; i < end; i++) {
        struct member member = builder->members.items[i];
        const struct record *record = member.record;
        if (!function->name || function->name->is_hash)
            function->name = record->name;
        frame.own[member.side] += member.sign * (double)own_count(record);
        frame.is_inlined |= member.is_inlined && member.side == SIDE_PROFILE;
        tree->has_inlinees[member.side] |= member.is_inlined;
        push_callees(builder, member, &record->inlinees, true);
        push_callees(builder, member, &record->contexts, false);
    }
    function->open_frames++;
    add_children(builder, &frame, first_callee);
    function = &tree->functions.entries[frame.function].value;
    function->open_frames--;
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        frame.own[side] = MAX(frame.own[side], 0);
        frame.total[side] += frame.own[side];
        function->own[side] += frame.own[side];
        function->total[side] += function->open_frames ? 0 : frame.total[side];
    }
    return frame;
}

// Pops the members from `first_member` on.
static void add_children(struct builder *builder, struct frame *parent, size_t first_member)
{
    size_t end = builder->members.count;
    if (first_member == end)
        return;
    sort_members(builder->members.items + first_member, end - first_member);
    for (size_t i = first_member; i < end; i++)
        parent->child_count +=
            i == first_member || builder->members.items[i].guid != builder->members.items[i - 1].guid;
    parent->first_child = (uint32_t)builder->tree.frames.count;
    (void)vector_extend(&builder->tree.frames, parent->child_count);
    for (size_t begin = first_member, place = parent->first_child; begin < end; place++) {
        size_t next = begin + 1;
        while (next < end && builder->members.items[next].guid == builder->members.items[begin].guid)
            next++;
        struct frame child = frame_of_group(builder, begin, next);
        builder->tree.frames.items[place] = child;
        for (size_t side = 0; side < SIDE_COUNT; side++)
            parent->total[side] += child.total[side];
        begin = next;
    }
    sort_frames(builder->tree.frames.items + parent->first_child, parent->child_count);
    builder->members.count = first_member;
}

// Nesting may add every inlined instance of a function to its top-level record too. Each instance is then a direct
// inlinee of exactly one top-level record, and taking those away leaves what ran without being inlined.
static void push_functions(struct builder *builder, const struct profile *profile, uint8_t side)
{
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct record *function = profile->functions.entries[i].value;
        vector_push(&builder->members, (struct member){function->name->guid, function, side, 1, false});
        for (size_t j = 0; j < function->inlinees.count; j++) {
            const struct record *inlinee = function->inlinees.items[j].record;
            if (!(inlinee->attributes & ATTRIBUTE_ALSO_IN_BASE))
                continue;
            vector_push(&builder->members, (struct member){inlinee->name->guid, inlinee, side, -1, false});
            builder->tree.has_copies |= side == SIDE_PROFILE;
        }
    }
}

struct frame_tree frame_tree_build(const struct profile *const profiles[SIDE_COUNT])
{
    struct builder builder = {0};
    struct frame root = {0};
    vector_push(&builder.tree.frames, root);
    for (uint8_t side = 0; side < SIDE_COUNT && profiles[side]; side++)
        push_functions(&builder, profiles[side], side);
    add_children(&builder, &root, 0);
    builder.tree.frames.items[0] = root;
    vector_free(&builder.members);
    return builder.tree;
}

void frame_tree_free(struct frame_tree *tree)
{
    vector_free(&tree->frames);
    map_free(&tree->functions);
}
