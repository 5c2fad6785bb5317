// The page of one profile.
"use strict";

/** Grey for an equal share; full red for four times the share, and full blue for a quarter. */
function changeColour(/** @type {number} */ share, /** @type {number} */ before) {
  const change = share === before ? 0 : Math.max(-1, Math.min(1, Math.log2(share / before) / 2));
  const far = change > 0 ? [248, 113, 98] : [96, 165, 250];
  const strength = Math.abs(change) ** 0.75;
  return `rgb(${far.map((channel) => Math.round(222 + (channel - 222) * strength))})`;
}

/**
 * In percentage points.
 * @param {number} change
 */
function changeText(change) {
  const size = (Math.abs(change) * 100).toFixed(2);
  if (Number(size) === 0) return element("span", "quiet", "0.00");
  return element("span", change > 0 ? "grew" : "shrank", `${change > 0 ? "+" : "−"}${size}`);
}

/** Positions among the spellings of a name. */
const [SYMBOL, SIGNATURE, BRIEF] = [0, 1, 2];

class ProfilePage {
  /** @param {ProfileData} data */
  constructor(data) {
    this.data = data;
    this.file = data.files[0];
    this.baseline = /** @type {ProfileFile | undefined} */ (data.files[1]);
    this.tree = new FrameTree(data.frames);
    this.colouring = /** @type {HTMLSelectElement} */ (byId("colouring"));
    // Paths mean the same only in profiles of one kind.
    const isAlike = /** @type {const} */ (["layout", "probes", "preinlined"])
      .every((trait) => this.baseline?.[trait] === this.file[trait]);
    this.colouring.value = !this.baseline ? "kind" : isAlike ? "path" : "function";
    byId("colouring-label").hidden = byId("changes-card").hidden = !this.baseline;
    this.showSummary();
    this.showNotes();
    this.flame = new FlameGraph(this.tree, {
      label: (frame) => (frame ? this.name(data.frames.function[frame], BRIEF) : "all"),
      colour: (frame) => this.colour(frame),
      describe: (box) => this.describe(box),
    });
    this.colouring.addEventListener("change", () => this.showLegend());
    this.showLegend();
    this.functionTables = this.showFunctions();
    this.lineTable = this.showLines();
    this.showHotness();
    this.showSections();
    this.widestMatches = /** @type {number[]} */ ([]);
    this.visited = -1;
    searchField((wanted) => this.search(wanted)).addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.visitMatch(event.shiftKey ? -1 : 1);
    });
  }

  /** @param {number} index @param {number} form */
  name(index, form) {
    const spellings = this.data.functions.names[index];
    return spellings[form] ?? spellings[SYMBOL];
  }

  /**
   * In the profile, and in any baseline.
   * @param {number[][]} columns @param {number} row
   */
  shares(columns, row) {
    return columns.map((column, side) => column[row] / this.data.frames.total[side][0]);
  }

  showSummary() {
    const { file, baseline, data } = this;
    const layout = { flat: "Flat", inlinees: "With inlinees", contexts: "With calling contexts" }[file.layout];
    const subtitle = [
      layout, file.probes ? "by pseudo probes" : "by lines", file.preinlined && "pre-inlined",
      file.hashed && "MD5 names", baseline && `compared with ${baseline.path}`,
    ].filter(Boolean).join(" · ");
    const total = this.tree.width[0];
    const hot = file.cutoffs.find(({ share }) => share === 0.99);
    showHeader(file.path.slice(file.path.lastIndexOf("/") + 1), [subtitle], [
      ["Counts", shortNumber(total), baseline ? `${shortNumber(data.frames.total[1][0])} before` : wholeNumber(total)],
      ["Functions", wholeNumber(data.functions.all), `in ${counted(data.frames.all, "frame")}`],
      ["Lines with counts", wholeNumber(data.lines.all), hot ? `hot from a count of ${wholeNumber(hot.least)}` : ""],
      ["Size", byteSize(file.size), file.format + (baseline ? `; ${byteSize(baseline.size)} before` : "")],
    ]);
  }

  showNotes() {
    const { file, baseline, data } = this;
    const drawn = this.tree.width.length - 1;
    const unlisted = data.functions.all - data.functions.total[0].filter(Boolean).length;
    byId("notes").textContent = [
      data.copies && "The file repeats inlinees in their functions' own records. Here they count once, where inlined.",
      baseline && baseline.probes !== file.probes && "Only one of the profiles counts probes, so shares differ anyway.",
      drawn < data.frames.all && `Left out as too narrow: ${counted(data.frames.all - drawn, "frame")}.`,
      unlisted > 0 && `Left out as too cold: ${counted(unlisted, "function")}.`,
    ].filter(Boolean).join(" ");
  }

  showLegend() {
    const isByKind = this.colouring.value === "kind";
    for (const key of document.querySelectorAll(".by-kind")) key.toggleAttribute("hidden", !isByKind);
    byId("change-legend").hidden = isByKind;
    this.flame.draw();
  }

  /** @param {number} frame */
  colour(frame) {
    const { frames, functions } = this.data;
    const index = frames.function[frame];
    if (frame === 0) return "#dbe2ea";
    if (this.colouring.value === "kind") {
      const shade = (index * 0.618) % 1;
      return frames.inlined[frame] ? `hsl(${158 + shade * 26} 48% ${66 + shade * 8}%)`
                                   : `hsl(${22 + shade * 22} 95% ${68 + shade * 4}%)`;
    }
    // What lies below a function depends on the kind of profile, so only its own share compares.
    const [share, before] =
      this.colouring.value === "path" ? this.shares(frames.total, frame) : this.shares(functions.own, index);
    return changeColour(share, before);
  }

  /** @param {Box} box */
  describe({ frame, width, isRest }) {
    const { frames, functions } = this.data;
    const total = this.tree.width[0];
    const index = frames.function[frame];
    const facts = [`${percent(width / total)} (${wholeNumber(width)})`];
    if (frame && !isRest) {
      const before = this.shares(frames.total, frame)[1];
      if (this.baseline) facts.push(before ? `was ${percent(before)}` : "new here");
      facts.push(`own ${percent(frames.own[frame] / total)}`);
      if (frames.inlined[frame]) facts.push("inlined");
      const [own, ownBefore] = this.shares(functions.own, index);
      facts.push(`in all its frames ${percent(functions.total[0][index] / total)}, own ${percent(own)}`);
      if (this.baseline) facts.push(functions.total[1][index] ? `own was ${percent(ownBefore)}` : "a new function");
    }
    const whole = "The whole profile. Point at a frame for its full name and its figures.";
    byId("frame-name").textContent = isRest ? "Narrower frames" : frame ? this.name(index, SIGNATURE) : whole;
    byId("frame-facts").textContent = facts.join(" · ");
  }

  /** @param {(row: number) => number} functionOf @returns {Column<number>} */
  nameColumn(functionOf) {
    const cell = (/** @type {number} */ row) => {
      const index = functionOf(row);
      const isDrawn = this.data.functions.total[0][index] > 0;
      // Template arguments would push the function's own name out of sight, so the brief form leads.
      const [brief, signature] = [this.name(index, BRIEF), this.name(index, SIGNATURE)];
      const rest = signature.startsWith(brief) ? signature.slice(brief.length) : ` · ${signature}`;
      const name = element("span", "", brief, element("span", "quiet", rest));
      const made = isDrawn ? button("plain", name, () => this.reveal(index)) : element("span", "", name);
      made.title = this.data.functions.names[index].slice(0, 2).reverse().join("\n\n");
      return made;
    };
    return { title: "Function", style: "name", key: (row) => this.name(functionOf(row), SIGNATURE), cell };
  }

  showFunctions() {
    const { own, total, names } = this.data.functions;
    const share = (/** @type {number} */ row) => this.shares(own, row)[0];
    const before = (/** @type {number} */ row) => this.shares(own, row)[1];
    const change = (/** @type {number} */ row) => share(row) - before(row);
    const largest = own[0].reduce((left, right) => Math.max(left, right)) / this.tree.width[0];
    const name = this.nameColumn((row) => row);
    const changeColumn = numberColumn("Change", change, changeText, "Of its own share, in percentage points");
    const hottest = new Table("functions", [
      name,
      numberColumn("Own", share, (value) => meter(value / largest, percent(value)), "In its own lines, inlined or not"),
      numberColumn("Own count", (row) => own[0][row]),
      numberColumn("Total", (row) => this.shares(total, row)[0], percent, "With the frames below its frames"),
      ...(this.baseline ? [changeColumn] : []),
    ], indices(names.length).filter((row) => total[0][row] > 0));
    hottest.sortBy("Own");
    if (!this.baseline) return [hottest];
    const changes = Float64Array.from(names, (_, row) => Math.abs(change(row)));
    return [hottest, new Table("changes", [
      name,
      numberColumn("Before", before, (value) => (value ? percent(value) : "new")),
      numberColumn("Now", share, (value) => (value ? percent(value) : "gone")),
      changeColumn,
    ], indices(names.length).filter((row) => changes[row] > 1e-12).sort((a, b) => changes[b] - changes[a]), 8)];
  }

  showLines() {
    const { lines } = this.data;
    const share = (/** @type {number} */ row, side = 0) => lines.count[side][row] / (lines.sums[side] || 1);
    const sign = this.file.probes ? "" : "+";
    const place = (/** @type {number} */ row) =>
      sign + lines.line[row] + (lines.discriminator[row] ? `.${lines.discriminator[row]}` : "");
    const change = numberColumn("Change", (/** @type {number} */ row) => share(row) - share(row, 1), changeText,
                                "In percentage points");
    const table = new Table("lines", [
      this.nameColumn((row) => lines.function[row]),
      { title: this.file.probes ? "Probe" : "Line", style: "number", cell: place },
      numberColumn("Share", share, (value) => meter(value / share(0), percent(value)), "Of all lines' counts"),
      numberColumn("Count", (row) => lines.count[0][row]),
      ...(this.baseline?.probes === this.file.probes ? [change] : []),
    ], indices(lines.line.length));
    table.sortBy("Share");
    if (!this.file.probes)
      byId("lines-note").append(" +3.2 is three lines below the function's first, with discriminator 2.");
    if (lines.line.length < lines.all)
      byId("lines-note").append(` The hottest ${wholeNumber(lines.line.length)} are listed.`);
    return table;
  }

  showHotness() {
    const { files, functions, frames } = this.data;
    showCurve(files.flatMap((file, side) => [
      { title: side ? "functions before" : "functions",
        points: cumulativePoints(functions.own[side], frames.total[side][0]) },
      { title: side ? "lines before" : "lines",
        points: file.cutoffs.map(({ lines, share }) => /** @type {[number, number]} */ ([lines, share])) },
    ]));
    const remarks = new Map([[0.5, ""], [0.9, ""], [0.99, ": hot to LLVM"], [0.999999, ": the rest is cold"]]);
    new Table("cutoffs", [
      { title: "Share of the counts",
        cell: ({ share }) => `${Number((share * 100).toFixed(4))}%${remarks.get(share)}` },
      { title: "Lines and copies", style: "number", cell: ({ lines }) => wholeNumber(lines) },
      { title: "Least count", style: "number", cell: ({ least }) => wholeNumber(least) },
    ], this.file.cutoffs.filter(({ share }) => remarks.has(share)));
  }

  showSections() {
    const { sections, size, format } = this.file;
    if (!sections.length) {
      byId("sections").append(element("p", "quiet", `Only ExtBinary has sections. This file's format is ${format}.`));
      return;
    }
    const header = { name: "Header", size: size - sum(sections.map((section) => section.size)), compressed: false };
    new Table("sections", [
      { title: "Section", cell: ({ name, compressed }) => (name ?? "Unknown") + (compressed ? " (compressed)" : "") },
      numberColumn("Bytes", (section) => section.size),
      numberColumn("Share", (section) => section.size / size, meter),
    ], [header, ...sections]).sortBy("Bytes");
  }

  /** @param {string} wanted */
  search(wanted) {
    const { names } = this.data.functions;
    const isWanted = names.map((forms) => forms.some((form) => form.toLowerCase().includes(wanted)));
    for (const table of this.functionTables) table.filter((row) => isWanted[row]);
    this.lineTable.filter((row) => isWanted[this.data.lines.function[row]]);
    this.mark(wanted ? (index) => isWanted[index] : null);
  }

  /** @param {((index: number) => boolean) | null} isWanted */
  mark(isWanted) {
    const found = isWanted && this.tree.find(isWanted);
    this.widestMatches = found ? [...found.matches] : [];
    this.visited = -1;
    this.flame.highlight(found && found.matches);
    byId("found").textContent =
      found ? `${counted(found.matches.length, "frame")}, ${percent(found.width / this.tree.width[0])}` : "";
  }

  /** @param {number} step */
  visitMatch(step) {
    const { widestMatches: matches, tree } = this;
    if (!matches.length) return;
    if (this.visited < 0) matches.sort((left, right) => tree.width[right] - tree.width[left]);
    this.visited = (Math.max(this.visited + step, -1) + matches.length) % matches.length;
    this.flame.zoom(tree.box(matches[this.visited]));
  }

  /**
   * Zooms to the function's widest frame.
   * @param {number} wanted
   */
  reveal(wanted) {
    let widest = 0;
    for (const frame of this.tree.find((index) => index === wanted).matches)
      if (!widest || this.tree.width[frame] > this.tree.width[widest]) widest = frame;
    this.flame.port.focus();
    this.flame.zoom(this.tree.box(widest));
  }
}

whenLoaded((data) => new ProfilePage(data));
