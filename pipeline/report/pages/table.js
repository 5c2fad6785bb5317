// A table that sorts by its headings, and makes only the rows that were asked for.
"use strict";

/** @template Row */
class Table {
  /** @param {string} id @param {Column<Row>[]} columns @param {Row[]} rows @param {number} firstRows */
  constructor(id, columns, rows, firstRows = 12) {
    this.columns = columns;
    this.rows = rows;
    this.limit = firstRows;
    this.keep = /** @type {(row: Row) => boolean} */ (() => true);
    this.headings = columns.map((column) => this.heading(column));
    this.body = element("tbody", "");
    this.status = element("span", "");
    this.more = button("", "Show more", () => this.showMore());
    const table = element("table", "", element("thead", "", element("tr", "", ...this.headings)), this.body);
    byId(id).append(element("div", "scroller", table), element("p", "table-foot", this.status, this.more));
    this.draw();
  }

  /** @param {Column<Row>} column */
  heading(column) {
    const label = column.key ? button("plain", column.title, () => this.sortBy(column.title)) : column.title;
    const heading = element("th", column.style ?? "", label);
    heading.scope = "col";
    if (column.help) heading.title = column.help;
    return heading;
  }

  /**
   * A second time, it turns the order around.
   * @param {string} title
   */
  sortBy(title) {
    const index = this.columns.findIndex((column) => column.title === title);
    const { key, style } = this.columns[index];
    if (!key) return;
    const before = this.headings[index].getAttribute("aria-sort");
    const falls = before ? before === "ascending" : style === "number";
    for (const heading of this.headings) heading.removeAttribute("aria-sort");
    this.headings[index].setAttribute("aria-sort", falls ? "descending" : "ascending");
    const keyed = this.rows.map((row) => ({ row, key: key(row) }));
    keyed.sort((left, right) => (left.key === right.key ? 0 : left.key < right.key === falls ? 1 : -1));
    this.rows = keyed.map(({ row }) => row);
    this.draw();
  }

  /** @param {(row: Row) => boolean} keep */
  filter(keep) {
    this.keep = keep;
    this.draw();
  }

  showMore() {
    this.limit += Math.min(this.limit * 3, 1000);
    this.draw();
  }

  draw() {
    const kept = this.rows.filter(this.keep);
    this.body.replaceChildren();
    for (const row of kept.slice(0, this.limit))
      this.body.append(
        element("tr", "", ...this.columns.map(({ style, cell }) => element("td", style ?? "", cell(row)))));
    this.more.hidden = kept.length <= this.limit;
    if (!this.more.hidden) this.status.textContent = `${wholeNumber(this.limit)} of ${wholeNumber(kept.length)}`;
    else this.status.textContent = kept.length ? "" : this.rows.length ? "Nothing matches." : "None.";
  }
}

/**
 * A column of numbers, with a dash where a row has none.
 * @template Row
 * @param {string} title @param {(row: Row) => number | undefined} value @param {(value: number) => Content} show
 * @returns {Column<Row>}
 */
function numberColumn(title, value, show = wholeNumber, help = "") {
  const cell = (/** @type {Row} */ row) => {
    const number = value(row);
    return number === undefined ? "–" : show(number);
  };
  return { title, help, style: "number", key: (row) => value(row) ?? -Infinity, cell };
}
