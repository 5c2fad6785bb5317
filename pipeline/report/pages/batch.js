// The page of one batch.
"use strict";

/** @type {Record<string, string>} */
const DROP_REASONS = {
  other_code: "ran code for which there is no binary: libraries, the kernel or other programs",
  other_process: "are of another process than --pid",
  other_build: "are of another file with a binary's name",
  no_branches: "have no branch records",
  damaged: "are damaged or cut short",
  prologue_or_epilogue: "were taken where the call chain is unreliable",
  no_call_chain: "have no call chain",
  address_only: "were counted as plain addresses, which need --use-lbr=false",
  branch_records: "were counted for their branches, which --use-lbr=false leaves out",
};

/** What needs attention comes first. */
const STATUS_ORDER = ["failed", "skipped", "rejected", "no_samples", "published", "read", "reused"];

/** @param {string} key */
function words(key) {
  return key.replaceAll("_", " ");
}

/** @param {number} seconds */
function duration(seconds) {
  if (seconds >= 120) return `${(seconds / 60).toFixed(1)} min`;
  return seconds >= 1 ? `${seconds.toFixed(1)} s` : `${(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms`;
}

/** @param {Content[]} lines */
function stacked(lines) {
  return element("div", "", ...lines.map((line) => element("div", "", line)));
}

/** A name, with its details, error and warnings below it. These need not repeat it. */
function subject(/** @type {string} */ name, /** @type {string} */ detail,
                 /** @type {{error?: string, warnings?: string[]}} */ { error, warnings = [] }) {
  const message = (/** @type {string} */ style, /** @type {string} */ text) =>
    element("div", style, text.startsWith(`${name}: `) ? text.slice(name.length + 2) : text);
  return element("div", "", element("div", "code", name), element("div", "quiet", detail),
                 message("bad", error ?? ""), ...warnings.map((line) => message("warning", line)));
}

/** @type {Column<{status: string}>} */
const statusColumn = {
  title: "Status",
  key: ({ status }) => STATUS_ORDER.indexOf(status),
  cell: ({ status }) => element("span", `badge ${status}`, words(status)),
};

/** @type {Column<{samples: Account}>[]} */
const accountColumns = [
  numberColumn("Samples", ({ samples }) => samples.read),
  numberColumn("Used", ({ samples }) => (samples.read ? samples.used / samples.read : undefined), meter),
  { title: "Dropped", style: "list", cell: ({ samples }) => stacked(accountLines(samples)) },
];

/**
 * The reasons for dropping, and then the figures that are no part of the sum.
 * @param {Account} samples
 */
function accountLines({ read, used, dropped, ...others }) {
  const line = (/** @type {[string, number]} */ [key, count]) => `${wholeNumber(count)} ${words(key)}`;
  return [...Object.entries(dropped).sort((left, right) => right[1] - left[1]).map(line),
          ...Object.entries(others).map((entry) => element("span", "quiet", `also ${line(entry)}`))];
}

/** @param {BinaryReport["gates"][0]} gate */
function gateLine({ name, minimum, value, passed }) {
  if (value === null) return element("span", "quiet", `– ${words(name)}: nothing to compare`);
  const comparison = `${Number(value.toPrecision(4))} ${passed ? "≥" : "<"} ${minimum}`;
  return element("span", passed ? "good" : "bad", `${passed ? "✓" : "✗"} ${words(name)} ${comparison}`);
}

/** @param {BatchData} data */
function showBatchHeader({ binaries, samples, stages, traces, trace_counts: counts, bytes_read: bytes, ...data }) {
  const published = binaries.filter(({ status }) => status === "published").length;
  const held = binaries.filter(({ status }) => status === "rejected" || status === "failed").length;
  const seconds = sum(stages.map((stage) => stage.seconds));
  const problems = [held && `${counted(held, "profile")} not published`,
                    counts.skipped && `${counted(counts.skipped, "trace")} skipped`].filter(Boolean);
  const badge = data.status ? element("span", "badge rejected", "incomplete")
                            : element("span", "badge published", "complete");
  showHeader("Batch report", [badge, ` ${problems.join(" · ")}`], [
    ["Profiles published", wholeNumber(published), `of ${counted(binaries.length, "binary", "binaries")} with samples`],
    ["Traces", wholeNumber(traces.length),
     Object.entries(counts).map(([status, count]) => `${wholeNumber(count)} ${status}`).join(", ")],
    ["Samples used", percent(samples.used / (samples.read || 1)),
     `${wholeNumber(samples.used)} of ${wholeNumber(samples.read)}`],
    ["Time", duration(seconds), `${byteSize(bytes)} read`],
  ]);
  const warnings = [...data.warnings, ...data.unusable_binaries.map(({ path, error }) =>
    error.includes(path) ? error : `${path}: ${error}`)];
  byId("warnings-card").hidden = !warnings.length;
  new Table("warnings", [{ title: "Message", style: "wide warning", cell: (line) => line }], warnings);
}

/** @param {BinaryReport[]} binaries */
function showBinaries(binaries) {
  /** @type {Column<BinaryReport>[]} */
  const columns = [
    { title: "Binary", style: "wide", key: ({ name }) => name,
      cell: (binary) => Object.assign(subject(binary.name, binary.build_id, binary), { title: binary.path }) },
    statusColumn,
    ...accountColumns,
    numberColumn("Density", ({ density }) => density, (value) => value.toFixed(1),
                 "The mean count of a hot function's lines; 50 is ample"),
    numberColumn("With lines", (binary) => binary.line_coverage, percent, "The share of samples with a source line"),
    numberColumn("Drift", ({ overlap }) => (overlap === undefined ? undefined : 1 - overlap), percent,
                 "What does not overlap with the profile that was published before"),
    { title: "Gates", style: "list", cell: ({ gates }) => (gates.length ? stacked(gates.map(gateLine)) : "–") },
  ];
  const table = new Table("binaries", columns, binaries, 20);
  table.sortBy("Samples");
  table.sortBy("Status");
  return table;
}

/** @param {TraceReport[]} traces */
function showTraces(traces) {
  const detail = (/** @type {TraceReport} */ { weight, binaries }) =>
    [weight !== 1 && `weight ${weight}`,
     Object.keys(binaries).map((label) => label.replace(/-[0-9a-f]+$/, "")).join(", ")].filter(Boolean).join(" · ");
  /** @type {Column<TraceReport>[]} */
  const columns = [
    { title: "Trace", style: "wide", key: ({ path }) => path,
      cell: (trace) => subject(trace.path, detail(trace), trace) },
    statusColumn,
    numberColumn("Size", ({ bytes }) => bytes, byteSize),
    ...accountColumns,
  ];
  const table = new Table("traces", columns, traces);
  table.sortBy("Status");
  return table;
}

/** @param {BatchData} data */
function showLosses({ samples, missing_binaries: missing }) {
  const share = (/** @type {number} */ count) => count / samples.read;
  new Table("dropped", [
    { title: "Reason", style: "wide",
      cell: ([key]) => stacked([words(key), element("span", "quiet", DROP_REASONS[key] ?? "")]) },
    numberColumn("Samples", ([, count]) => count),
    numberColumn("Share", ([, count]) => share(count), meter),
  ], Object.entries(samples.dropped)).sortBy("Samples");
  new Table("missing", [
    { title: "File", style: "wide", cell: (file) => subject(file.path, file.build_id ?? "", { error: file.cause }) },
    numberColumn("Samples", (file) => file.samples),
    numberColumn("Share", (file) => share(file.samples), meter),
  ], missing, 5);
}

/** @param {BatchData} data */
function showStages({ stages, binaries }) {
  /** @param {{name: string, seconds: number}[]} rows @returns {Column<{name: string, seconds: number}>[]} */
  const timeColumns = (rows) => {
    const total = sum(rows.map(({ seconds }) => seconds));
    return [{ title: "Stage", cell: ({ name }) => name },
            numberColumn("Time", ({ seconds }) => seconds, (value) => meter(value / total, duration(value)))];
  };
  /** @type {Column<Stage>[]} */
  const columns = [
    ...timeColumns(stages),
    numberColumn("Input", (stage) => stage.bytes_per_second, (value) => `${byteSize(value)}/s`),
    numberColumn("Samples", (stage) => stage.samples_per_second, (value) => `${shortNumber(value)}/s`),
  ];
  new Table("stages", columns, stages);
  const sums = /** @type {Map<string, number>} */ (new Map());
  for (const { name, seconds } of binaries.flatMap((binary) => binary.stages ?? []))
    sums.set(name, (sums.get(name) ?? 0) + seconds);
  const steps = Array.from(sums, ([name, seconds]) => ({ name, seconds }));
  new Table("steps", timeColumns(steps), steps);
}

whenLoaded((/** @type {BatchData} */ data) => {
  showBatchHeader(data);
  const binaries = showBinaries(data.binaries);
  const traces = showTraces(data.traces);
  showLosses(data);
  showStages(data);
  searchField((wanted) => {
    const has = (/** @type {string[]} */ ...texts) => texts.some((text) => text.toLowerCase().includes(wanted));
    binaries.filter(({ path, build_id, status, error }) => has(path, build_id, words(status), error ?? ""));
    traces.filter(({ path, status, error, binaries }) => has(path, status, error ?? "", ...Object.keys(binaries)));
  });
});
