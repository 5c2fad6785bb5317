// Where each frame lies. Positions and widths are in counts.
"use strict";

/**
 * A frame, or with `isRest` those of its children that are too narrow to draw.
 * @typedef {{frame: number, row: number, start: number, width: number, isRest: boolean}} Box
 */

class FrameTree {
  /** @param {Frames} frames */
  constructor(frames) {
    const count = frames.children.length;
    this.frames = frames;
    this.width = frames.total[0];
    this.parent = new Uint32Array(count);
    this.firstChild = new Uint32Array(count);
    this.row = new Uint16Array(count);
    this.start = new Float64Array(count);
    for (let frame = 0, child = 1; frame < count; frame++) {
      this.firstChild[frame] = child;
      for (let left = frames.children[frame], start = this.start[frame]; left > 0; left--, child++) {
        this.parent[child] = frame;
        this.row[child] = this.row[frame] + 1;
        this.start[child] = start;
        start += this.width[child];
      }
    }
  }

  /** @param {number} frame @returns {Box} */
  box(frame) {
    return { frame, row: this.row[frame], start: this.start[frame], width: this.width[frame], isRest: false };
  }

  /**
   * All that lies above, in and below `view`.
   * @param {Box} view @param {number} narrowest
   */
  boxesIn(view, narrowest) {
    const boxes = [this.box(0)];
    for (const { frame, row, start, width, isRest } of boxes) {
      if (isRest) continue;
      let child = this.firstChild[frame];
      const end = child + this.frames.children[frame];
      let next = start;
      for (; child < end && next < view.start + view.width; next += this.width[child++]) {
        if (next + this.width[child] <= view.start) continue;
        if (this.width[child] < narrowest) break;
        boxes.push(this.box(child));
      }
      const rest = start + width - this.frames.own[frame] - next;
      if (next < view.start + view.width && rest >= narrowest / 2)
        boxes.push({ frame, row: row + 1, start: next, width: rest, isRest: true });
    }
    return boxes;
  }

  /**
   * The frame itself if it has none in that direction.
   * @param {number} frame @param {string} key
   */
  neighbour(frame, key) {
    if (key === "ArrowUp") return this.parent[frame];
    if (key === "ArrowDown") return this.frames.children[frame] ? this.firstChild[frame] : frame;
    const next = frame + (key === "ArrowLeft" ? -1 : 1);
    return frame > 0 && next > 0 && this.parent[next] === this.parent[frame] ? next : frame;
  }

  /**
   * The frames of some functions, and their width, in which a match below another counts once.
   * @param {(index: number) => boolean} isWanted
   */
  find(isWanted) {
    const matches = [];
    const isCovered = new Uint8Array(this.parent.length);
    let width = 0;
    for (let frame = 1; frame < isCovered.length; frame++) {
      isCovered[frame] = isCovered[this.parent[frame]];
      if (!isWanted(this.frames.function[frame])) continue;
      matches.push(frame);
      if (!isCovered[frame]) width += this.width[frame];
      isCovered[frame] = 1;
    }
    return { matches, width };
  }
}
