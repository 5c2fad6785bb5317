// What both pages build with. Data reaches the document only as text nodes and attribute values.
"use strict";

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {Content[]} contents
 */
function element(tag, className, ...contents) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...contents);
  return made;
}

/** @param {string} className @param {Content} label @param {() => void} action */
function button(className, label, action) {
  const made = element("button", className, label);
  made.addEventListener("click", action);
  return made;
}

/**
 * Calls `draw` with the page's data, which follows the scripts.
 * @param {(data: any) => void} draw
 */
function whenLoaded(draw) {
  document.addEventListener("DOMContentLoaded", () => draw(JSON.parse(byId("data").textContent ?? "")));
}

/**
 * The search field, which `/` leads to.
 * @param {(wanted: string) => void} search Gets the text in lower case.
 */
function searchField(search) {
  const field = /** @type {HTMLInputElement} */ (byId("search"));
  field.addEventListener("input", () => search(field.value.trim().toLowerCase()));
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === field) return;
    event.preventDefault();
    field.focus();
    field.select();
  });
  return field;
}

/** @param {number} count */
function indices(count) {
  return Array.from({ length: count }, (_, index) => index);
}

/** @param {number[]} numbers */
function sum(numbers) {
  return numbers.reduce((left, right) => left + right, 0);
}

const wholeNumber = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 }).format;
const shortNumber = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 }).format;

/** @param {number} count @param {string} noun @param {string} plural */
function counted(count, noun, plural = `${noun}s`) {
  return `${wholeNumber(count)} ${count === 1 ? noun : plural}`;
}

/** @param {number} share */
function percent(share) {
  if (share > 0 && share < 0.00005) return "<0.01%";
  return `${(share * 100).toFixed(share > 0 && share < 0.1 ? 2 : 1)}%`;
}

/** @param {number} bytes */
function byteSize(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  let unit = 0;
  for (; bytes >= 999.5 && unit < units.length - 1; unit++) bytes /= 1000;
  return `${Number(bytes.toPrecision(3))} ${units[unit]}`;
}

/**
 * A bar, and then a text.
 * @param {number} fill From 0 to 1. @param {string} text
 */
function meter(fill, text = percent(fill)) {
  const made = element("span", "meter", text);
  made.style.setProperty("--fill", `${Math.min(fill, 1) * 100}%`);
  return made;
}

/**
 * @param {string} title @param {Content[]} subtitle
 * @param {[label: string, value: string, detail: string][]} figures
 */
function showHeader(title, subtitle, figures) {
  document.title = `${title} · profmill`;
  byId("title").append(title);
  byId("subtitle").append(...subtitle);
  for (const [label, value, detail] of figures)
    byId("figures").append(
      element("div", "", element("dt", "", label), element("dd", "value", value), element("dd", "", detail)));
}
