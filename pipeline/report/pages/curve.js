// The cumulative hotness curve: how much of the profile its hottest lines or functions hold.
"use strict";

/**
 * The words of its title are also its classes in the style sheet.
 * @typedef {{title: string, points: [count: number, share: number][]}} Series
 */

/** @param {string} tag @param {Record<string, string | number>} attributes @param {Content[]} contents */
function shape(tag, attributes, ...contents) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...contents);
  return made;
}

/**
 * Points at ever longer steps, as suits a logarithmic axis.
 * @param {number[]} counts @param {number} total
 */
function cumulativePoints(counts, total) {
  const falling = Float64Array.from(counts.filter((count) => count > 0)).sort().reverse();
  const points = /** @type {Series["points"]} */ ([]);
  for (let taken = 1, held = 0, next = 1; taken <= falling.length; taken++) {
    held += falling[taken - 1];
    if (taken < next && taken < falling.length) continue;
    points.push([taken, held / total]);
    next = taken * 1.1;
  }
  return points;
}

/** @param {Series[]} series */
function showCurve(series) {
  const [left, right, top, bottom] = [44, 540, 10, 210];
  const decades = Math.ceil(Math.log10(Math.max(10, ...series.flatMap(({ points }) => points.map(([n]) => n)))));
  const x = (/** @type {number} */ count) => left + (Math.log10(count) / decades) * (right - left);
  const y = (/** @type {number} */ share) => bottom - share * (bottom - top);
  const chart = byId("curve");
  for (const share of [0, 0.25, 0.5, 0.75, 1])
    chart.append(shape("line", { x1: left, x2: right, y1: y(share), y2: y(share) }),
                 shape("text", { x: left - 8, y: y(share) + 4, "text-anchor": "end" }, `${share * 100}%`));
  for (const count of indices(decades + 1).map((decade) => 10 ** decade))
    chart.append(shape("line", { x1: x(count), x2: x(count), y1: top, y2: bottom }),
                 shape("text", { x: x(count), y: bottom + 18, "text-anchor": "middle" }, shortNumber(count)));
  chart.append(shape("text", { x: (left + right) / 2, y: bottom + 34, "text-anchor": "middle" },
                     "how many, from the hottest"));
  for (const { title, points } of series.filter(({ points }) => points.length)) {
    const [count, share] = points[points.length - 1];
    const path = points.map(([count, share]) => `${x(count).toFixed(1)},${y(share).toFixed(1)}`).join(" ");
    chart.append(shape("polyline", { class: title, points: path }),
                 shape("circle", { class: title, cx: x(count), cy: y(share), r: 2 }));
    byId("curve-legend").append(element("li", title, title));
  }
}
