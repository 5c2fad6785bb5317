#include "formats/sample/encoding.h"

#include "formats/sample/gcov.h"
#include "formats/sample/sections.h"

static bool any_record_below(const struct record *record, bool (*test)(const struct record *))
{
    if (test(record))
        return true;
    for (size_t i = 0; i < record->inlinees.count; i++)
        if (any_record_below(record->inlinees.items[i].record, test))
            return true;
    return false;
}

// For profiles without contexts.
static bool any_record(const struct profile *profile, bool (*test)(const struct record *))
{
    for (size_t i = 0; i < profile->functions.count; i++)
        if (any_record_below(profile->functions.entries[i].value, test))
            return true;
    return false;
}

static bool has_attributes(const struct record *record)
{
    return record->attributes;
}

static bool has_wide_discriminator(const struct record *record)
{
    uint32_t bits = 0;
    for (size_t i = 0; i < record->lines.count; i++)
        bits |= record->lines.items[i].location.discriminator;
    for (size_t i = 0; i < record->inlinees.count; i++)
        bits |= record->inlinees.items[i].location.discriminator;
    return bits > GCOV_MAX_DISCRIMINATOR;
}

bool encoding_check(const struct encoding *encoding, const struct profile *profile, struct error *error)
{
    const struct profile_traits *traits = &profile->traits;
    if (encoding->format == FORMAT_TEXT)
        return true;
    if (encoding->format == FORMAT_EXTBINARY)
        return !encoding->split || !traits->has_contexts ||
               fail(error, "the split layout cannot hold a context-sensitive profile; nest or flatten it first");
    const char *format = encoding->format == FORMAT_GCOV ? "GCC's format" : "the raw binary format";
    if (traits->has_probes)
        return fail(error, "%s cannot hold a probe-based profile; use extbinary or text", format);
    if (traits->has_contexts)
        return fail(error, "%s cannot hold a context-sensitive profile; nest or flatten it first", format);
    if (traits->has_hashed_names)
        return fail(error, "%s needs function names, and this profile has their MD5 hashes; use extbinary", format);
    if (encoding->format == FORMAT_GCOV && any_record(profile, has_wide_discriminator))
        return fail(error, "%s cannot hold discriminators above %d, such as flow-sensitive ones", format,
                    GCOV_MAX_DISCRIMINATOR);
    return true;
}

void encoding_list_losses(const struct encoding *encoding, const struct profile *profile, struct warnings *warnings)
{
    const struct profile_traits *traits = &profile->traits;
    bool is_extbinary = encoding->format == FORMAT_EXTBINARY;
    bool is_text = encoding->format == FORMAT_TEXT;
    bool keeps_attributes = is_text || (is_extbinary && (metadata_flags(traits) & FLAG_METADATA_ATTRIBUTES));
    const struct {
        bool is_lost;
        const char *what;
    } losses[] = {
        {profile->symbols.count && !is_extbinary, "the symbol list"},
        {traits->is_partial && !is_extbinary, "the mark of a partial profile"},
        {traits->has_flow_sensitive_discriminators && !is_extbinary, "the mark of flow-sensitive discriminators"},
        {traits->has_hashed_names && !(is_extbinary && encoding->hash_names),
         "MD5 names, which become decimal numbers that compilers do not match"},
        {traits->has_vtables && !is_text && !(is_extbinary && encoding->syntax.has_vtables), "the vtable counts"},
        {traits->has_opaque_blocks && (!is_extbinary || encoding->syntax.layout == LAYOUT_PLAIN),
         "the blocks of unknown type"},
        {!keeps_attributes && (traits->has_attributes || traits->is_preinlined) && any_record(profile, has_attributes),
         "the inlining attributes"},
    };
    for (size_t i = 0; i < COUNT_OF(losses); i++)
        if (losses[i].is_lost)
            warnings_add(warnings, "the output format has no room for %s", losses[i].what);
}
