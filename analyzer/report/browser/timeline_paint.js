
// Paints one view of a timeline. Each lane of pixels has one row, or several where they are too many. In a column of pixels, what ran
// there shares the lane's height in proportion to its time. So nothing is drawn at a time when it did not run, and nothing is dropped.
const MOST_LINES = 4000, TOP_MARGIN = 20, AXIS_HEIGHT = 24;

class TimelinePicture {
  // `rows` are indices of data.rows.
  constructor(data, { from, to, rows, colouring }, width, mostHeight) {
    // Thin rows of threads and of streams would blend into one colour, so then all streams come last.
    if (rows.length > mostHeight / 4) rows = [false, true].flatMap(last => rows.filter(row => Boolean(data.rows[row].stream) === last));
    Object.assign(this, { data, from, to, rows, colouring, width });
    this.rowsPerLane = Math.ceil(rows.length / (mostHeight / 2));
    this.lanes = Math.ceil(rows.length / this.rowsPerLane);
    this.laneHeight = clamp(Math.floor(mostHeight / this.lanes), 2, rows.length > 4 ? 30 : 44);
    this.barHeight = this.laneHeight - (this.laneHeight >= 5);
    // A lane that is too thin to stack in is painted one pixel high, and then stretched.
    [this.lanePixels, this.barPixels] = this.laneHeight > 3 ? [this.laneHeight, this.barHeight] : [1, 1];
    this.left = Math.max(36, 10 + 7 * rows.reduce((most, row) => Math.max(most, this.labelOf(row).length), 0));
    this.columns = Math.max(width - this.left, 1);
    this.bottom = TOP_MARGIN + this.lanes * this.laneHeight;
    this.height = this.bottom + AXIS_HEIGHT;
    this.scale = this.columns / (to - from);
    this.places = new Map(rows.map((row, place) => [row, place]));
    this.legend = data.legends[colouring].map(([name, light, dark]) => ({ name, colour: isDark() ? dark : light, time: 0 }));
    Object.assign(this, data.divide(from, to), { events: 0, crowded: 0, boxes: [], lines: [], notes: [] });
  }

  labelOf(row) {
    const { rank, thread, stream, level } = this.data.rows[row], letters = this.width < 500 ? 4 : 14;
    // The end of a stream's name has its number.
    const name = stream.length > letters ? `\u2026${stream.slice(1 - letters)}` : stream;
    return stream ? `${rank} ${name}${level ? " +" : ""}` : this.data.hasThreads ? `${rank}.${thread}` : `${rank}`;
  }

  x(time) {
    return this.left + (time - this.from) * this.scale;
  }

  timeAt(x) {
    return this.from + (x - this.left) / this.scale;
  }

  // The top of the row's lane; NaN for a row that is not shown.
  top(row) {
    return TOP_MARGIN + Math.floor(this.places.get(row) / this.rowsPerLane) * this.laneHeight;
  }

  middle(row) {
    return this.top(row) + this.barHeight / 2;
  }

  // An index in `rows`.
  placeAt(y) {
    return clamp(Math.floor(((y - TOP_MARGIN) / this.laneHeight) * this.rowsPerLane), 0, this.rows.length - 1);
  }

  // Adds to `shares`, by column and legend entry. `start` and `end` count columns.
  spread(start, end, entry, weight) {
    for (let column = Math.floor(start); column < end && column < this.columns; column++)
      this.shares[column * this.legend.length + entry] += weight * (Math.min(end, column + 1) - Math.max(start, column));
  }

  addEvents(index, [from, to], entryOfShape) {
    const row = this.data.rows[index], { shares, scale, from: origin, columns } = this, entries = this.legend.length;
    const first = firstAbove(row.to, from);
    let i = first, crowded = 0;
    for (; i < row.from.length && row.from[i] < to; i++) {
      const start = (Math.max(row.from[i], from) - origin) * scale, end = (Math.min(row.to[i], to) - origin) * scale;
      const column = start | 0, entry = entryOfShape[row.shape[i]];
      if (end <= column + 1 && column < columns) shares[column * entries + entry] += end - start;
      else this.spread(start, end, entry, 1);
      if (end - start < 1) crowded += end - start;
    }
    if (this.barHeight >= 8 && i - first < 20 * columns) this.addBoxes(index, first, i, [from, to]);
    this.events += i - first;
    this.crowded += crowded / columns / this.rows.length;
  }

  // The pieces of a burst are one box, unless their functions give them their colours.
  addBoxes(index, first, end, [from, to]) {
    const row = this.data.rows[index];
    const joinsNext = i => this.colouring !== BY_FUNCTION && this.data.shapes[row.shape[i]].flags & PIECE_IS_CONTINUED;
    for (let i = first, last; i < end; i = last + 1) {
      const { activity, flags } = this.data.shapes[row.shape[i]];
      for (last = i; last + 1 < end && joinsNext(last); ) last++;
      const left = this.x(Math.max(row.from[i], from)), width = this.x(Math.min(row.to[last], to)) - left;
      if (width > 8) this.boxes.push({ index, left, width, activity, hasEdge: row.from[i] > from && !(flags & PIECE_CONTINUES) });
    }
  }

  nameIn({ activity }, letters) {
    if (activity.kind !== COMPUTE || this.colouring === BY_FUNCTION) return activity.isGuess ? "" : activity.name;
    const { name } = this.legend[activity.entries[this.colouring]];
    return this.colouring !== BY_PHASE || !activity.phase ? "" : name.length <= letters ? name : `phase ${activity.phase}`;
  }

  addSums(index, [from, to]) {
    const { bounds, activities } = this.data, { parts, partStarts } = this.data.rows[index];
    for (let slice = this.data.sliceAt(from); slice + 1 < bounds.length && bounds[slice] < to; slice++) {
      const start = this.x(Math.max(bounds[slice], from)) - this.left, end = this.x(Math.min(bounds[slice + 1], to)) - this.left;
      for (let i = partStarts[slice]; i < partStarts[slice + 1]; i += 2)
        this.spread(start, end, activities[parts[i + 1]].entries[this.colouring], parts[i] / 100);
    }
  }

  // Stacks the shares of each column, and mixes the colours in a pixel that several share. Empties `shares`.
  stackLane(pixels, lane, rowCount, colours) {
    const { shares, barPixels, columns, legend } = this, mix = new Float32Array(4 * (barPixels + 1));
    for (let column = 0, at = 0; column < columns; column++) {
      for (let entry = 0, y = 0; entry < legend.length; entry++, at++) {
        if (shares[at] === 0) continue;
        const end = Math.min(y + (shares[at] * barPixels) / rowCount, barPixels), [red, green, blue] = colours[entry];
        legend[entry].time += shares[at];
        shares[at] = 0;
        for (let pixel = y | 0; pixel < end; pixel++) {
          const cover = Math.min(end, pixel + 1) - Math.max(y, pixel);
          mix[4 * pixel] += cover * red;
          mix[4 * pixel + 1] += cover * green;
          mix[4 * pixel + 2] += cover * blue;
          mix[4 * pixel + 3] += cover;
        }
        y = end;
      }
      for (let i = 0, out = 4 * (lane * this.lanePixels * columns + column); mix[i + 3] > 0; i += 4, out += 4 * columns) {
        for (let channel = 0; channel < 3; channel++) pixels[out + channel] = mix[i + channel] / mix[i + 3];
        pixels[out + 3] = 255 * mix[i + 3];
        mix[i] = mix[i + 1] = mix[i + 2] = mix[i + 3] = 0;
      }
    }
  }

  paintLanes(pen) {
    const image = new ImageData(this.columns, this.lanes * this.lanePixels), colours = this.legend.map(entry => channels(entry.colour));
    const entryOfShape = Uint16Array.from(this.data.shapes, shape => shape.activity.entries[this.colouring]);
    this.shares = new Float32Array(this.columns * this.legend.length);
    for (let lane = 0; lane < this.lanes; lane++) {
      const rows = this.rows.slice(lane * this.rowsPerLane, (lane + 1) * this.rowsPerLane);
      for (const row of rows) {
        for (const span of this.held) this.addEvents(row, span, entryOfShape);
        for (const span of this.summed) this.addSums(row, span);
      }
      this.stackLane(image.data, lane, rows.length, colours);
    }
    const layer = Object.assign(document.createElement("canvas"), { width: image.width, height: image.height });
    layer.getContext("2d").putImageData(image, 0, 0);
    pen.imageSmoothingEnabled = false;
    pen.drawImage(layer, this.left, TOP_MARGIN, this.columns, this.bottom - TOP_MARGIN);
  }

  // Wide events get an edge, so that two of one colour can be told apart, and the widest their name.
  paintBoxes(pen) {
    pen.textAlign = "left";
    for (const box of this.boxes) {
      const { index, left, width, activity, hasEdge } = box, letters = Math.floor((width - 6) / 6.4), name = this.nameIn(box, letters);
      const [red, green, blue] = channels(this.legend[activity.entries[this.colouring]].colour);
      pen.fillStyle = "rgb(0 0 0 / 25%)";
      if (hasEdge) pen.fillRect(Math.round(left), this.top(index), 1, this.barHeight);
      pen.fillStyle = 0.3 * red + 0.59 * green + 0.11 * blue > 125 ? "#111" : "#fff";
      if (name && this.barHeight >= 12 && letters >= Math.min(9, name.length))
        pen.fillText(name.length > letters ? `${name.slice(0, letters - 1)}\u2026` : name, left + 3, this.middle(index) + 1, width - 5);
    }
  }

  // The ends are kept near the canvas, as browsers draw a very long line wrongly.
  addLine(pen, from, to, fromY, toY) {
    const start = Math.max(from, this.from), end = Math.min(to, this.to), slope = to > from ? (toY - fromY) / (to - from) : 0;
    const line = [this.x(start), fromY + slope * (start - from), this.x(end), toY - slope * (to - end)];
    pen.moveTo(line[0], line[1]);
    pen.lineTo(line[2], line[3]);
    return line;
  }

  paintMessages(pen) {
    const isShown = message => this.places.has(message.sender) && this.places.has(message.receiver);
    const area = this.columns * (this.bottom - TOP_MARGIN), most = Math.min(MOST_LINES, area / 100);
    const messages = this.summed.length ? null : this.data.messagesWithin(this.from, this.to, isShown, most);
    if (!this.data.hasMessages) return this.notes.push("The trace does not let messages be matched.");
    if (!messages) return this.data.messages.length && this.notes.push("Zoom in to see the messages.");
    pen.beginPath();
    for (const message of messages) {
      const { from, to, sender, receiver } = message;
      this.lines.push({ message, ends: this.addLine(pen, from, to, this.middle(sender), this.middle(receiver)) });
    }
    // Many lines are fainter, so that the events under them stay visible.
    const globalAlpha = clamp(Math.sqrt(area / messages.length) / 70, 0.2, 0.8);
    Object.assign(pen, { strokeStyle: inkColour(), lineWidth: 0.7, globalAlpha }).stroke();
    pen.globalAlpha = 1;
  }

  // A line from the entry into each launch to the start of its work.
  paintLaunches(pen) {
    const { data, rows } = this, most = Math.min(MOST_LINES, (this.columns * (this.bottom - TOP_MARGIN)) / 600);
    if (!rows.some(row => data.rows[row].launch.length)) return;
    const launches = this.summed.length ? null : data.launchesWithin(this.from, this.to, rows, most);
    if (!launches) return this.notes.push("Zoom in to see the launches.");
    const aside = this.barHeight / 4; // of the names in the boxes
    pen.beginPath();
    for (const [index, event] of launches) {
      const { time, row } = data.launchOf(data.rows[index], event);
      if (this.places.has(row)) this.addLine(pen, time, data.rows[index].from[event], this.middle(row) + aside, this.middle(index) - aside);
    }
    Object.assign(pen, { strokeStyle: isDark() ? "#d3bfff" : "#4b2a8a", lineWidth: 0.7, globalAlpha: 0.7 }).stroke();
    pen.globalAlpha = 1;
  }

  paintCriticalPath(pen) {
    const { critical, criticalEnds, hasWholePath } = this.data, first = firstAbove(criticalEnds, this.from);
    const end = Math.min(firstAbove(criticalEnds, this.to) + 1, critical.length);
    if (!critical.length) return this.notes.push("No critical path is known.");
    if (end - first > MOST_LINES || (this.summed.length && !hasWholePath)) return this.notes.push("Zoom in to see the critical path.");
    pen.beginPath();
    for (let i = first; i < end; i++) {
      const { from, to, row } = critical[i], before = critical[i - 1];
      if (!this.places.has(row) || from > this.to) continue;
      this.addLine(pen, from, to, this.middle(row), this.middle(row));
      if (i > first && before.to === from && this.places.has(before.row))
        this.addLine(pen, from, from, this.middle(before.row), this.middle(row));
    }
    Object.assign(pen, { strokeStyle: "#fff", lineWidth: 4 }).stroke();
    Object.assign(pen, { strokeStyle: "#d7191c", lineWidth: 2.2 }).stroke();
  }

  // The part of the span that is in view, as its left edge and its width; null if there is none.
  extent([from, to]) {
    const left = Math.max(this.x(from), this.left), right = Math.min(this.x(to), this.width);
    return right >= left ? [left, right - left] : null;
  }

  paintAxes(pen) {
    pen.fillStyle = inkColour();
    pen.textAlign = "right";
    const stride = 2 ** Math.max(0, Math.ceil(Math.log2(12 / this.laneHeight))) * this.rowsPerLane;
    for (let place = 0; place < this.rows.length; place += stride)
      pen.fillText(this.labelOf(this.rows[place]), this.left - 5, this.middle(this.rows[place]) + 1);
    pen.fillText("Rank", this.left - 5, 7);
    const unit = timeUnit(this.to), label = (time, step) => momentText(time, step, unit);
    const step = Math.max(roundStep((24 + 7 * label(this.to, (this.to - this.from) / 10).length) / this.scale), 1);
    pen.textAlign = "center";
    for (let tic = Math.ceil(this.from / step); tic * step <= this.to; tic++) {
      const text = label(tic * step, step), x = this.x(tic * step);
      pen.fillRect(Math.round(x), this.bottom, 1, 5);
      if (x + pen.measureText(text).width / 2 <= this.width) pen.fillText(text, x, this.bottom + 15);
    }
  }

  // Bars over the lanes show the analyzed window, and where the file has every event if that is not everywhere.
  paintSpans(pen) {
    const { window: analyzed } = this.data, labels = [];
    const paintSpan = (span, name, colour, y) => {
      const [left, width] = this.extent(span) || [], half = pen.measureText(name).width / 2 + 4;
      if (left === undefined) return;
      const isFree = x => labels.every(([from, to]) => x + half <= from || x - half >= to);
      const x = [0.5, 0.25, 0.75].map(share => clamp(left + share * width, this.left + half, this.width - half)).find(isFree);
      pen.fillStyle = colour;
      pen.fillRect(left, y, Math.max(width, 3), 2.5);
      if (x === undefined) return;
      pen.fillText(name, x, 6);
      labels.push([x - half, x + half]);
    };
    if (this.summed.length) this.held.forEach(span => paintSpan(span, "every event", "#e07b00", 16));
    if (analyzed[0] > this.from || analyzed[1] < this.to) paintSpan(analyzed, "analyzed window", inkColour(), 13);
  }

  paintFrame(pen, [from, to, row]) {
    const [left, width] = this.extent([from, to]) || [];
    if (left === undefined || !this.places.has(row)) return;
    pen.beginPath();
    pen.rect(left - 1, this.top(row) - 1, width + 2, this.barHeight + 2);
    Object.assign(pen, { strokeStyle: isDark() ? "#000" : "#fff", lineWidth: 4 }).stroke();
    Object.assign(pen, { strokeStyle: inkColour(), lineWidth: 2 }).stroke();
  }

  paint(canvas, { messages, launches, critical, marked }) {
    const pen = penFor(canvas, this.width, this.height);
    this.paintLanes(pen);
    if (messages) this.paintMessages(pen);
    if (launches) this.paintLaunches(pen);
    this.paintBoxes(pen);
    if (critical) this.paintCriticalPath(pen);
    if (marked) this.paintFrame(pen, marked);
    this.paintAxes(pen);
    this.paintSpans(pen);
  }
}
