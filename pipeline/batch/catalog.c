#include "pipeline/batch/catalog.h"

#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "formats/binary/dwarf_file.h"
#include "stages/program/identity.h"

// Leaves room for the build id and an ending in a file name.
enum { LONGEST_NAME = 128, LONGEST_BUILD_ID = 64 };

struct found_file {
    char *path;
    char *build_id; // Null if it is no program, library or debug file.
    char *problem;
    bool is_link, has_code, has_dwarf;
};

typedef VECTOR(struct found_file) found_list;

static bool list_files(const char *root, found_list *files, struct error *error)
{
    struct stat status;
    if (stat(root, &status) != 0)
        return fail_errno(error, "%s: cannot look for binaries", root);
    FTS *walk = memory_require(fts_open((char *[]){(char *)root, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL));
    bool listed = true;
    for (FTSENT *entry = NULL; listed && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F)
            vector_push(files, (struct found_file){.path = text_copy(entry->fts_path)});
        else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)
            listed = fail(error, "%s: cannot look for binaries: %s", entry->fts_path, strerror(entry->fts_errno));
    fts_close(walk);
    return listed;
}

// One that cannot be opened may be, and its reader will say why.
static bool may_be_elf(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return true;
    char magic[SELFMAG];
    bool is_elf = fread(magic, sizeof magic, 1, file) == 1 && memcmp(magic, ELFMAG, SELFMAG) == 0;
    fclose(file);
    return is_elf;
}

static void examine(struct found_file *file)
{
    if (!may_be_elf(file->path))
        return;
    struct elf_file elf = {0};
    struct error error;
    if (!elf_file_open(&elf, file->path, &error)) {
        file->problem = text_copy(error.message);
        return;
    }
    struct stat status;
    file->is_link = lstat(file->path, &status) == 0 && S_ISLNK(status.st_mode);
    file->has_code = binary_has_code(&elf);
    file->has_dwarf = elf_file_has_dwarf(&elf);
    bool is_linked = elf.type == ET_EXEC || elf.type == ET_DYN || elf.is_kernel_module;
    if (is_linked && (file->has_code || elf.build_id.size)) {
        struct buffer identity = {0};
        binary_identity(&elf, &identity);
        file->build_id = build_id_text(buffer_bytes(&identity));
        buffer_free(&identity);
    }
    elf_file_close(&elf);
}

// By build, and first the file that names it: `server`, not `server.unstripped` or a link in a build-id tree.
static int compare_files(const void *left_item, const void *right_item)
{
    const struct found_file *left = left_item;
    const struct found_file *right = right_item;
    int order = strcmp(left->build_id ? left->build_id : "", right->build_id ? right->build_id : "");
    order = order ? order : right->has_code - left->has_code;
    order = order ? order : left->is_link - right->is_link;
    order = order ? order : compare_numbers(strlen(basename(left->path)), strlen(basename(right->path)));
    return order ? order : strcmp(left->path, right->path);
}

struct binary binary_create(char *path, char *debug_path, char *build_id)
{
    return (struct binary){
        .path = path,
        .debug_path = debug_path,
        .build_id = build_id,
        .label = text_format("%.*s-%.*s", LONGEST_NAME, basename(path), LONGEST_BUILD_ID, build_id),
        .size = input_stamp_of(path).size,
    };
}

// Returns the number of files that are of the first one's build.
static size_t add_build(struct catalog *catalog, const struct found_file *files, size_t file_count)
{
    if (files->problem)
        vector_push(&catalog->unusable,
                    (struct binary){.path = text_copy(files->path), .problem = text_copy(files->problem)});
    if (!files->build_id)
        return 1;
    size_t count = 0;
    const struct found_file *debug = NULL;
    for (; count < file_count && strcmp(files[count].build_id, files->build_id) == 0; count++)
        if (!debug && files[count].has_dwarf)
            debug = &files[count];
    struct binary binary = binary_create(
        text_copy(files->path), debug && debug != files ? text_copy(debug->path) : NULL, text_copy(files->build_id));
    if (!files->has_code)
        binary.problem = text_format("%s: holds only debug info; the program itself is needed too", files->path);
    vector_push(files->has_code ? &catalog->binaries : &catalog->unusable, binary);
    return count;
}

static bool find_builds(struct catalog *catalog, const text_list *roots, int threads, struct error *error)
{
    found_list files = {0};
    bool listed = true;
    for (size_t i = 0; listed && i < roots->count; i++)
        listed = list_files(roots->items[i], &files, error);
    if (listed && files.count) {
#pragma omp parallel for schedule(dynamic) num_threads(threads)
        for (size_t i = 0; i < files.count; i++)
            examine(&files.items[i]);
        qsort(files.items, files.count, sizeof *files.items, compare_files);
        for (size_t i = 0; i < files.count;)
            i += add_build(catalog, files.items + i, files.count - i);
    }
    for (size_t i = 0; i < files.count; i++) {
        free(files.items[i].path);
        free(files.items[i].build_id);
        free(files.items[i].problem);
    }
    vector_free(&files);
    return listed;
}

bool binary_open(struct binary *binary, const struct batch_request *request, int threads, struct error *error)
{
    struct program_options options = {
        .path = binary->path,
        .debug_path = binary->debug_path,
        .debug_directories = request->debug_directories.items,
        .debug_directory_count = request->debug_directories.count,
        .threads = threads,
    };
    making_adjust_program(&request->making, &options);
    binary->names = name_pool_create();
    binary->program = program_open(&options, binary->names, error);
    char *found = binary->program ? build_id_text(program_facts(binary->program)->identity) : NULL;
    bool is_open = found && (strcmp(found, binary->build_id) == 0 ||
                             fail(error, "%s: was replaced by another build during the run", binary->path));
    free(found);
    if (!is_open)
        binary_close(binary);
    return is_open;
}

void binary_close(struct binary *binary)
{
    program_close(binary->program);
    name_pool_destroy(binary->names);
    binary->program = NULL;
    binary->names = NULL;
}

static int compare_labels(const void *left, const void *right)
{
    return strcmp(((const struct binary *)left)->label, ((const struct binary *)right)->label);
}

static int compare_paths(const void *left, const void *right)
{
    return strcmp(((const struct binary *)left)->path, ((const struct binary *)right)->path);
}

static void open_usable(struct catalog *catalog, const struct batch_request *request, int threads)
{
    binary_list *binaries = &catalog->binaries;
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (size_t i = 0; i < binaries->count; i++) {
        struct error error;
        if (!binary_open(&binaries->items[i], request, threads, &error))
            binaries->items[i].problem = text_copy(error.message);
    }
    size_t kept = 0;
    for (size_t i = 0; i < binaries->count; i++)
        if (binaries->items[i].problem)
            vector_push(&catalog->unusable, binaries->items[i]);
        else
            binaries->items[kept++] = binaries->items[i];
    binaries->count = kept;
    if (catalog->unusable.count)
        qsort(catalog->unusable.items, catalog->unusable.count, sizeof(struct binary), compare_paths);
}

static void index_binaries(struct catalog *catalog)
{
    qsort(catalog->binaries.items, catalog->binaries.count, sizeof(struct binary), compare_labels);
    struct program **programs = allocate(struct program *, catalog->binaries.count);
    for (uint32_t i = 0; i < catalog->binaries.count; i++) {
        programs[i] = catalog->binaries.items[i].program;
        uint64_t key = binary_key(&catalog->binaries.items[i]);
        *map_value(&catalog->by_key, &key) = i;
    }
    catalog->wanted = wanted_create(programs, catalog->binaries.count, &(struct wanted_options){0});
    free((void *)programs);
}

bool catalog_find(struct catalog *catalog, const struct batch_request *request, int threads, struct error *error)
{
    if (!find_builds(catalog, &request->binary_paths, threads, error))
        return false;
    open_usable(catalog, request, threads);
    if (catalog->binaries.count) {
        index_binaries(catalog);
        return true;
    }
    if (catalog->unusable.count)
        return fail(error, "no usable binary: %s", catalog->unusable.items[0].problem);
    return fail(error, "%s: holds no executable or shared library", request->binary_paths.items[0]);
}

bool catalog_open(struct catalog *catalog, const struct batch_request *request, int threads, struct error *error)
{
    open_usable(catalog, request, threads);
    if (catalog->unusable.count)
        return fail(error, "%s", catalog->unusable.items[0].problem);
    index_binaries(catalog);
    return true;
}

static void free_binaries(binary_list *binaries)
{
    for (size_t i = 0; i < binaries->count; i++) {
        struct binary *binary = &binaries->items[i];
        binary_close(binary);
        free(binary->path);
        free(binary->debug_path);
        free(binary->build_id);
        free(binary->label);
        free(binary->problem);
    }
    vector_free(binaries);
}

void catalog_free(struct catalog *catalog)
{
    if (catalog->wanted)
        wanted_destroy(catalog->wanted);
    free_binaries(&catalog->binaries);
    free_binaries(&catalog->unusable);
    map_free(&catalog->by_key);
}

uint64_t binary_key(const struct binary *binary)
{
    return XXH3_64bits(binary->build_id, strlen(binary->build_id));
}

uint32_t catalog_index_of(const struct catalog *catalog, uint64_t key)
{
    uint32_t entry = map_find(&catalog->by_key, &key);
    return entry == MAP_ABSENT ? NO_BINARY : catalog->by_key.entries[entry].value;
}

const char *catalog_problem_of(const struct catalog *catalog, const char *path, const char *build_id)
{
    for (size_t i = 0; i < catalog->unusable.count; i++) {
        const struct binary *binary = &catalog->unusable.items[i];
        // perf pads a short build id with zeros.
        if (*build_id && binary->build_id ? strncmp(build_id, binary->build_id, strlen(binary->build_id)) == 0
                                          : strcmp(basename(path), basename(binary->path)) == 0)
            return binary->problem;
    }
    return NULL;
}
