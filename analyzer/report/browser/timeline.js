
// The timeline viewer: what is shown, what is selected, and the elements around the picture. timeline_input.js operates it.
// A place in it is a row with an `event`, a `slice` or a `message`.
const COLOURINGS = ["MPI call", "phase", "function", "length of burst"], SHORTEST_VIEW_NS = 20;

class Timeline {
  constructor(body, options) {
    this.body = body;
    this.data = TimelineData.of(options.data);
    this.options = options;
    this.history = [];
    this.addControls();
    this.plot = add(body, "div", { className: "plot" });
    this.canvas = add(this.plot, "canvas", { tabIndex: 0 });
    this.canvas.setAttribute("role", "application");
    this.canvas.setAttribute("aria-label", "Timeline. Plus and minus zoom, left and right pan, up and down choose a row.");
    for (const name of ["dragged", "selected", "arrival"]) this[`${name}Box`] = add(this.plot, "div", { className: name, hidden: true });
    this.tip = add(body, "div", { className: "tip", hidden: true });
    this.legend = add(body, "div", { className: "legend" });
    this.status = add(body, "p", { className: "status" });
    this.readout = add(body, "div", { className: "readout" });
    this.readout.setAttribute("aria-live", "polite");
    this.addHelp();
    this.view = { from: options.time[0], to: options.time[1], ranks: "" };
    new TimelineInput(this);
  }

  addControls() {
    const { data, options } = this, buttons = add(this.body, "div", { className: "controls" });
    const addButton = (name, textContent, onclick) => add(buttons, "button", { name, textContent, onclick });
    const isWithin = ([from, to]) => to > from && from < data.span[1] && to > data.span[0];
    addButton("in", "Zoom in", () => this.zoom(0.5));
    addButton("out", "Zoom out", () => this.zoom(2));
    addButton("left", "Earlier", () => this.pan(-0.5));
    addButton("right", "Later", () => this.pan(0.5));
    addButton("back", "Back", () => this.goBack());
    if (options.marked) addButton("instance", "The instance", () => this.show(...options.time));
    const typical = data.hasLoop ? "Typical iterations" : "A short stretch";
    if (isWithin(data.typical)) addButton("typical", typical, () => this.show(...data.typical));
    if (isWithin(data.window)) addButton("window", "Analyzed window", () => this.show(...data.window));
    addButton("all", "All", () => this.show(...data.span, ""));

    const fields = add(this.body, "div", { className: "controls" }), onchange = () => this.draw();
    this.colouring = addField(fields, "Colour by", "select", { name: "colouring", onchange });
    COLOURINGS.forEach((name, index) => add(this.colouring, "option", { textContent: name, selected: index === options.colouring }));
    this.ranks = addField(fields, "Ranks", "input", { name: "ranks", size: 9, placeholder: "all, or 0-3,8" });
    this.ranks.onchange = () => this.show(this.view.from, this.view.to, this.ranks.value);
    this.time = addField(fields, "Time", "input", { name: "time", size: 11, placeholder: "1.1s:1.25s", onchange: () => this.showTyped() });
    const addSwitch = (name, label, checked) => addField(fields, label, "input", { type: "checkbox", name, checked, onchange });
    this.messages = addSwitch("messages", "Messages", options.messages);
    this.launches = addSwitch("launches", "Launches", options.messages);
    this.launches.parentNode.hidden = !data.rows.some(row => row.stream);
    this.critical = addSwitch("critical", "Critical path", options.critical);
    this.threads = addSwitch("threads", "Threads and devices", true);
    this.threads.parentNode.hidden = !data.rows.some(row => row.thread || row.stream);
  }

  addHelp() {
    const help = add(this.body, "details", { className: "help" });
    add(help, "summary", { textContent: "Mouse and keys" });
    add(help, "p", { textContent: "Point at anything to see what it is, click to keep that, and double-click to zoom to it. " +
      "Drag to zoom, or over the rank numbers to choose ranks. Drag with Shift or on the time axis to pan. " +
      "The wheel zooms with Ctrl, or once the picture has the focus." });
    add(help, "p", { textContent: "Keys: + and - zoom, Left and Right pan, Up and Down choose a row, N and P go to the next and the " +
      "previous event, Enter zooms to it, Backspace goes back, Home shows all, and Escape drops the selection." });
  }

  complain(text) {
    this.status.textContent = text;
    this.status.classList.add("wrong");
  }

  // The indices of the rows, or a complaint.
  rowsFor(list) {
    const words = /^\s*(all)?\s*$/i.test(list) ? ["0-"] : list.replace(/\s*([-:\u2013])\s*/g, "-").trim().split(/[\s,;]+/).filter(Boolean);
    const ranges = words.map(word => /^(\d+)(-(\d*))?$/.exec(word));
    if (ranges.includes(null)) return "Give ranks and ranges with commas between, as in 0-3,8.";
    const isChosen = rank => ranges.some(([, first, dash, last]) => rank >= +first && rank <= (dash ? +(last || Infinity) : +first));
    const rows = [...this.data.rows.keys()].filter(index => {
      const { rank, thread, stream } = this.data.rows[index];
      return isChosen(rank) && (this.threads.checked || !(thread || stream));
    });
    return rows.length ? rows : `This timeline has no rank ${list}.`;
  }

  showTyped() {
    const ends = /^\s*([\d.]*)\s*([mun\u00b5]?s)?\s*(?::|-|to)\s*([\d.]*)\s*([mun\u00b5]?s)?\s*$/.exec(this.time.value) || [];
    const scaleOf = (unit = "s") => TIME_UNITS.find(([, name]) => name === unit.replace("\u00b5", "u"))[0];
    const from = ends[1] * scaleOf(ends[2] || ends[4]), to = ends[3] === "" ? Infinity : ends[3] * scaleOf(ends[4] || ends[2]);
    if (!(from < to)) return this.complain("Give the time as FROM:TO, as in 1.1s:1.25s.");
    if (from >= this.data.span[1] || to <= this.data.span[0]) return this.complain(`This timeline is of ${spanText(...this.data.span)}.`);
    this.show(Math.max(from, this.data.span[0]), Math.min(to, this.data.span[1]));
  }

  // A step within one gesture is not one to go back to.
  show(from, to, ranks = this.view.ranks, isNewStep = true) {
    const rows = this.rowsFor(ranks), [start, end] = this.data.span;
    if (typeof rows === "string") return this.complain(rows);
    const length = Math.min(Math.max(to - from, SHORTEST_VIEW_NS), end - start);
    from = clamp((from + to - length) / 2, start, end - length);
    if (isNewStep) this.history.push(this.view);
    this.view = { from, to: from + length, ranks };
    this.ranks.value = ranks;
    this.time.value = "";
    if (isNewStep) this.draw();
    else this.pendingFrame = this.pendingFrame || requestAnimationFrame(() => this.draw());
  }

  // Keeps that time where it is: by default the selected event if it is in view, and else the middle.
  zoom(factor, time, isNewStep = true) {
    const { from, to } = this.view, [start, end] = this.place ? this.spanOf(this.place) : [];
    if (time === undefined) time = (start + end) / 2 > from && (start + end) / 2 < to ? (start + end) / 2 : (from + to) / 2;
    this.show(time - (time - from) * factor, time + (to - time) * factor, this.view.ranks, isNewStep);
  }

  pan(share, isNewStep = true) {
    const { from, to } = this.view;
    this.show(from + share * (to - from), to + share * (to - from), this.view.ranks, isNewStep);
  }

  goBack() {
    if (!this.history.length) return;
    const { from, to, ranks } = this.history.pop();
    this.show(from, to, ranks);
    this.history.pop();
  }

  spanOf({ row, event, slice, message }) {
    const { from, to } = this.data.rows[row];
    return message ? [message.from, message.to] : event === undefined ? this.data.bounds.slice(slice, slice + 2) : [from[event], to[event]];
  }

  // A collective is shown on all its ranks.
  zoomTo(place) {
    const collective = this.data.collectives[this.data.rows[place.row].collective[place.event]];
    const [from, to] = collective && collective.to !== undefined ? [collective.from, collective.to] : this.spanOf(place);
    this.show(from - (to - from) / 4, to + (to - from) / 4);
  }

  // With `orNear`, where the row has nothing at that time, the event that comes next, or else its last.
  placeAt(row, time, orNear = false) {
    const { from, to } = this.data.rows[row], event = Math.min(firstAbove(to, time), to.length - 1);
    const isHeld = this.data.held.some(([start, end]) => time >= start && time <= end);
    if (!isHeld && this.data.bounds.length > 1) return { row, slice: this.data.sliceAt(time) };
    return event >= 0 && (orNear || (from[event] <= time && time <= to[event])) ? { row, event } : null;
  }

  describe({ row, event, slice, message }) {
    if (message) return describeMessage(this.data, message);
    return event === undefined ? describeSlice(this.data, row, slice, this.colouring.selectedIndex) : describeEvent(this.data, row, event);
  }

  select(place) {
    this.place = place;
    if (place) showFacts(this.readout, ...this.describe(place));
    else this.readout.replaceChildren();
    this.point(place);
  }

  // Frames the place, and marks when the last rank arrived at its collective.
  point(place) {
    const { picture, data } = this, extent = place && !place.message && picture.places.has(place.row) && picture.extent(this.spanOf(place));
    const collective = extent && data.collectives[data.rows[place.row].collective[place.event]];
    const arrival = collective && picture.extent([collective.lastEntry, collective.lastEntry]);
    this.selectedBox.hidden = this.arrivalBox.hidden = true;
    if (extent) placeBox(this.selectedBox, extent[0], picture.top(place.row), Math.max(extent[1], 1), picture.barHeight);
    if (arrival) placeBox(this.arrivalBox, arrival[0], TOP_MARGIN, 0, picture.bottom - TOP_MARGIN);
  }

  // A share is of the threads' time, or of the streams'.
  fillLegend() {
    const { legend, columns, rows, colouring, data } = this.picture, streams = rows.filter(row => data.rows[row].stream);
    const streamCount = Math.max(streams.filter(row => !data.rows[row].level).length, 1);
    const ofStreams = new Set(data.activities.filter(({ kind }) => kind >= KERNEL).map(({ entries }) => entries[colouring]));
    this.legend.replaceChildren();
    for (const [index, { name, colour, time }] of legend.entries()) {
      const share = time / columns / (ofStreams.has(index) ? streamCount : rows.length - streams.length);
      if (share < (columns < 500 ? 0.005 : 0.0005)) continue;
      const entry = add(this.legend, "span");
      add(entry, "i").style.background = cssColour(colour);
      entry.append(`${name} `);
      add(entry, "small", { textContent: percent(share) });
    }
  }

  draw() {
    const width = this.canvas.clientWidth, { from, to, ranks } = this.view;
    cancelAnimationFrame(this.pendingFrame);
    this.pendingFrame = 0;
    if (!width) return;
    const view = { from, to, rows: this.rowsFor(ranks), colouring: this.colouring.selectedIndex };
    const mostHeight = this.options.marked ? 320 : this.body.closest(".wide") ? Math.max(innerHeight - 300, 400) : 512;
    this.picture = new TimelinePicture(this.data, view, width, mostHeight);
    const [messages, launches, critical] = [this.messages, this.launches, this.critical].map(field => field.checked);
    this.picture.paint(this.canvas, { messages, launches, critical, marked: this.options.marked });
    this.fillLegend();
    this.status.classList.remove("wrong");
    this.status.textContent = describePicture(this.picture);
    this.body.parentNode.dataset.shown = `${from / 1e9} ${to / 1e9}`;
    this.tip.hidden = true;
    this.select(this.place);
  }
}
