// The flame graph: a canvas that stays in view while its rows scroll, so that no depth is too great.
"use strict";

const ROW_HEIGHT = 20;
const MOST_ROWS = 22;
const NARROWEST_PIXELS = 2;
const INK = "#111827";
const MATCH_COLOUR = "#6d28d9";
const REST_COLOUR = "#b4bfcd";

/**
 * @typedef {object} FrameLook
 * @property {(frame: number) => string} label
 * @property {(frame: number) => string} colour
 * @property {(box: Box) => void} describe
 */

/** @param {Box} box @param {number} middle @param {number} widest @returns {Box} */
function partAround(box, middle, widest) {
  const width = Math.min(widest, box.width);
  return { ...box, width, start: Math.max(box.start, Math.min(middle - width / 2, box.start + box.width - width)) };
}

class FlameGraph {
  /** @param {FrameTree} tree @param {FrameLook} look */
  constructor(tree, look) {
    this.tree = tree;
    this.look = look;
    this.port = byId("flame");
    this.canvas = /** @type {HTMLCanvasElement} */ (this.port.querySelector("canvas"));
    this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    this.views = [tree.box(0)]; // The last is the current one.
    this.selected = 0;
    this.rowsShown = 0;
    this.pixels = 0;
    this.scrolled = 0;
    this.boxes = /** @type {Box[]} */ ([]);
    this.matches = /** @type {number[] | null} */ (null);
    this.listen();
    this.layOut();
    look.describe(this.view);
  }

  get view() {
    return this.views[this.views.length - 1];
  }

  listen() {
    const describe = (/** @type {Box | undefined} */ box) => this.look.describe(box ?? this.tree.box(this.selected));
    this.canvas.addEventListener("mousemove", (event) => {
      const box = this.boxAt(event);
      this.canvas.style.cursor = box ? "pointer" : "";
      describe(box);
    });
    this.canvas.addEventListener("mouseleave", () => describe(undefined));
    this.canvas.addEventListener("click", (event) => {
      const box = this.boxAt(event);
      if (!box) return;
      // Narrow frames that fill most of the view would gain little from filling all of it.
      const isVast = box.isRest && this.rectangle(box)[2] > this.pixels / 2;
      this.zoom(isVast ? partAround(box, this.countAt(event), Math.max(this.view.width / 8, 1)) : box);
    });
    this.port.addEventListener("keydown", (event) => {
      if (!event.altKey && !event.ctrlKey && !event.metaKey && this.press(event.key)) event.preventDefault();
    });
    for (const name of ["scroll", "focus", "blur"]) this.port.addEventListener(name, () => this.draw());
    window.addEventListener("resize", () => this.layOut());
    byId("back").addEventListener("click", () => this.zoomOut(this.views.length - 1));
    byId("reset").addEventListener("click", () => this.zoomOut(1));
  }

  /**
   * False if the key means nothing here.
   * @param {string} key
   */
  press(key) {
    if (key.startsWith("Arrow")) this.select(this.tree.neighbour(this.selected, key));
    else if (key === "Enter" || key === " ") this.zoom(this.tree.box(this.selected));
    else if (key === "Backspace") this.zoomOut(this.views.length - 1);
    else if (key === "Escape") this.zoomOut(1);
    else return false;
    return true;
  }

  /** @param {MouseEvent} event */
  countAt(event) {
    return this.view.start + (event.offsetX / this.pixels) * this.view.width;
  }

  /** @param {MouseEvent} event */
  boxAt(event) {
    const row = Math.floor((event.offsetY + this.port.scrollTop) / ROW_HEIGHT);
    const at = this.countAt(event);
    return this.boxes.find((box) => box.row === row && box.start <= at && at < box.start + box.width);
  }

  /**
   * Moves the view if the frame is outside it, or too narrow in it.
   * @param {number} frame
   */
  select(frame) {
    this.selected = frame;
    const box = this.tree.box(frame);
    if (!this.boxes.some((drawn) => drawn.frame === frame && !drawn.isRest)) {
      const parent = this.tree.box(this.tree.parent[frame]);
      this.views.push({ ...partAround(parent, box.start + box.width / 2, box.width * 20), frame, row: box.row });
      this.layOut();
    }
    const top = box.row * ROW_HEIGHT;
    this.port.scrollTop = Math.max(Math.min(this.port.scrollTop, top), top + ROW_HEIGHT - this.port.clientHeight);
    this.look.describe(box);
    this.draw();
  }

  /** @param {Box} box */
  zoom(box) {
    const { start, width, row } = this.view;
    if (box.start !== start || box.width !== width || box.row !== row) this.views.push(box);
    this.enterView();
  }

  /** @param {number} viewsLeft */
  zoomOut(viewsLeft) {
    this.views.length = Math.max(viewsLeft, 1);
    this.enterView();
  }

  enterView() {
    this.layOut();
    this.port.scrollTop = (this.view.row - 3) * ROW_HEIGHT;
    this.select(this.view.frame);
  }

  /** @param {number[] | null} matches In the tree's order; null ends the search. */
  highlight(matches) {
    this.matches = matches;
    this.draw();
  }

  layOut() {
    this.boxes = this.tree.boxesIn(this.view, (this.view.width / this.port.clientWidth) * NARROWEST_PIXELS);
    const rows = this.boxes[this.boxes.length - 1].row + 1;
    // The graph never shrinks, so that the page does not move under the pointer.
    this.rowsShown = Math.max(this.rowsShown, Math.min(rows, MOST_ROWS));
    this.port.style.height = this.canvas.style.height = `${this.rowsShown * ROW_HEIGHT}px`;
    byId("rows").style.height = `${Math.max(rows, this.rowsShown) * ROW_HEIGHT}px`;
    for (const id of ["back", "reset"]) byId(id).setAttribute("aria-disabled", String(this.views.length === 1));
    this.draw();
  }

  /**
   * In pixels, cut to the canvas.
   * @param {Box} box @returns {[number, number, number, number]}
   */
  rectangle(box) {
    const edge = (/** @type {number} */ at) =>
      Math.round(Math.max(0, Math.min(1, (at - this.view.start) / this.view.width)) * this.pixels);
    const left = edge(box.start);
    const width = Math.max(edge(box.start + box.width) - left - 1, 1);
    return [left, box.row * ROW_HEIGHT - this.scrolled, width, ROW_HEIGHT - 1];
  }

  draw() {
    const { pen, canvas, port } = this;
    const height = port.clientHeight;
    this.pixels = canvas.clientWidth;
    this.scrolled = Math.round(port.scrollTop);
    canvas.width = this.pixels * window.devicePixelRatio;
    canvas.height = height * window.devicePixelRatio;
    pen.scale(window.devicePixelRatio, window.devicePixelRatio);
    pen.font = "12px system-ui, sans-serif";
    pen.textBaseline = "middle";
    const isVisible = (/** @type {number} */ row) =>
      (row + 1) * ROW_HEIGHT > this.scrolled && row * ROW_HEIGHT < this.scrolled + height;
    for (const box of this.boxes) {
      if (!isVisible(box.row)) continue;
      pen.globalAlpha = this.matches || box.row < this.view.row ? 0.6 : 1;
      this.drawBox(box, box.isRest ? REST_COLOUR : this.look.colour(box.frame), INK);
    }
    this.drawMatches(isVisible);
    if (document.activeElement !== port) return;
    const [left, top, width] = this.rectangle(this.tree.box(this.selected));
    // Two tones, so that it shows on any frame and any background.
    pen.strokeStyle = "#fff";
    pen.strokeRect(left - 0.5, top - 0.5, width + 1, ROW_HEIGHT);
    pen.strokeStyle = INK;
    pen.lineWidth = 2;
    pen.strokeRect(left + 1, top + 1, Math.max(width - 2, 1), ROW_HEIGHT - 3);
  }

  /**
   * Even the narrowest gets a pixel.
   * @param {(row: number) => boolean} isVisible
   */
  drawMatches(isVisible) {
    const { start, width, row } = this.tree;
    const { view } = this;
    let lastPixel = -1;
    for (const frame of this.matches ?? []) {
      const end = start[frame] + width[frame];
      if (!isVisible(row[frame]) || end <= view.start || start[frame] >= view.start + view.width) continue;
      const pixel = Math.round((row[frame] * 2 + Math.min((end - view.start) / view.width, 1)) * this.pixels);
      if (pixel !== lastPixel) this.drawBox(this.tree.box(frame), MATCH_COLOUR, "#fff");
      lastPixel = pixel;
    }
  }

  /** @param {Box} box @param {string} colour @param {string} ink */
  drawBox(box, colour, ink) {
    const { pen } = this;
    const [left, top, width, height] = this.rectangle(box);
    pen.fillStyle = colour;
    pen.fillRect(left, top, width, height);
    pen.globalAlpha = 1;
    if (width < (box.isRest ? 110 : 28)) return;
    const label = box.isRest ? "narrower frames" : this.fitted(this.look.label(box.frame), width - 6);
    pen.fillStyle = ink;
    pen.fillText(label, left + 3, top + height / 2 + 1, width - 6);
  }

  /**
   * Gives up template brackets, then scopes from the outside in, and last the end of the name itself.
   * @param {string} label @param {number} room
   */
  fitted(label, room) {
    const needed = (/** @type {string} */ text) => this.pen.measureText(text).width;
    if (needed(label) <= room) return label;
    const scopes = label.replaceAll("<…>", "").split("::").slice(-4);
    while (scopes.length > 1 && needed(scopes.join("::")) > room) scopes.shift();
    const name = scopes.join("::");
    if (needed(name) <= room) return name;
    const length = Math.floor((name.length * room) / needed(name));
    // An ellipsis takes the room of two letters.
    return length < 8 ? name.slice(0, length) : `${name.slice(0, length - 2)}…`;
  }
}
