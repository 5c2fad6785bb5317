#include "formats/sample/reader.h"

#include "formats/sample/binary_reader.h"
#include "formats/sample/gcov.h"
#include "formats/sample/text_reader.h"

bool profile_format_detect(struct bytes start, enum profile_format *format)
{
    struct cursor as_number = cursor_over(start);
    struct cursor as_word = cursor_over(start);
    uint64_t magic = cursor_uleb(&as_number);
    if (magic == EXTBINARY_MAGIC)
        *format = FORMAT_EXTBINARY;
    else if (magic == RAW_BINARY_MAGIC)
        *format = FORMAT_RAW_BINARY;
    else if (cursor_u32(&as_word) == GCOV_MAGIC)
        *format = FORMAT_GCOV;
    else if (text_is_profile(start))
        *format = FORMAT_TEXT;
    else
        return false;
    return true;
}

// Why a file that has no known start is no profile. Null if it may be a text whose first line is damaged.
static const char *explain_stranger(struct bytes file)
{
    static const struct {
        const char *start, *explanation;
    } strangers[] = {
        {"PERFILE2", "this is a perf trace, not a profile; 'profmill generate' makes a profile of it"},
        {"\177ELF", "this is a binary, not a profile"},
        {"\x81rforpl\xff", "instrumentation profiles are not supported"},
        {"\xfflprofi\x81", "this is an instrumentation or MemProf profile, not a sample profile"},
        {"\x82\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53", "the compact binary format, which LLVM 17 dropped, is not supported"},
        {"\xff\xfe", "the text is in UTF-16; save it as UTF-8"},
        {"\xfe\xff", "the text is in UTF-16; save it as UTF-8"},
    };
    if (!file.size)
        return "the file is empty";
    for (size_t i = 0; i < COUNT_OF(strangers); i++)
        if (file.size >= strlen(strangers[i].start) &&
            memcmp(file.data, strangers[i].start, strlen(strangers[i].start)) == 0)
            return strangers[i].explanation;
    static const char instrumentation_mark[] = "\n# Func Hash:";
    size_t examined = MIN(file.size, PROFILE_DETECTION_SIZE);
    if (memmem(file.data, examined, instrumentation_mark, strlen(instrumentation_mark)))
        return "instrumentation profiles are not supported";
    return memchr(file.data, 0, examined) ? "offset 0: this is not a sample profile" : NULL;
}

static bool parse_format(struct bytes file, struct profile *profile, struct profile_reading *reading,
                         struct record_sum *sum, struct error *error)
{
    switch (reading->format) {
    case FORMAT_EXTBINARY:
        return extbinary_read(file, profile, reading, sum, error);
    case FORMAT_RAW_BINARY:
        return raw_binary_read(file, profile, reading, sum, error);
    case FORMAT_GCOV:
        return gcov_read(file, profile, sum, error);
    default:
        return text_read(file, profile, reading->threads, sum, error);
    }
}

bool profile_parse(struct bytes file, struct profile *profile, struct profile_reading *reading, struct error *error)
{
    if (!profile_format_detect(file, &reading->format)) {
        const char *explanation = explain_stranger(file);
        if (explanation)
            return fail(error, "%s", explanation);
        reading->format = FORMAT_TEXT;
    }
    struct record_sum sum = {.arena = &profile->arena, .weight = 1, .absorb = true};
    if (!parse_format(file, profile, reading, &sum, error))
        return false;
    if (sum.unaddable)
        return record_sum_fail_unaddable(&sum, error);
    if (sum.saturated)
        warnings_add(reading->warnings, RECORD_SUM_SATURATED);
    return true;
}
