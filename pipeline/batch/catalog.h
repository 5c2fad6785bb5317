// The binaries of a batch: one for each build, whatever copies, links and debug files of it the folders hold.
#pragma once

#include "base/map.h"
#include "pipeline/batch/request.h"

struct binary {
    char *path, *debug_path; // The second may be null.
    char *build_id;          // In hexadecimal; a hash of the code if the file has none.
    char *label;             // NAME-BUILDID, after which its outputs are named.
    char *problem;           // Why no profile can be made of it, or null.
    uint64_t size;
    // Each has its own names, so that its time and memory do not depend on the other binaries.
    struct name_pool *names;
    struct program *program; // Null unless it is open.
};

typedef VECTOR(struct binary) binary_list;

struct catalog {
    binary_list binaries; // By label.
    binary_list unusable; // By path. One that could not be read has no build id or label.
    struct wanted *wanted;
    MAP(uint64_t, uint32_t) by_key;
};

// Finds the binaries of the request, and opens them. Fails if none is usable. Free the catalog in any case.
bool catalog_find(struct catalog *catalog, const struct batch_request *request, int threads, struct error *error);
// For a catalog of known binaries: opens all of them, or fails.
bool catalog_open(struct catalog *catalog, const struct batch_request *request, int threads, struct error *error);
void catalog_free(struct catalog *catalog);

// Takes the texts. The label follows from the path and the build id.
struct binary binary_create(char *path, char *debug_path, char *build_id);
// Fails if the file is no longer that build.
bool binary_open(struct binary *binary, const struct batch_request *request, int threads, struct error *error);
void binary_close(struct binary *binary);

// Stands for a binary in stored data, where its index would mean nothing.
uint64_t binary_key(const struct binary *binary);
// NO_BINARY if there is none.
uint32_t catalog_index_of(const struct catalog *catalog, uint64_t key);

// Why a file that a trace had mapped got no profile, if the catalog knows. `build_id` may be empty.
const char *catalog_problem_of(const struct catalog *catalog, const char *path, const char *build_id);
