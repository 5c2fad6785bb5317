#include "stages/combine/order.h"

#include "base/sort.h"

struct keyed_item {
    struct address_pair key;
    uint32_t item;
};

static inline bool item_before(const struct keyed_item *left, const struct keyed_item *right)
{
    return pair_before(left->key, right->key);
}

DEFINE_SORT(sort_items, struct keyed_item, item_before)

struct ordered_items order_pairs(const struct trie *trie, enum pair_kind kind)
{
    struct ordered_items ordered = {.places = allocate(uint32_t, trie->edges.count), .item_count = trie->edges.count};
    struct keyed_item *items = allocate(struct keyed_item, trie->edges.count);
    size_t count = 0;
    for (uint32_t edge = 0; edge < trie->edges.count; edge++) {
        ordered.places[edge] = UNLISTED;
        if (is_pair(trie->edges.items[edge].pairs[kind]))
            items[count++] = (struct keyed_item){trie->edges.items[edge].pairs[kind], edge};
    }
    sort_items(items, count);
    ordered.list.keys = allocate(struct address_pair, count);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || !pairs_equal(items[i].key, items[i - 1].key))
            ordered.list.keys[ordered.list.count++] = items[i].key;
        ordered.places[items[i].item] = (uint32_t)ordered.list.count - 1;
    }
    free(items);
    return ordered;
}

struct child {
    uint64_t call_address;
    uint32_t node, size;
};

static inline bool child_before(const struct child *left, const struct child *right)
{
    return left->call_address < right->call_address;
}

DEFINE_SORT(sort_children, struct child, child_before)

// The children of node N are `children[ends[N - 1]]` up to `children[ends[N]]`.
struct child_lists {
    struct child *children;
    uint32_t *ends;
};

// Also turns `sizes` into the number of listed nodes in each subtree.
static struct child_lists list_children(const struct trie *trie, uint32_t *sizes)
{
    const struct trie_node *nodes = trie->nodes.items;
    uint32_t *ends = allocate_zeroed(uint32_t, trie->nodes.count);
    for (size_t root = 0; root < ROOT_COUNT; root++)
        sizes[root] = 1;
    for (size_t node = trie->nodes.count; node-- > ROOT_COUNT;) {
        if (!sizes[node])
            continue;
        uint32_t parent = nodes[node].parent;
        sizes[parent] = MAX(sizes[parent], 1) + sizes[node];
        ends[parent]++;
    }
    uint32_t total = 0;
    for (size_t node = 0; node < trie->nodes.count; node++) {
        uint32_t count = ends[node];
        ends[node] = total;
        total += count;
    }
    struct child *children = allocate(struct child, total);
    for (uint32_t node = ROOT_COUNT; node < trie->nodes.count; node++)
        if (sizes[node])
            children[ends[nodes[node].parent]++] = (struct child){nodes[node].call_address, node, sizes[node]};
    return (struct child_lists){children, ends};
}

struct ordered_items order_stacks(const struct trie *trie, uint32_t *sizes)
{
    struct child_lists lists = list_children(trie, sizes);
    struct ordered_items ordered = {.places = allocate(uint32_t, trie->nodes.count), .item_count = trie->nodes.count};
    memset(ordered.places, 0xff, trie->nodes.count * sizeof *ordered.places);
    for (size_t root = 0; root < ROOT_COUNT; root++) {
        ordered.places[root] = (uint32_t)ordered.list.count;
        ordered.list.count += sizes[root];
    }
    struct address_pair *keys = ordered.list.keys = allocate(struct address_pair, ordered.list.count);
    uint32_t *depths = sizes;
    for (size_t root = 0; root < ROOT_COUNT; root++) {
        keys[ordered.places[root]] = (struct address_pair){UINT64_MAX, root};
        depths[root] = 0;
    }

    // A parent has its place before its children, whose subtrees follow it one after another.
    for (size_t node = 0, first = 0; node < trie->nodes.count; first = lists.ends[node++]) {
        if (lists.ends[node] - first > 1)
            sort_children(lists.children + first, lists.ends[node] - first);
        uint32_t place = ordered.places[node] + 1;
        for (size_t i = first; i < lists.ends[node]; i++) {
            struct child child = lists.children[i];
            depths[child.node] = depths[node] + 1;
            ordered.places[child.node] = place;
            keys[place] = (struct address_pair){~(uint64_t)depths[child.node], child.call_address};
            place += child.size;
        }
    }
    free(lists.children);
    free(lists.ends);
    return ordered;
}

struct key_list merge_key_lists(struct key_list left, struct key_list right)
{
    struct key_list merged = {.keys = allocate(struct address_pair, left.count + right.count)};
    size_t in_left = 0;
    size_t in_right = 0;
    while (in_left < left.count && in_right < right.count) {
        bool takes_left = !pair_before(right.keys[in_right], left.keys[in_left]);
        bool takes_right = !pair_before(left.keys[in_left], right.keys[in_right]);
        merged.keys[merged.count++] = *(takes_left ? &left.keys[in_left] : &right.keys[in_right]);
        in_left += takes_left;
        in_right += takes_right;
    }
    while (in_left < left.count)
        merged.keys[merged.count++] = left.keys[in_left++];
    while (in_right < right.count)
        merged.keys[merged.count++] = right.keys[in_right++];
    return merged;
}

void place_within(struct ordered_items *items, struct key_list merged, const uint32_t *renumbered)
{
    // The first equal key is the right one for a stack too: up to it, all of that depth are its siblings.
    uint32_t *moved = allocate(uint32_t, items->list.count);
    for (uint32_t own = 0, at = 0; own < items->list.count; at++) {
        moved[own] = renumbered ? renumbered[at] : at;
        own += pairs_equal(items->list.keys[own], merged.keys[at]);
    }
    for (size_t i = 0; i < items->item_count; i++)
        if (items->places[i] != UNLISTED)
            items->places[i] = moved[items->places[i]];
    free(moved);
    free(items->list.keys);
    items->list = (struct key_list){0};
}
