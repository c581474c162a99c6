
// Operates a Timeline by pointer, wheel and keys.
const LEAST_DRAG = 4;

class TimelineInput {
  constructor(timeline) {
    this.timeline = timeline;
    const { canvas } = timeline;
    canvas.onpointerdown = event => this.press(event);
    canvas.onpointermove = event => (this.drag ? this.move(event) : this.hover(event));
    canvas.onpointerup = event => this.release(event);
    canvas.onpointercancel = () => this.endDrag();
    canvas.onpointerleave = () => {
      timeline.tip.hidden = true;
      timeline.point(timeline.place);
    };
    canvas.ondblclick = () => timeline.place && timeline.zoomTo(timeline.place);
    canvas.onkeydown = event => this.key(event);
    canvas.addEventListener("wheel", event => this.wheel(event), { passive: false });
  }

  // A line wins over the event under it only outside the rows at its ends, so that those events can still be pointed at.
  lineAt({ x, y }, row) {
    return this.timeline.picture.lines.find(({ message, ends: [x0, y0, x1, y1] }) => {
      const along = clamp(((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / ((x1 - x0) ** 2 + (y1 - y0) ** 2 || 1), 0, 1);
      const distance = Math.hypot(x - x0 - along * (x1 - x0), y - y0 - along * (y1 - y0));
      return distance < 1.5 && (message.sender !== row && message.receiver !== row || Math.abs(y - this.timeline.picture.middle(row)) > 5);
    });
  }

  placeUnder(event) {
    const { picture, canvas } = this.timeline, point = pointOn(canvas, event);
    if (point.x < picture.left || point.y < TOP_MARGIN || point.y >= picture.bottom) return null;
    const row = picture.rows[picture.placeAt(point.y)], line = this.lineAt(point, row);
    return line ? { row, message: line.message } : this.timeline.placeAt(row, picture.timeAt(point.x));
  }

  hover(event) {
    const { timeline } = this, place = this.placeUnder(event);
    timeline.point(place || timeline.place);
    timeline.tip.hidden = true;
    if (!place || event.pointerType === "touch") return;
    showFacts(timeline.tip, ...timeline.describe(place));
    placeTip(timeline.tip, event);
  }

  press(event) {
    if (event.button) return;
    const { picture, canvas, view } = this.timeline, start = pointOn(canvas, event);
    const kind = event.shiftKey || start.y >= picture.bottom ? "pan" : start.x < picture.left ? "ranks" : "time";
    this.drag = { start, kind, view, hasMoved: false };
    canvas.setPointerCapture(event.pointerId);
  }

  // What the drag has covered so far: two times, or two places among the rows.
  covered(event) {
    const { picture, canvas } = this.timeline, ends = [this.drag.start, pointOn(canvas, event)];
    return ends.map(({ x, y }) => (this.drag.kind === "ranks" ? picture.placeAt(y) : picture.timeAt(clamp(x, picture.left, picture.width))))
      .sort((a, b) => a - b);
  }

  rankList([first, last]) {
    const { picture, data } = this.timeline, ranksOf = rows => [...new Set(rows.map(row => data.rows[row].rank))];
    const ranks = ranksOf(picture.rows.slice(first, last + 1)).sort((a, b) => a - b), range = `${ranks[0]}-${ranks[ranks.length - 1]}`;
    return ranks.length > 1 && ranksOf(this.timeline.rowsFor(range)).length === ranks.length ? range : ranks.join();
  }

  move(event) {
    const { timeline, drag } = this, { picture, draggedBox, tip } = timeline, { x, y } = pointOn(timeline.canvas, event);
    if (!drag.hasMoved && Math.abs(drag.kind === "ranks" ? y - drag.start.y : x - drag.start.x) < LEAST_DRAG) return;
    const [first, last] = this.covered(event);
    if (drag.kind === "pan") {
      const shift = (drag.start.x - x) / picture.scale;
      timeline.show(drag.view.from + shift, drag.view.to + shift, drag.view.ranks, !drag.hasMoved);
    } else if (drag.kind === "ranks") {
      const top = picture.top(picture.rows[first]);
      placeBox(draggedBox, 0, top, picture.width, picture.top(picture.rows[last]) + picture.laneHeight - top);
      showFacts(tip, `Ranks ${this.rankList([first, last])}`, []);
    } else {
      placeBox(draggedBox, picture.x(first), TOP_MARGIN, picture.x(last) - picture.x(first), picture.bottom - TOP_MARGIN);
      showFacts(tip, spanText(first, last), []);
    }
    if (drag.kind !== "pan") placeTip(tip, event);
    drag.hasMoved = true;
  }

  release(event) {
    const { timeline, drag } = this;
    if (!drag) return;
    this.move(event);
    if (drag.kind === "ranks" && drag.hasMoved) timeline.show(drag.view.from, drag.view.to, this.rankList(this.covered(event)));
    else if (drag.kind === "time" && drag.hasMoved) timeline.show(...this.covered(event));
    else if (!drag.hasMoved) timeline.select(this.placeUnder(event));
    this.endDrag();
  }

  endDrag() {
    this.drag = null;
    this.timeline.draggedBox.hidden = this.timeline.tip.hidden = true;
  }

  // Without Ctrl or the focus the wheel is left to scroll the page.
  wheel(event) {
    const { timeline } = this, { picture, canvas, view } = timeline, unit = event.deltaMode ? 30 : 1;
    const isSideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY), isNewStep = !(event.timeStamp < this.wheelEnds);
    if (!isSideways && !event.ctrlKey && !event.metaKey && document.activeElement !== canvas) return;
    event.preventDefault();
    this.wheelEnds = event.timeStamp + 400;
    const time = view.from + clamp((pointOn(canvas, event).x - picture.left) / picture.columns, 0, 1) * (view.to - view.from);
    if (isSideways) timeline.pan(((event.deltaX || event.deltaY) * unit) / picture.columns, isNewStep);
    else timeline.zoom(2 ** clamp((event.deltaY * unit) / 200, -1, 1), time, isNewStep);
  }

  // The selected place if it is in view; else null.
  placeInView() {
    const { place, picture } = this.timeline;
    return place && !place.message && picture.places.has(place.row) && picture.extent(this.timeline.spanOf(place)) ? place : null;
  }

  stepRow(step) {
    const { timeline } = this, { picture, view } = timeline, place = this.placeInView();
    const [from, to] = place ? timeline.spanOf(place) : [view.from, view.to];
    // Going up and down keeps to one time, however long the events on the way are.
    if (!place || !(this.time >= Math.max(from, view.from) && this.time <= Math.min(to, view.to)))
      this.time = (Math.max(from, view.from) + Math.min(to, view.to)) / 2;
    for (let at = place ? picture.places.get(place.row) + step : 0; at >= 0 && at < picture.rows.length; at += place ? step : 1) {
      const found = timeline.placeAt(picture.rows[at], this.time, true);
      if (found && picture.extent(timeline.spanOf(found))) return timeline.select(found);
    }
  }

  // The event or slice after the place, or with a step of -1 before it. It goes from events to sums and back where those meet.
  neighbour(place, step) {
    const { timeline } = this, { held, bounds, rows } = timeline.data, { row, event, slice } = place;
    const [from, to] = timeline.spanOf(place), beyond = step > 0 ? to + 1 : from - 1;
    if (event !== undefined) {
      const next = timeline.placeAt(row, beyond, true);
      if (next.slice !== undefined && beyond > bounds[0] && beyond < bounds[bounds.length - 1]) return { ...next, reachedAt: beyond };
      return { row, event: clamp(event + step, 0, rows[row].from.length - 1) };
    }
    const start = place.reachedAt === undefined ? (step > 0 ? from : to) : place.reachedAt;
    const entries = step > 0 ? held.map(span => span[0]) : held.map(span => span[1]).reverse();
    const entry = entries.find(time => step * (time - start) > 0 && step * (beyond - time) >= 0);
    return (entry !== undefined && timeline.placeAt(row, entry, true)) || { row, slice: clamp(slice + step, 0, bounds.length - 2) };
  }

  stepEvent(step) {
    const { timeline } = this, place = this.placeInView();
    if (!place) return this.stepRow(0);
    const next = this.neighbour(place, step);
    const [from, to] = timeline.spanOf(next), half = (timeline.view.to - timeline.view.from) / 2, middle = step > 0 ? from : to;
    if (from >= timeline.view.to || to <= timeline.view.from) timeline.show(middle - half, middle + half);
    timeline.select(next);
  }

  key(event) {
    const { timeline } = this, zoomIn = () => timeline.zoom(0.5);
    const action = {
      "+": zoomIn, "=": zoomIn, "-": () => timeline.zoom(2),
      arrowleft: () => timeline.pan(-0.2), arrowright: () => timeline.pan(0.2),
      arrowup: () => this.stepRow(-1), arrowdown: () => this.stepRow(1), p: () => this.stepEvent(-1), n: () => this.stepEvent(1),
      enter: () => timeline.place && timeline.zoomTo(timeline.place), backspace: () => timeline.goBack(),
      home: () => timeline.show(...timeline.data.span, ""), escape: () => (this.drag ? this.endDrag() : timeline.select(null)),
    }[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}
