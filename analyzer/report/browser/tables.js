
// Sorts a table by a column, unfolds its further rows, and finds rows in a long one.
const UNIT_SCALES = { ms: 1e-3, us: 1e-6, ns: 1e-9, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40,
                      k: 1e3, M: 1e6, G: 1e9, T: 1e12, P: 1e15, E: 1e18 };

// The number in a cell as value.c writes it; NaN if it has none.
function cellValue(text) {
  const [, number, unit] = /^(-?[\d.]+(?:e[-+]\d+)?)%?(?: (\w+))?$/.exec(text) || [];
  return number * (UNIT_SCALES[unit] || UNIT_SCALES[(unit || "").replace(/[JW]$/, "")] || 1);
}

class Table {
  constructor(table) {
    this.table = table;
    this.rows = [...table.tBodies[0].rows];
    this.folded = this.rows.filter(row => !row.hidden).length;
    this.isUnfolded = false;
    // A phone shows only the start of a long name, until it is tapped.
    table.onclick = event => event.target.closest(".long") && event.target.closest(".long").classList.toggle("open");
    if (table.classList.contains("sorts") && this.rows.length > 2)
      [...table.tHead.rows[0].cells].forEach(header => this.addSorting(header));
    if (this.folded === this.rows.length) return;
    const controls = Object.assign(document.createElement("div"), { className: "controls" });
    table.parentNode.after(controls);
    this.button = add(controls, "button", { name: "unfold" });
    this.button.onclick = () => {
      this.isUnfolded = !this.isUnfolded;
      this.search.value = "";
      this.show();
      if (!this.isUnfolded) controls.scrollIntoView({ block: "nearest" });
    };
    this.printNote = add(table.parentNode, "p", { className: "note in-print" });
    this.search = addField(controls, "Find", "input", { type: "search", name: "find", size: 12, oninput: () => this.show() });
    this.show();
  }

  addSorting(header) {
    const label = header.firstChild, button = Object.assign(document.createElement("button"), { textContent: label.textContent });
    label.replaceWith(button);
    button.onclick = () => {
      const column = header.cellIndex, isText = header.classList.contains("words"), order = header.getAttribute("aria-sort");
      const ascends = order ? order === "descending" : isText || column === 0, sign = ascends ? 1 : -1;
      const keys = new Map(this.rows.map(row => [row, row.cells[column].textContent.trim()]));
      const byNumber = (a, b) => isNaN(a) - isNaN(b) || sign * (a - b) || 0;
      for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
      header.setAttribute("aria-sort", ascends ? "ascending" : "descending");
      this.rows.sort((a, b) => (isText ? sign * keys.get(a).localeCompare(keys.get(b), "en", { numeric: true })
                                       : byNumber(cellValue(keys.get(a)), cellValue(keys.get(b)))));
      this.table.tBodies[0].append(...this.rows);
      this.show();
    };
  }

  // Where rows are named by numbers, a number finds the row of that name alone.
  show() {
    const wanted = this.search ? this.search.value.trim().toLowerCase() : "";
    const isName = /^\d+$/.test(wanted) && /^\d+$/.test(this.rows[0].cells[0].textContent);
    this.rows.forEach((row, index) => {
      if (wanted) row.hidden = isName ? row.cells[0].textContent !== wanted : !row.textContent.toLowerCase().includes(wanted);
      else row.hidden = !this.isUnfolded && index >= this.folded;
    });
    if (!this.button) return;
    const hidden = this.rows.filter(row => row.hidden).length;
    this.printNote.textContent = hidden ? `The HTML file has ${plural(hidden, "more row")} here.` : "";
    this.button.textContent = this.isUnfolded ? `Show the first ${this.folded}` : `Show all ${this.rows.length}`;
  }
}

// A table of runs that is wider than the screen starts at its end, with the largest run. The names of its rows are widened to cover
// what is left of a column beside them, as half a number reads like another.
function scrollToEnd(scroller) {
  if (scroller.fittedWidth === scroller.clientWidth) return;
  const [corner, ...headers] = scroller.querySelector("tr").cells;
  scroller.fittedWidth = scroller.clientWidth;
  corner.style.minWidth = "";
  scroller.scrollLeft = scroller.scrollWidth;
  const names = corner.getBoundingClientRect(), whole = headers.find(header => header.getBoundingClientRect().left >= names.right - 1);
  if (!scroller.scrollLeft || !whole) return;
  corner.style.minWidth = `${parseFloat(getComputedStyle(corner).width) + whole.getBoundingClientRect().left - names.right}px`;
  scroller.scrollLeft = scroller.scrollWidth;
}
