// Debug info may be spread over a separate debug file, dwz's alternate file, a package and .dwo files. Each is looked
// for where its tools put it, and taken only if it is from the same build.
#include <libdeflate.h>
#include <unistd.h>

#include "formats/binary/debug_links.h"
#include "formats/binary/dwarf_entry.h"
#include "formats/binary/dwarf_split.h"
#include "stages/program/identity.h"
#include "stages/program/internal.h"

static const char system_directory[] = "/usr/lib/debug";

struct paths {
    char **items;
    size_t count, capacity;
};

static void paths_free(struct paths *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        free(paths->items[i]);
    vector_free(paths);
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static char *real_path(const char *path)
{
    char *real = realpath(path, NULL);
    return real ? real : text_copy(path);
}

// `root` goes before the folder of `neighbour`, and `relative` after it.
static char *path_beside(const char *root, const char *neighbour, const char *relative)
{
    return text_format("%s%.*s%s", root, (int)(base_name(neighbour) - neighbour), neighbour, relative);
}

// Beside the file as it was named, and beside what that is a link to.
static void add_beside(struct paths *paths, const char *neighbour, const char *relative)
{
    char *real = real_path(neighbour);
    vector_push(paths, path_beside("", neighbour, relative));
    vector_push(paths, path_beside("", real, relative));
    free(real);
}

// The user's, and then the system's.
static const char *debug_directory(const struct program_options *options, size_t index)
{
    return index < options->debug_directory_count ? options->debug_directories[index] : system_directory;
}

static void add_by_build_id(struct paths *paths, const struct program_options *options, struct bytes build_id)
{
    char *text = build_id_text(build_id);
    for (size_t i = 0; build_id.size && i <= options->debug_directory_count; i++)
        vector_push(paths, text_format("%s/.build-id/%.2s/%s.debug", debug_directory(options, i), text, text + 2));
    free(text);
}

static void add_by_debug_link(struct paths *paths, const struct program_options *options, const char *name)
{
    char *hidden = text_format(".debug/%s", name);
    char *real = real_path(options->path);
    add_beside(paths, options->path, name);
    add_beside(paths, options->path, hidden);
    for (size_t i = 0; i <= options->debug_directory_count; i++) {
        vector_push(paths, path_beside(debug_directory(options, i), real, name));
        vector_push(paths, text_format("%s/%s", debug_directory(options, i), name));
    }
    free(real);
    free(hidden);
}

static bool fail_on_ids(const char *path, struct bytes found, const char *user, struct bytes wanted,
                        struct error *error)
{
    char *found_text = build_id_text(found);
    char *wanted_text = build_id_text(wanted);
    error_set(error, "%s: is from another build: its build id is %s, but %s needs %s", path,
              found.size ? found_text : "missing", user, wanted_text);
    free(found_text);
    free(wanted_text);
    return false;
}

static uint64_t code_layout(const struct elf_file *file)
{
    uint64_t hash = file->machine;
    for (size_t i = 0; i < file->sections.count; i++) {
        const struct elf_section *section = &file->sections.items[i];
        if (elf_section_is_code(section))
            hash += mix_bits(mix_bits(section->header.sh_addr) + section->header.sh_size);
    }
    return hash;
}

static bool check_same_build(const struct elf_file *debug, const struct elf_file *binary, struct error *error)
{
    if (binary->build_id.size && debug->build_id.size)
        return bytes_equal(debug->build_id, binary->build_id) ||
               fail_on_ids(debug->path, debug->build_id, binary->path, binary->build_id, error);
    return code_layout(debug) == code_layout(binary) ||
           fail(error, "%s: is from another build: its code sections differ from those of %s", debug->path,
                binary->path);
}

static bool check_found_debug_file(const struct elf_file *debug, const struct elf_file *binary, struct error *error)
{
    struct debug_link link = debug_link_of(binary);
    if (!binary->build_id.size && libdeflate_crc32(0, debug->image.data, debug->image.size) != link.checksum)
        return fail(error, "%s: is from another build: its checksum is not that in the debug link of %s", debug->path,
                    binary->path);
    return check_same_build(debug, binary, error);
}

static bool check_alternate_file(const struct elf_file *alternate, const struct elf_file *user, struct error *error)
{
    struct bytes found = alternate_file_id(alternate);
    struct bytes wanted = alternate_link_of(user).id;
    return bytes_equal(found, wanted) || fail_on_ids(alternate->path, found, user->path, wanted, error);
}

typedef bool check_function(const struct elf_file *candidate, const struct elf_file *user, struct error *error);

// Opens the first that passes the check. With no such file, it fails if one that exists is unfit, and else leaves
// `file` closed. A debug link often has the name of the binary itself, so a file without DWARF does not count.
static bool open_first(struct elf_file *file, const struct paths *paths, check_function *check,
                       const struct elf_file *user, struct error *error)
{
    bool met_unfit = false;
    for (size_t i = 0; i < paths->count; i++) {
        if (access(paths->items[i], F_OK))
            continue;
        bool is_open = elf_file_open(file, paths->items[i], error);
        bool counts = !is_open || elf_file_has_dwarf(file) || elf_file_section(file, ".debug_str");
        if (is_open && counts && check(file, user, error))
            return true;
        met_unfit |= counts;
        elf_file_close(file);
    }
    return !met_unfit;
}

static bool open_debug_file(struct program *program, const struct program_options *options, struct error *error)
{
    const struct elf_file *binary = &program->binary;
    if (options->debug_path)
        return elf_file_open(&program->debug_file, options->debug_path, error) &&
               check_same_build(&program->debug_file, binary, error);
    if (elf_file_has_dwarf(binary))
        return true;
    struct paths paths = {0};
    struct debug_link link = debug_link_of(binary);
    add_by_build_id(&paths, options, binary->build_id);
    if (*link.name)
        add_by_debug_link(&paths, options, link.name);
    bool is_fine = open_first(&program->debug_file, &paths, check_found_debug_file, binary, error);
    paths_free(&paths);
    return is_fine;
}

static bool open_alternate_file(struct program *program, const struct program_options *options, struct error *error)
{
    const struct elf_file *user = program->sources[SOURCE_MAIN].elf;
    struct alternate_link link = alternate_link_of(user);
    if (!*link.path)
        return true;
    struct paths paths = {0};
    if (*link.path == '/')
        vector_push(&paths, text_copy(link.path));
    else
        add_beside(&paths, user->path, link.path);
    add_beside(&paths, user->path, base_name(link.path));
    add_by_build_id(&paths, options, link.id);
    // A distribution's debug package, unpacked somewhere else.
    const char *below_root = strstr(link.path, "/.dwz/");
    for (size_t i = 0; i <= options->debug_directory_count; i++)
        vector_push(&paths,
                    text_format("%s/%s", debug_directory(options, i), below_root ? below_root : base_name(link.path)));
    bool is_fine = open_first(&program->alternate_file, &paths, check_alternate_file, user, error);
    paths_free(&paths);
    if (is_fine && !program->alternate_file.path)
        return fail(error,
                    "%s: dwz moved part of its debug info to %s, which is missing; name its folder with --debug-dir",
                    user->path, link.path);
    program->sources[SOURCE_ALTERNATE].elf = &program->alternate_file;
    return is_fine;
}

static bool open_package(struct program *program, const struct program_options *options, struct error *error)
{
    if (options->dwp_path)
        return elf_file_open(&program->package_file, options->dwp_path, error);
    char *real = real_path(options->path);
    const char *owners[] = {program->sources[SOURCE_MAIN].elf->path, options->path, real};
    bool is_fine = true;
    for (size_t i = 0; i < COUNT_OF(owners) && is_fine && !program->package_file.path; i++) {
        char *path = text_format("%s.dwp", owners[i]);
        is_fine = access(path, F_OK) || elf_file_open(&program->package_file, path, error);
        free(path);
    }
    free(real);
    return is_fine;
}

bool debug_files_open(struct program *program, const struct program_options *options, struct error *error)
{
    if (!open_debug_file(program, options, error))
        return false;
    const struct elf_file *main = elf_file_has_dwarf(&program->debug_file) ? &program->debug_file : &program->binary;
    if (!elf_file_has_dwarf(main))
        return true;
    program->sources[SOURCE_MAIN].elf = main;
    if (!open_alternate_file(program, options, error) || !open_package(program, options, error))
        return false;
    if (program->package_file.path)
        program->sources[SOURCE_PACKAGE].elf = &program->package_file;
    return true;
}

static bool try_split_file(struct program_unit *unit, const char *path, struct error *error)
{
    dwarf_file_free(&unit->split_dwarf);
    elf_file_close(&unit->split_elf);
    if (!elf_file_open(&unit->split_elf, path, error))
        return false;
    unit->split_dwarf.path = unit->split_elf.path;
    for (enum dwarf_section section = 0; section < DWARF_SECTION_COUNT; section++)
        if (!elf_section_contents(&unit->split_elf, dwarf_section_in(&unit->split_elf, section, true),
                                  &unit->split_dwarf.sections[section], error))
            return false;
    return dwarf_split_find(&unit->split_dwarf, unit->in_binary, &unit->entries, error);
}

static bool search_split_file(const struct program *program, struct program_unit *unit, struct error *error)
{
    const struct dwarf_unit *skeleton = unit->in_binary;
    const char *name = dwarf_string(skeleton, &skeleton->root, FIELD_SPLIT_NAME);
    const char *directory = dwarf_string(skeleton, &skeleton->root, FIELD_DIRECTORY);
    if (!name)
        return dwarf_unit_fail(skeleton, "the name of its .dwo file is damaged", error);
    struct paths paths = {0};
    vector_push(&paths, directory && *name != '/' ? text_format("%s/%s", directory, name) : text_copy(name));
    add_beside(&paths, skeleton->file->path, name);
    add_beside(&paths, skeleton->file->path, base_name(name));
    add_beside(&paths, program->binary.path, base_name(name));
    bool is_fine = true;
    for (size_t i = 0; i < paths.count && is_fine && !unit->entries; i++)
        is_fine = access(paths.items[i], F_OK) || try_split_file(unit, paths.items[i], error);
    if (!unit->entries) {
        unit->gap = GAP_SPLIT_FILE;
        unit->advice = text_format("%s is %s; restore the .dwo files of this build, or name their package with --dwp",
                                   unit->split_elf.path ? unit->split_elf.path : paths.items[0],
                                   unit->split_elf.path ? "from another build" : "missing");
    }
    paths_free(&paths);
    return is_fine;
}

bool split_unit_open(const struct program *program, struct program_unit *unit, struct error *error)
{
    const struct debug_source *package = &program->sources[SOURCE_PACKAGE];
    if (package->elf && (!dwarf_package_select(&package->dwarf, unit->in_binary->split_id, &unit->split_dwarf, error) ||
                         !dwarf_split_find(&unit->split_dwarf, unit->in_binary, &unit->entries, error)))
        return false;
    return unit->entries || search_split_file(program, unit, error);
}
