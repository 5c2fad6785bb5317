// The section table of a file that the encoder made.
#include "tests/unit/unit.h"

#include "formats/sample/sections.h"
#include "stages/encode/encode.h"

static void test_header_and_sections_make_up_the_file(void **state)
{
    (void)state;
    struct profile profile = {.names = name_pool_create()};
    struct record *record = profile_function(&profile, name_intern(profile.names, "foo", 3));
    record->total = *record_line(&profile.arena, record, (struct location){0}) = 10;
    vector_push(&profile.symbols, name_intern(profile.names, "cold", 4));
    for (int split = 0; split <= 1; split++) {
        struct buffer file = {0};
        encode_profile(&profile, &(struct encoding){.split = split}, 1, &(struct sink){.memory = &file});
        struct section_table table = {0};
        struct error error;
        assert_true(section_table_read(buffer_bytes(&file), &table, &error));
        assert_int_equal(table.header_size, split ? 274 : 242);
        assert_int_equal(section_table_size_of(&table, SECTION_RECORDS), 9);
        assert_int_equal(section_table_size_of(&table, SECTION_SYMBOLS), sizeof "cold");
        assert_int_equal(table.header_size + section_table_size_of(&table, ANY_SECTION), file.count);
        assert_int_equal(table.file_size, file.count);
        section_table_free(&table);
        buffer_free(&file);
    }
    name_pool_destroy(profile.names);
    profile_free(&profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_header_and_sections_make_up_the_file)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
