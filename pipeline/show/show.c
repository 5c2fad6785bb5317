// `profmill show`: prints a profile, and figures about it.
#include "pipeline/commands.h"
#include "pipeline/show/figures.h"
#include "pipeline/show/json_records.h"
#include "pipeline/show/plain_records.h"
#include "pipeline/steps/memprof.h"
#include "pipeline/steps/viewing.h"
#include "stages/encode/shards.h"

enum show_format { SHOW_TEXT, SHOW_JSON, SHOW_YAML };

struct show_request {
    text_list paths;
    const char *output_path;
    int format;
    bool all_functions;
    const char *function;
    bool lists_symbols, summarizes, lists_hot_functions;
    uint64_t top_count;
    bool only_sections, only_blocks;
    struct memprof_options memprof;
    bool wants_heap_profile;
};

static void declare(struct option_set *set, void *settings)
{
    struct show_request *request = settings;
    request->output_path = "-";
    option_arguments(set, &request->paths);
    option_text(set, "output|o", "FILE", &request->output_path, "where to write (default: standard output)");
    option_choice(set, "show-format", "text|json|yaml", &request->format, "YAML is for MemProf (default: text)");
    option_constant(set, "json", &request->format, SHOW_JSON, "~short for --show-format=json");
    option_ignored(set, "sample", false);
    set->group = "Sample profiles";
    option_flag(set, "all-functions", &request->all_functions, "~print every function (the default)");
    option_text(set, "function", "NAME", &request->function, "print only this function, or this context");
    option_flag(set, "hot-func-list", &request->lists_hot_functions, "add a table of the hot functions");
    option_number(set, "topn", "N", &request->top_count, "add the first N rows of that table");
    option_flag(set, "detailed-summary", &request->summarizes, "add the distribution of the counts");
    option_flag(set, "show-prof-sym-list", &request->lists_symbols, "add the symbol list");
    option_flag(set, "show-sec-info-only", &request->only_sections, "print only the sections of an ExtBinary file");
    option_flag(set, "show-composite-info-only", &request->only_blocks, "print only the typed blocks of each function");
    declare_memprof_show_options(set, &request->memprof);
    option_flag(set, "memory", &request->wants_heap_profile, "fail if it is another kind of profile");
}

static bool is_spelled(struct buffer *spelling, const char *text)
{
    size_t length = strlen(text);
    size_t brackets = length >= 2 && text[0] == '[' && text[length - 1] == ']';
    return spelling->count == length - 2 * brackets && memcmp(spelling->items, text + brackets, spelling->count) == 0;
}

// Prints the function's record, or all of its contexts, or the one context that `wanted` spells.
static void put_function(struct buffer *text, const struct listing *listing, const char *wanted,
                         struct warnings *warnings)
{
    struct text_writer writer = text_writer_create(listing);
    struct buffer spelling = {0};
    uint64_t guid = name_guid(wanted, strlen(wanted));
    for (size_t i = 0; i < listing->hottest.count; i++) {
        const struct listed_node *node = listing_hottest(listing, i);
        spelling.count = 0;
        if (strstr(wanted, node->name->text))
            text_put_context(&writer, node, &spelling);
        if (node->name->guid == guid || (spelling.count && is_spelled(&spelling, wanted)))
            show_plain_record(&writer, i, text);
    }
    // Scripts that were written for llvm-profdata expect an empty record.
    if (!text->count) {
        warnings_add(warnings, "the profile has no top-level function or context named '%s'", wanted);
        buffer_put_text(text, "Function: ");
        show_body(&writer, &(struct record){0}, 0, text);
    }
    buffer_free(&spelling);
    text_writer_free(&writer);
}

static bool print_profile(struct run *run, const struct show_request *request, struct viewed_profile *viewed)
{
    struct sink sink = {.file = output_file_open(request->output_path, &run->error)};
    if (!sink.file)
        return false;
    struct listing listing = listing_create(&viewed->profile, run->threads);
    struct buffer text = {0};
    if (request->function) {
        put_function(&text, &listing, request->function, &run->warnings);
    } else if (request->format == SHOW_JSON) {
        sink_put(&sink, (struct bytes){(const uint8_t *)"[", 1});
        shards_write_text(&listing, show_json_record, run->threads, &sink);
        buffer_put_text(&text, listing.hottest.count ? "\n]\n" : "]\n");
    } else {
        shards_write_text(&listing, show_plain_record, run->threads, &sink);
    }
    if (request->lists_symbols)
        show_symbols(&text, &viewed->profile, run->threads);
    if (request->summarizes)
        show_summary(&text, viewed_profile_summary(viewed));
    if (request->lists_hot_functions || request->top_count)
        show_hot_functions(&text, &listing, summary_count_at(viewed_profile_summary(viewed), HOT_CUTOFF),
                           request->top_count);
    sink_put(&sink, buffer_bytes(&text));
    buffer_free(&text);
    listing_free(&listing);
    return output_file_close(sink.file, &run->error);
}

static bool describe_sections(struct run *run, const struct profile_file *file, struct buffer *text)
{
    struct section_table table = {0};
    bool is_read = section_table_read(file->bytes, &table, &run->error) || fail_in(&run->error, "%s", file->name);
    if (is_read)
        section_table_describe(&table, text);
    section_table_free(&table);
    return is_read;
}

// Prints how the file is laid out: its sections, or its typed blocks.
static bool print_layout(struct run *run, const struct show_request *request, const struct profile_file *file)
{
    struct buffer text = {0};
    struct viewed_profile viewed = {.reading.block_list = request->only_blocks ? &text : NULL};
    enum profile_format format = FORMAT_TEXT;
    bool has_sections = profile_format_detect(file->bytes, &format) && format == FORMAT_EXTBINARY;
    bool succeeded = request->only_sections && has_sections ? describe_sections(run, file, &text)
                                                            : viewed_profile_parse(run, file, &viewed);
    if (succeeded && !text.count)
        warnings_add(&run->warnings, "%s has no %s to show", file->name,
                     request->only_blocks ? "typed blocks" : "sections, which only ExtBinary files have,");
    succeeded =
        succeeded && output_file_write(request->output_path, (struct bytes[]){buffer_bytes(&text)}, 1, &run->error);
    profile_free(&viewed.profile);
    buffer_free(&text);
    return succeeded;
}

static enum exit_status show_samples(struct run *run, const struct show_request *request, struct profile_file *file)
{
    if (request->format == SHOW_YAML)
        return usage_error(run, "a sample profile can be shown as text or JSON, not as YAML");
    if (request->only_sections || request->only_blocks)
        return status_of(print_layout(run, request, file));
    struct viewed_profile viewed = {0};
    bool succeeded = viewed_profile_parse(run, file, &viewed);
    profile_file_free(file);
    run_end_stage(run, "read");
    succeeded = succeeded && print_profile(run, request, &viewed);
    run_end_stage(run, "print");
    profile_free(&viewed.profile);
    return status_of(succeeded);
}

static enum exit_status show_file(struct run *run, struct show_request *request, struct profile_file *file)
{
    if (!request->wants_heap_profile && !memprof_applies(&request->memprof, file))
        return show_samples(run, request, file);
    if (request->format == SHOW_JSON || request->function)
        return usage_error(run, "a MemProf heap profile is shown whole, as YAML");
    return status_of(memprof_show(run, &request->memprof, file, request->output_path));
}

static enum exit_status execute(struct run *run, void *settings)
{
    struct show_request *request = settings;
    if (request->paths.count != 1)
        return usage_error(run, "give one profile");
    if (request->only_sections && request->only_blocks)
        return usage_error(run, "--show-sec-info-only and --show-composite-info-only exclude each other");
    if (request->function && *request->function && request->all_functions)
        warnings_add(&run->warnings, "--function is ignored with --all-functions");
    if (request->all_functions || (request->function && !*request->function))
        request->function = NULL;
    if (request->function && request->format == SHOW_JSON)
        return usage_error(run, "JSON is for all functions, and does not go with --function");

    struct profile_file file = {0};
    enum exit_status status = STATUS_FAILED;
    if (check_view_output(request->output_path, &request->paths, &run->error) &&
        profile_file_load(request->paths.items[0], &file, &run->error))
        status = show_file(run, request, &file);
    profile_file_free(&file);
    return status;
}

const struct command show_command = {
    .name = "show",
    .summary = "Print a profile, and figures about it",
    .usage = "  profmill show --function=main --topn=20 server.prof\n\n"
             "Usage: profmill show [OPTION...] PROFILE",
    .request_size = sizeof(struct show_request),
    .declare = declare,
    .execute = execute,
};
