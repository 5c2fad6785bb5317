// Heap profiles as YAML. If a text can be read in parts, reading it whole must give the same.
#include "formats/memprof/yaml.h"
#include "tests/fuzz/heap_checks.h"

enum { MOST_PARTS = 3 };

static void check_parts(const struct yaml_part *whole, bool is_right, struct name_pool *names)
{
    struct yaml_part parts[MOST_PARTS];
    size_t count = heap_yaml_cut(whole->text, parts, 1 + (whole->text.size % MOST_PARTS));
    bool were_read = true;
    for (size_t i = 0; i < count; i++)
        were_read &= heap_yaml_read_part(&parts[i], names);
    if (were_read && heap_yaml_parts_fit(parts, count)) {
        if (!is_right)
            abort();
        for (size_t i = 1; i < count; i++)
            heap_profile_append(&parts[0].profile, &parts[i].profile);
        require_same_text(&parts[0].profile, &whole->profile);
    }
    for (size_t i = 0; i < count; i++)
        heap_profile_free(&parts[i].profile);
}

static void check_printing(const struct heap_profile *profile, struct name_pool *names)
{
    struct buffer text = printed(profile);
    struct yaml_part again = {.text = buffer_bytes(&text)};
    struct error error;
    if (!heap_yaml_read(&again, names, &error))
        abort();
    require_same_text(profile, &again.profile);
    heap_profile_free(&again.profile);
    buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct name_pool *names = name_pool_create();
    struct yaml_part whole = {.text = {data, size}};
    struct error error;
    bool is_right = heap_yaml_read(&whole, names, &error);
    if (heap_form_of(whole.text) == HEAP_FORM_YAML)
        check_parts(&whole, is_right, names);
    if (is_right) {
        check_printing(&whole.profile, names);
        check_heap_profile(&whole.profile, names, size);
    }
    heap_profile_free(&whole.profile);
    name_pool_destroy(names);
    return 0;
}
