// Reading a YAML profile through its digest gives what libyaml alone gives, or fails; and in the usual styles it works.
#include "tests/unit/unit.h"

#include "formats/memprof/yaml.h"
#include "formats/memprof/yaml/digest.h"
#include "stages/heap/printing.h"

enum { EDITED_TEXTS = 4000, MOST_EDITS = 3 };

struct style {
    const char *start, *item, *separator, *end;
};

#define BLOCK_START "HeapProfileRecords:\n- GUID: 1\n  AllocSites:\n  - Callstack:\n    - "
#define BLOCK_END "\n    MemInfoBlock:\n      AllocCount: 1\n      TotalSize: 20\n- GUID: 2\n  CallSites:\n"
#define FLOW_FRAME "{ Function: 0x#, LineOffset: #, Column: 2, IsInlineFrame: true }"

// An item's number takes the place of each `#` in it.
static const struct style styles[] = {
    {BLOCK_START, FLOW_FRAME, "\n    - ", BLOCK_END},
    {"\xef\xbb\xbf# é\r\n" BLOCK_START, FLOW_FRAME, " # é\r\n  # - " FLOW_FRAME "\r\n    - ", BLOCK_END},
    {BLOCK_START, "Column: #\n      Function: 'f#.llvm.1'\n      LineOffset: 1\n      IsInlineFrame: no", "\n    - ",
     BLOCK_END},
    {"HeapProfileRecords:\n- GUID: 1\n  CallSites:\n  - &stack\n    - ", FLOW_FRAME, "\n    - ", "\n  - *stack\n"},
    {"HeapProfileRecords:\n- GUID: 1\n  CallSites:\n  - Frames: []\n    CalleeGuids: [ ", "0x#", ", ", " ]\n"},
    {"DataAccessProfiles:\n  KnownColdSymbols:\n  - ", "'a-#'", "\n  - ", "\n  KnownColdStrHashes:\n  - 1\n"},
    {"{\"HeapProfileRecords\": [{\"GUID\": 1, \"AllocSites\": [{\"Callstack\": [",
     "{\"Function\":#,\"LineOffset\":#,\n\"Column\":2,\"IsInlineFrame\":false}", ", ",
     "], \"MemInfoBlock\":\n  {\n   \"TotalSize\": 3\n  }\n}]}]}"},
};

static struct buffer text_in(const struct style *style, uint64_t item_count)
{
    struct buffer text = {0};
    buffer_put_text(&text, style->start);
    for (uint64_t i = 0; i < item_count; i++) {
        buffer_put_text(&text, i ? style->separator : "");
        for (const char *at = style->item; *at; at++) {
            if (*at == '#')
                buffer_put_decimal(&text, i * 7);
            else
                buffer_put_u8(&text, (uint8_t)*at);
        }
    }
    buffer_put_text(&text, style->end);
    return text;
}

// What `show` prints of it, or nothing if it is not read.
static struct buffer shown(struct bytes text, bool by_digest, struct name_pool *names)
{
    struct yaml_part part = {.text = text, .is_first = true};
    struct error error;
    struct buffer printed = {0};
    if (by_digest ? heap_yaml_read_part(&part, names) : heap_yaml_read(&part, names, &error))
        heap_profile_print(&part.profile, part.profile.schema, 1, &(struct sink){.memory = &printed});
    heap_profile_free(&part.profile);
    return printed;
}

static bool is_read_by_digest(struct bytes text, struct name_pool *names)
{
    struct buffer quick = shown(text, true, names);
    struct buffer plain = shown(text, false, names);
    bool is_read = quick.count;
    bool is_right = !is_read || bytes_equal(buffer_bytes(&quick), buffer_bytes(&plain));
    if (!is_right)
        print_error("the digest changes this text:\n%.*s\n", (int)text.size, text.data);
    assert_true(is_right);
    buffer_free(&quick);
    buffer_free(&plain);
    return is_read;
}

static void test_libyaml_sees_no_item_of_a_usual_style(void **state)
{
    (void)state;
    struct name_pool *names = name_pool_create();
    for (size_t i = 0; i < COUNT_OF(styles); i++) {
        struct buffer text = text_in(&styles[i], 50);
        struct digest digest = digest_create("", buffer_bytes(&text));
        assert_null(strstr(buffer_text(&digest.text), "14"));
        assert_null(strstr(buffer_text(&digest.text), "TotalSize"));
        assert_true(is_read_by_digest(buffer_bytes(&text), names));
        digest_free(&digest);
        buffer_free(&text);
    }
    name_pool_destroy(names);
}

// Puts a piece of syntax in the place of up to two bytes, often at the start or end of a line.
static void edit(struct buffer *text, uint64_t *seed)
{
    static const char *const insertions[] = {"",   " ",  "  ", "\n", "\r",  "\t",  "- ",  ",",  ":",
                                             "#",  " #", "{",  "}",  "[",   "]",   "'",   "\"", "|",
                                             "? ", "x",  "é",  "0",  "&m ", "*m ", "!t ", "..."};
    size_t at = random_below(seed, text->count);
    if (random_below(seed, 2))
        while (at < text->count && text->items[at] != '\n')
            at++;
    at += random_below(seed, 2);
    at = MIN(at, text->count);
    size_t end = at + random_below(seed, 3);
    end = MIN(end, text->count);
    struct buffer edited = {0};
    buffer_put(&edited, text->items, at);
    buffer_put_text(&edited, insertions[random_below(seed, COUNT_OF(insertions))]);
    buffer_put(&edited, text->items + end, text->count - end);
    buffer_free(text);
    *text = edited;
}

static void test_a_digest_never_changes_an_edited_text(void **state)
{
    (void)state;
    struct name_pool *names = name_pool_create();
    size_t read_count = 0;
    for (uint64_t i = 0, seed = 0; i < EDITED_TEXTS; i++) {
        struct buffer text = text_in(&styles[i % COUNT_OF(styles)], 4);
        for (uint64_t left = 1 + random_below(&seed, MOST_EDITS); left; left--)
            edit(&text, &seed);
        read_count += is_read_by_digest(buffer_bytes(&text), names);
        buffer_free(&text);
    }
    assert_true(read_count > EDITED_TEXTS / 20);
    name_pool_destroy(names);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_libyaml_sees_no_item_of_a_usual_style),
        cmocka_unit_test(test_a_digest_never_changes_an_edited_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
