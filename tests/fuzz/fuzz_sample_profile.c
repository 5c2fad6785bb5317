// Sample profiles of every format. What is accepted must add up, and be written in forms that read back.
#include "formats/sample/gcov.h"
#include "formats/sample/reader.h"
#include "stages/encode/encode.h"
#include "stages/refine/merging.h"

static bool parse(struct bytes file, struct profile *profile, enum profile_format *format)
{
    struct warnings warnings = {0};
    struct buffer block_list = {0};
    struct profile_reading reading = {.threads = 1, .warnings = &warnings, .block_list = &block_list};
    struct error error;
    bool was_parsed = profile_parse(file, profile, &reading, &error);
    *format = reading.format;
    warnings_free(&warnings);
    buffer_free(&block_list);
    return was_parsed;
}

static void check_round_trip(const struct profile *profile, struct encoding encoding)
{
    struct error error;
    if (!encoding_check(&encoding, profile, &error))
        return;
    struct buffer file = {0};
    encode_profile(profile, &encoding, 1, &(struct sink){.memory = &file});
    struct profile again = {.names = profile->names};
    enum profile_format format = FORMAT_TEXT;
    if (!parse(buffer_bytes(&file), &again, &format) || format != encoding.format ||
        summary_compute(&again, false, 1).function_number != summary_compute(profile, false, 1).function_number)
        abort();
    profile_free(&again);
    buffer_free(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct name_pool *names = name_pool_create();
    struct addend addend = {.profile.names = names, .weight = 3};
    struct profile total = {.names = names};
    enum profile_format format = FORMAT_TEXT;
    if (parse((struct bytes){data, size}, &addend.profile, &format)) {
        profiles_add(&total, (struct addend *[]){&addend, &addend}, 2, 1);
        const struct encoding encodings[] = {
            {.format = FORMAT_EXTBINARY, .syntax = {(enum record_layout)(size % 3), true}, .split = size % 5 == 0},
            {.format = FORMAT_RAW_BINARY},
            {.format = FORMAT_GCOV, .gcov_version = GCOV_VERSION_DEFAULT},
        };
        for (size_t i = 0; i < COUNT_OF(encodings); i++)
            check_round_trip(&total, encodings[i]);
        encode_profile(&total, &(struct encoding){.format = FORMAT_TEXT}, 1, &(struct sink){0});
    }
    profile_free(&total);
    profile_free(&addend.profile);
    name_pool_destroy(names);
    return 0;
}
