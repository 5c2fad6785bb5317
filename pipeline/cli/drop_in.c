#include "pipeline/cli/drop_in.h"

#include "base/numbers.h"

// What every LLVM tool takes.
#define LLVM_SPELLINGS                                                                                         \
    {"color|print-options|print-all-options", MEANS_NOTHING, NULL}, {"help-list", MEANS_SETTING, "help=true"}, \
        {"help-list-hidden", MEANS_SETTING, "help-hidden=true"}

static const struct spelling profgen_spellings[] = {
    LLVM_SPELLINGS,
    {"show-disassembly-only|disassemble-functions|show-source-locations|show-canonical-fname|show-pseudo-probe",
     MEANS_REFUSAL, "listings of code and probes are not supported; llvm-profgen itself prints them"},
    {"data-access-perftrace", MEANS_REFUSAL, "traces of data accesses are not supported"},
    {"profile-symbol-list-cutoff", MEANS_NOTHING_GIVEN, NULL},
    {0},
};

static const char only_for_instrumentation[] =
    "this is for instrumentation profiles, which are not supported; they need llvm-profdata itself";

static const struct spelling profdata_spellings[] = {
    LLVM_SPELLINGS,
    {"instr|cs|showcs|covered|binary-ids|list-below-cutoff|profile-version|show-vtables|temporal-profile-traces|"
     "binary-file|debug-info|debuginfod|debug-file-directory|correlate|supplement-instr-with-sample",
     MEANS_REFUSAL, only_for_instrumentation},
    // llvm-profdata too passes over these when its inputs are sample profiles.
    {"sparse|counts|ic-targets|memop-sizes|text|keep-vtable-symbols", MEANS_NOTHING, NULL},
    {"instr-prof-cold-threshold|suppl-min-size-threshold|zero-counter-threshold|max-debug-info-correlation-warnings|"
     "temporal-profile-max-trace-length|temporal-profile-trace-reservoir-size|detailed-summary-cutoffs|value-cutoff",
     MEANS_NOTHING_GIVEN, NULL},
    {0},
};

// autofdo's two programs share these.
static const struct spelling autofdo_spellings[] = {
    {"profile", MEANS_OPTION, "perfdata"},
    {"out|gcov|output|o", MEANS_OPTION, "output"},
    {"prof-sym-list", MEANS_OPTION, "populate-profile-symbol-list"},
    {"profiled-binary-name|mapped-as", MEANS_OPTION, "mapped-as"},
    {"nouse-lbr", MEANS_SETTING, "use-lbr=false"},
    {"noprof-sym-list", MEANS_SETTING, "prof-sym-list=false"},
    {"helpfull|helpshort", MEANS_SETTING, "help-hidden=true"},
    {"profiler", MEANS_NOTHING_GIVEN, "perf|text"}, // An input's content tells its kind.
    {"sample-threshold-frac", MEANS_NOTHING_GIVEN, "0|0.0"},
    {"suffix-elision-policy", MEANS_NOTHING_GIVEN, "selected"},
    {"use-discriminator-encoding|logtostderr|alsologtostderr", MEANS_NOTHING, NULL},
    {"v|minloglevel|stderrthreshold", MEANS_NOTHING_GIVEN, NULL},
    {"focus-binary-re", MEANS_REFUSAL, "the binary is found by its build id; else give its name with --mapped-as"},
    {"prefetch-hints", MEANS_REFUSAL, "prefetch hints are not supported"},
    {"propeller-symorder|propeller-cfg-dump-dir", MEANS_REFUSAL, "Propeller profiles are not supported"},
    {0},
};

// Their profiles are flat, and keyed by lines.
#define AUTOFDO_DEFAULTS "profile=perf.data", "ignore-stack-samples=true", "use-dwarf-correlation=true"

static const struct tool tools[] = {
    {"llvm-profgen",
     "generate",
     {.usage = "  llvm-profgen --binary=./server --perfdata=perf.data --output=server.prof\n\n"
               "This is 'profmill generate' under llvm-profgen's name.",
      .spellings = profgen_spellings}},
    {"llvm-profdata", NULL, {0}},
    {"create_llvm_prof",
     "generate",
     {.usage = "  create_llvm_prof --binary=./server --profile=perf.data --out=server.prof\n\n"
               "This is 'profmill generate' with create_llvm_prof's options and its defaults:\n"
               "--binary=a.out --profile=perf.data --format=text",
      .spellings = autofdo_spellings,
      .defaults = (const char *const[]){AUTOFDO_DEFAULTS, "binary=a.out", "format=text", NULL},
      .takes_no_arguments = true}},
    {"create_gcov",
     "generate",
     {.usage = "  create_gcov --binary=./server --profile=perf.data --gcov=server.afdo\n\n"
               "This is 'profmill generate' with create_gcov's options and its defaults:\n"
               "--binary=data.binary --profile=perf.data --gcov=fbdata.afdo --format=gcc",
      .spellings = autofdo_spellings,
      .defaults = (const char *const[]){AUTOFDO_DEFAULTS, "binary=data.binary", "gcov=fbdata.afdo", "format=gcc", NULL},
      .takes_no_arguments = true}},
};

const struct tool *tool_at(const char *path)
{
    const char *name = basename(path);
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        size_t length = strlen(tools[i].name);
        if (strncmp(name, tools[i].name, length) == 0 && !name[length + strspn(name + length, "-.0123456789")])
            return &tools[i];
    }
    return NULL;
}

struct dialect dialect_of_command(const char *command)
{
    if (strcmp(command, "generate") == 0)
        return (struct dialect){.spellings = profgen_spellings};
    bool is_profdata = strcmp(command, "merge") == 0 || strcmp(command, "show") == 0 || strcmp(command, "overlap") == 0;
    return (struct dialect){.spellings = is_profdata ? profdata_spellings : NULL};
}
