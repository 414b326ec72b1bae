const ROW_HEIGHT = 26; // as in style.css
const SPARE_ROWS = 8;
const LONG_NAME = 48;

// A scrolling table that has elements only for the rows in view.
class EntryTable {
  #entries = [];
  #chosen = null;

  constructor(frame, body, total, onChoose) {
    Object.assign(this, { frame, body, total, onChoose });
    frame.onscroll = () => this.draw();
    frame.onkeydown = (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      const next = step && this.#entries[this.#entries.indexOf(this.#chosen) + step];
      if (!next) return;
      event.preventDefault();
      onChoose(next);
    };
  }

  show(entries) {
    this.#entries = entries;
    this.body.style.height = `${entries.length * ROW_HEIGHT}px`;
    this.frame.ariaRowCount = entries.length + 1;
    this.frame.scrollTop = 0;
    this.draw();
  }

  // Highlights an entry, and scrolls no further than it takes to show it below the column titles.
  mark(entry) {
    this.#chosen = entry;
    const top = this.#entries.indexOf(entry) * ROW_HEIGHT;
    const least = top + 2 * ROW_HEIGHT - this.frame.clientHeight;
    this.frame.scrollTop = Math.min(top, Math.max(this.frame.scrollTop, least));
    this.draw();
  }

  draw() {
    const first = Math.max(Math.floor(this.frame.scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
    const end = first + Math.ceil(this.frame.clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS;
    this.body.replaceChildren(...this.#entries.slice(first, end).map((entry, at) => this.#row(entry, first + at)));
  }

  #row(entry, position) {
    const cell = (text, more = {}) => Object.assign(element("span", "", text), { role: "gridcell" }, more);
    const row = element("div", "row");
    row.append(
      cell(percent(entry.weight, this.total)),
      cell(grouped(entry.weight)),
      cell(entry.verdict, { className: `verdict ${entry.verdict}` }),
      cell(entry.name.length > LONG_NAME ? brief(entry) : entry.name, { title: entry.name }),
      cell(entry.reasons.join("; "), { title: entry.reasons.join("\n") }),
    );
    row.style.top = `${position * ROW_HEIGHT}px`;
    row.onclick = () => this.onChoose(entry);
    return Object.assign(row, { role: "row", ariaRowIndex: position + 2, ariaSelected: entry === this.#chosen });
  }
}
