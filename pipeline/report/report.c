// `profmill report`: draws a profile as one HTML page.
#include "pipeline/cli/json.h"
#include "pipeline/commands.h"
#include "pipeline/report/drawing.h"
#include "pipeline/report/page.h"
#include "pipeline/steps/viewing.h"
#include "stages/refine/overlap.h"

enum { MOST_LINES = 20000 };

struct report_request {
    text_list paths;
    const char *output_path, *baseline_path;
};

struct subject {
    struct viewed_profile viewed;
    struct section_table sections; // Empty unless the file is ExtBinary.
    char *name;
    size_t size;
};

static void declare(struct option_set *set, void *settings)
{
    struct report_request *request = settings;
    option_arguments(set, &request->paths);
    option_text(set, "output|o", "FILE", &request->output_path, "the page to write");
    option_text(set, "baseline", "PROFILE", &request->baseline_path, "an older profile: colour what grew and shrank");
}

// ExtBinary keeps the mark of a copied inlinee only in pre-inlined profiles. The summary, which leaves copies out,
// still shows when all inlinees are such.
static void restore_copy_marks(struct viewed_profile *viewed)
{
    const struct profile *profile = &viewed->profile;
    if (!viewed->reading.has_summary || profile->traits.is_preinlined || profile->traits.has_contexts)
        return;
    uint64_t top_level = 0;
    bool inlinees_count = false;
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct record *function = profile->functions.entries[i].value;
        for (size_t j = 0; j < function->lines.count; j++)
            add_count(&top_level, function->lines.items[j].count);
        for (size_t j = 0; !inlinees_count && j < function->inlinees.count; j++)
            inlinees_count = line_statistics_of(function->inlinees.items[j].record, 0).sum > 0;
    }
    if (!inlinees_count || top_level != viewed->reading.summary.total || top_level == UINT64_MAX)
        return;
    for (size_t i = 0; i < profile->functions.count; i++) {
        const callee_list *inlinees = &profile->functions.entries[i].value->inlinees;
        for (size_t j = 0; j < inlinees->count; j++)
            inlinees->items[j].record->attributes |= ATTRIBUTE_ALSO_IN_BASE;
    }
}

static bool subject_read(struct run *run, const char *path, struct subject *subject)
{
    struct profile_file file = {0};
    bool is_read = profile_file_load(path, &file, &run->error) && viewed_profile_parse(run, &file, &subject->viewed) &&
                   (subject->viewed.reading.format != FORMAT_EXTBINARY ||
                    section_table_read(file.bytes, &subject->sections, &run->error));
    if (is_read) {
        restore_copy_marks(&subject->viewed);
        subject->name = text_copy(file.name);
        subject->size = file.bytes.size;
    }
    profile_file_free(&file);
    return is_read;
}

static void subject_free(struct subject *subject)
{
    profile_free(&subject->viewed.profile);
    section_table_free(&subject->sections);
    free(subject->name);
}

static json_t *sections_json(const struct section_table *table)
{
    json_t *sections = json_array();
    for (size_t i = 0; i < table->sections.count; i++) {
        struct section section = table->sections.items[i];
        json_array_append_new(sections, json_pack("{ss? so sb}", "name", section_name(section.type), "size",
                                                  json_count(section.size), "compressed",
                                                  (section.flags & FLAG_COMPRESSED) != 0));
    }
    return sections;
}

static json_t *cutoffs_json(const struct summary *summary)
{
    json_t *cutoffs = json_array();
    for (size_t i = 0; i < SUMMARY_CUTOFF_COUNT; i++) {
        struct summary_entry entry = summary->entries[i];
        if (entry.count_number)
            json_array_append_new(cutoffs,
                                  json_pack("{sf so so}", "share", (double)entry.cutoff / SUMMARY_SCALE, "lines",
                                            json_count(entry.count_number), "least", json_count(entry.min_count)));
    }
    return cutoffs;
}

static json_t *subject_json(struct subject *subject, bool has_inlinees)
{
    static const char *const format_names[] = {[FORMAT_EXTBINARY] = "ExtBinary",
                                               [FORMAT_TEXT] = "text",
                                               [FORMAT_RAW_BINARY] = "raw binary",
                                               [FORMAT_GCOV] = "GCC"};
    const struct profile_traits *traits = &subject->viewed.profile.traits;
    const char *layout = has_inlinees ? "inlinees" : "flat";
    return json_pack("{so ss ss sb sb sb so so so}", "path", json_text(subject->name), "format",
                     format_names[subject->viewed.reading.format], "layout", traits->has_contexts ? "contexts" : layout,
                     "probes", traits->has_probes, "preinlined", traits->is_preinlined, "hashed",
                     traits->has_hashed_names, "size", json_count(subject->size), "sections",
                     sections_json(&subject->sections), "cutoffs",
                     cutoffs_json(viewed_profile_summary(&subject->viewed)));
}

static bool write_page(struct run *run, struct subject *subjects, size_t sides, const struct frame_tree *tree,
                       const struct hot_lines *lines, const char *path)
{
    struct buffer json = {0};
    buffer_format(&json, "{\"copies\":%s,\"files\":", tree->has_copies ? "true" : "false");
    json_t *files = json_array();
    for (size_t side = 0; side < sides; side++)
        json_array_append_new(files, subject_json(&subjects[side], tree->has_inlinees[side]));
    json_append_to(&json, files, JSON_COMPACT);
    json_decref(files);
    buffer_put_u8(&json, ',');
    drawing_put(&json, tree, lines, sides, run->threads);
    buffer_put_u8(&json, '}');
    bool is_written = profile_page_write(path, buffer_bytes(&json), &run->error);
    buffer_free(&json);
    run_end_stage(run, "write");
    return is_written;
}

static bool draw(struct run *run, struct subject *subjects, size_t sides, const char *path)
{
    const struct profile *profiles[SIDE_COUNT] = {0};
    for (size_t side = 0; side < sides; side++)
        profiles[side] = &subjects[side].viewed.profile;
    struct frame_tree tree;
    struct hot_lines lines;
#pragma omp parallel sections num_threads(run->threads)
    {
#pragma omp section
        tree = frame_tree_build(profiles);
#pragma omp section
        lines = hot_lines_find(profiles, MOST_LINES);
    }
    run_end_stage(run, "add up");
    bool succeeded = true;
    for (size_t side = 0; succeeded && side < sides; side++)
        succeeded = tree.frames.items[0].total[side] > 0 ||
                    fail(&run->error, "%s: the profile has no samples", subjects[side].name);
    succeeded = succeeded && write_page(run, subjects, sides, &tree, &lines, path);
    frame_tree_free(&tree);
    vector_free(&lines.lines);
    return succeeded;
}

static enum exit_status execute(struct run *run, void *settings)
{
    struct report_request *request = settings;
    if (request->paths.count != 1)
        return usage_error(run, "give one profile, and any older one with --baseline");
    if (!request->output_path)
        return usage_error(run, "name the page with -o");
    if (request->baseline_path)
        vector_push(&request->paths, request->baseline_path);
    size_t sides = request->paths.count;
    struct subject subjects[SIDE_COUNT] = {0};
    bool succeeded = check_view_output(request->output_path, &request->paths, &run->error);
    for (size_t side = 0; succeeded && side < sides; side++)
        succeeded = subject_read(run, request->paths.items[side], &subjects[side]);
    run_end_stage(run, "read");
    succeeded = succeeded && draw(run, subjects, sides, request->output_path);
    for (size_t side = 0; side < sides; side++)
        subject_free(&subjects[side]);
    return status_of(succeeded);
}

const struct command report_command = {
    .name = "report",
    .summary = "Draw a profile as an HTML page with a flame graph",
    .usage = "  profmill report server.prof -o server.html --baseline yesterday.prof\n\n"
             "Usage: profmill report [OPTION...] -o PAGE PROFILE",
    .request_size = sizeof(struct report_request),
    .declare = declare,
    .execute = execute,
};
