
// Grids with a column for each rank: the matrix of messages, and the map of functions. Any cell can be pointed at, typed or stepped to.

// The scale of amount_colour in value.c. The most is the darkest on paper, and the brightest on a dark screen.
const AMOUNT_COLOURS = [0xfde725, 0x5ec962, 0x21918c, 0x3b528b, 0x440154].map(channels);
// From below the average to above it, on paper and on a dark screen.
const EXCESS_COLOURS = [[0x2166ac, 0xe8e8e8, 0xb2182b], [0x3d8bd4, 0x3c4248, 0xff8a6b]].map(stops => stops.map(channels));

function colourAlong(stops, share) {
  const place = clamp(share, 0, 1) * (stops.length - 1), lower = Math.min(Math.floor(place), stops.length - 2);
  return stops[lower].map((low, channel) => Math.round(low + (place - lower) * (stops[lower + 1][channel] - low)));
}

// A subclass sets `rows` and `columns`.
// It has layOut, shareAt, colourOf, describe, and paint, which gives the labels of the axis and the scale.
class Grid {
  constructor(body, { ranks, ranksPerCell }, fieldNames) {
    Object.assign(this, { body, ranks, ranksPerCell, cell: null });
    const controls = add(body, "div", { className: "controls" });
    this.fields = fieldNames.map(name => addField(controls, name, "input", {
      type: "number", name: name.toLowerCase(), min: 0, max: ranks - 1, oninput: () => this.selectTyped() }));
    const plot = add(body, "div", { className: "plot" });
    this.canvas = add(plot, "canvas", { tabIndex: 0 });
    this.canvas.setAttribute("role", "application");
    this.canvas.setAttribute("aria-label", "Grid. The arrow keys go from cell to cell.");
    this.box = add(plot, "div", { className: "selected", hidden: true });
    this.tip = add(body, "div", { className: "tip", hidden: true });
    this.scale = add(body, "div", { className: "legend scale" });
    this.readout = add(body, "div", { className: "readout" });
    this.readout.setAttribute("aria-live", "polite");
    this.canvas.onpointermove = event => this.hover(event);
    this.canvas.onpointerleave = () => (this.tip.hidden = true);
    this.canvas.onclick = event => this.select(this.cellUnder(event));
    this.canvas.onkeydown = event => this.key(event);
  }

  ranksText(column) {
    const first = column * this.ranksPerCell, last = Math.min(first + this.ranksPerCell, this.ranks) - 1;
    return last > first ? `ranks ${first}-${last}` : `rank ${first}`;
  }

  cellUnder(event) {
    const { x, y } = pointOn(this.canvas, event);
    const row = Math.floor((y - this.top) / this.rowHeight), column = Math.floor(((x - this.left) / this.gridWidth) * this.columns);
    return row >= 0 && row < this.rows && column >= 0 && column < this.columns ? [row, column] : null;
  }

  hover(event) {
    const cell = this.cellUnder(event);
    this.tip.hidden = true;
    if (!cell || event.pointerType === "touch") return;
    showFacts(this.tip, ...this.describe(...cell));
    placeTip(this.tip, event);
  }

  // The last field has the column, and one before it the row.
  selectTyped() {
    const ranks = this.fields.map(field => (field.value === "" ? undefined : Number(field.value)));
    const wrong = ranks.find(rank => rank !== undefined && !(Number.isInteger(rank) && rank >= 0 && rank < this.ranks));
    const [column, row] = ranks.map(rank => (rank === undefined ? rank : Math.floor(rank / this.ranksPerCell))).reverse();
    this.select(wrong !== undefined || (row === undefined && column === undefined) ? null : [row, column]);
    if (wrong !== undefined) showFacts(this.readout, `The ranks are 0 to ${this.ranks - 1}.`, []);
  }

  key(event) {
    const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!step) return;
    event.preventDefault();
    const [row = 0, column = 0] = this.cell || [-step[0], -step[1]];
    this.select([clamp(row + step[0], 0, this.rows - 1), clamp(column + step[1], 0, this.columns - 1)]);
  }

  // Without a row or a column, the cell stands for all of them.
  select(cell) {
    this.cell = cell;
    this.box.hidden = true;
    if (!cell) return this.readout.replaceChildren();
    const [row, column] = cell, width = this.gridWidth / this.columns;
    placeBox(this.box, this.left + (column || 0) * width, this.top + (row || 0) * this.rowHeight,
             column === undefined ? this.gridWidth : width, this.rowHeight * (row === undefined ? this.rows : 1));
    showFacts(this.readout, ...this.describe(row, column));
  }

  // Where cells are smaller than pixels, a pixel has the highest of them. A share below 0 stays empty.
  paintCells(pen, firstRow, rowCount, top, height) {
    const wide = Math.min(this.columns, Math.floor(this.gridWidth)), high = Math.min(rowCount, Math.floor(height));
    const shares = new Float32Array(wide * high).fill(-1), image = new ImageData(wide, high);
    for (let row = 0; row < rowCount; row++) {
      for (let column = 0; column < this.columns; column++) {
        const pixel = Math.floor((row * high) / rowCount) * wide + Math.floor((column * wide) / this.columns);
        shares[pixel] = Math.max(shares[pixel], this.shareAt(firstRow + row, column));
      }
    }
    shares.forEach((share, pixel) => image.data.set(share < 0 ? [128, 128, 128, 20] : [...this.colourOf(share), 255], 4 * pixel));
    const layer = Object.assign(document.createElement("canvas"), { width: wide, height: high });
    layer.getContext("2d").putImageData(image, 0, 0);
    pen.imageSmoothingEnabled = false;
    pen.drawImage(layer, this.left, top, this.gridWidth, height);
  }

  // Calls `paint` with each round rank that has room for a label, and with how far along the axis it lies.
  forEachTic(length, room, paint) {
    const step = Math.max(1, roundStep((room * this.ranks) / length));
    for (let rank = 0; rank < this.ranks; rank += step) paint(rank, ((rank + 0.5) / this.ranksPerCell / this.columns) * length);
  }

  draw() {
    const width = this.canvas.clientWidth;
    if (!width) return;
    this.layOut(width);
    const bottom = this.top + this.rows * this.rowHeight, pen = penFor(this.canvas, width, Math.ceil(bottom) + 34);
    pen.fillStyle = inkColour();
    const [axis, least, most] = this.paint(pen);
    pen.textAlign = "center";
    const room = 12 + 7 * `${this.ranks}`.length;
    this.forEachTic(this.gridWidth, room, (rank, x) => pen.fillText(rank, Math.max(this.left + x, 4), bottom + 10));
    pen.fillText(axis, this.left + this.gridWidth / 2, bottom + 26);
    this.scale.replaceChildren(least);
    add(this.scale, "i").style.background = `linear-gradient(to right, ${[0, 1, 2, 3, 4].map(i => `rgb(${this.colourOf(i / 4).join()})`)})`;
    this.scale.append(most);
    this.select(this.cell);
  }
}

// sections/matrix.c packs its cells.
class Matrix extends Grid {
  constructor(body, options) {
    super(body, options, ["Sender", "Receiver"]);
    const { side, range: [least, most], roughLevels } = options, numbers = new Numbers(options.cells);
    Object.assign(this, { rows: side, columns: side, least, most, isRough: roughLevels > 0 });
    this.messages = new Float64Array(side * side);
    this.bytes = new Float64Array(side * side);
    for (let at = 0; numbers.more; ) {
      const code = numbers.next() - 1;
      if (code < 0) {
        const end = at + numbers.next();
        for (const values of [this.messages, this.bytes]) values.fill(values[at - 1], at, end);
        at = end;
      } else {
        this.messages[at] = code;
        this.bytes[at++] = !code ? 0 : roughLevels ? least * (most / least) ** ((code - 1) / roughLevels) : numbers.next();
      }
    }
  }

  layOut(width) {
    Object.assign(this, { left: 48, top: 4, gridWidth: Math.min(width - 60, clamp(40 * this.rows, 160, 520)) });
    this.rowHeight = this.gridWidth / this.rows;
  }

  shareAt(row, column) {
    const at = row * this.columns + column;
    if (!this.messages[at]) return -1;
    return this.most > this.least ? Math.max(Math.log(this.bytes[at] / this.least) / Math.log(this.most / this.least), 0) : 1;
  }

  colourOf(share) {
    return colourAlong(AMOUNT_COLOURS, isDark() ? 0.88 * (1 - share) : share);
  }

  paint(pen) {
    this.paintCells(pen, 0, this.rows, this.top, this.gridWidth);
    pen.textAlign = "right";
    this.forEachTic(this.gridWidth, 18, (rank, y) => pen.fillText(rank, this.left - 4, this.top + y + 1));
    pen.save();
    pen.rotate(-Math.PI / 2);
    pen.fillText("Sender", 18 - this.top - this.gridWidth / 2, 7);
    pen.restore();
    return ["Receiver", this.most > this.least ? sizeText(this.least) : "", sizeText(this.most)];
  }

  trafficText(at) {
    if (!this.messages[at]) return "nothing";
    return this.isRough ? `about ${sizeText(this.bytes[at])}` : `${sizeText(this.bytes[at])} in ${plural(this.messages[at], "message")}`;
  }

  describe(row, column) {
    const MOST_LISTED = 8, sends = column === undefined;
    if (row !== undefined && !sends)
      return [`From ${this.ranksText(row)} to ${this.ranksText(column)}`, [["Sent", this.trafficText(row * this.columns + column)]]];
    const cellOf = other => (sends ? row * this.columns + other : other * this.columns + column);
    const others = [...Array(this.columns).keys()].filter(other => this.messages[cellOf(other)])
      .sort((a, b) => this.bytes[cellOf(b)] - this.bytes[cellOf(a)]);
    const factOf = other => [`${sends ? "To" : "From"} ${this.ranksText(other)}`, this.trafficText(cellOf(other))];
    return [`What ${this.ranksText(sends ? row : column)} ${sends ? "sent" : "received"}, with ${plural(others.length, "partner")}`,
            others.slice(0, MOST_LISTED).map(factOf)];
  }
}

// sections/rank_map.c packs its cells, as nanoseconds.
class RankMap extends Grid {
  constructor(body, options) {
    super(body, options, ["Rank"]);
    const cells = new Numbers(options.cells).list(numbers => numbers.next());
    Object.assign(this, { names: options.names, rows: options.names.length, columns: cells.length / options.names.length });
    this.times = this.names.map((_, row) => cells.slice(row * this.columns, (row + 1) * this.columns));
    this.averages = this.times.map(times => times.reduce((sum, time) => sum + time) / times.length || 1);
  }

  layOut(width) {
    Object.assign(this, { left: 0, top: 0, gridWidth: Math.min(width, Math.max(60 * this.columns, 520)), rowHeight: 32 });
  }

  shareAt(row, column) {
    return clamp(this.times[row][column] / this.averages[row] - 0.5, 0, 1);
  }

  colourOf(share) {
    return colourAlong(EXCESS_COLOURS[Number(isDark())], share);
  }

  paint(pen) {
    this.names.forEach((name, row) => {
      const range = `${durationText(Math.min(...this.times[row]))} to ${durationText(Math.max(...this.times[row]))}`;
      const y = row * this.rowHeight, letters = Math.floor((this.gridWidth - pen.measureText(range).width - 8) / 6.2);
      this.paintCells(pen, row, 1, y + 17, 14);
      pen.textAlign = "left";
      pen.fillText(name.length > letters ? `${name.slice(0, letters - 1)}\u2026` : name, 0, y + 10, 6.2 * letters);
      pen.textAlign = "right";
      pen.fillText(range, this.gridWidth, y + 10);
    });
    return ["Rank", "50% under the average", "50% over"];
  }

  describe(row, column) {
    const rows = row === undefined ? [...this.names.keys()] : [row];
    return [`On ${this.ranksText(column)}`, rows.map(at => [durationText(this.times[at][column]), this.names[at]])];
  }
}
