"use strict";

// A row of a strip is its slices in runs: a capital for the activity, then a count unless that is one.
function unpack(strip) {
  return strip.rows.map(row => {
    const slices = [];
    for (const [, letter, count] of row.matchAll(/([A-Z])(\d*)/g))
      for (let left = Number(count || 1); left > 0; left--) slices.push(letter.charCodeAt(0) - 65);
    return slices;
  });
}

function timeText(seconds, step) {
  const [scale, unit] = seconds >= 1 ? [1, "s"] : seconds >= 1e-3 || !seconds ? [1e-3, "ms"] : [1e-6, "\u00b5s"];
  return seconds ? `${(seconds / scale).toFixed(Math.max(0, Math.ceil(-Math.log10(step / scale) - 1e-9)))} ${unit}` : "0";
}

class Timeline {
  constructor(figure) {
    this.figure = figure;
    this.data = JSON.parse(figure.dataset.timeline);
    this.canvas = figure.querySelector("canvas");
    this.left = 46;
    for (const strip of this.data.strips) strip.slices = unpack(strip);
    [this.whole, this.detail] = this.data.strips;
    for (const [name, colour] of this.data.activities.filter(([name]) => name)) {
      const entry = figure.querySelector(".legend").appendChild(document.createElement("span"));
      entry.appendChild(document.createElement("i")).style.background = colour;
      entry.append(name);
    }
    figure.querySelector("[data-do=detail]").hidden = !this.detail;
    for (const button of figure.querySelectorAll("button")) button.onclick = () => this.act(button.dataset.do);
    this.canvas.onpointerdown = event => (this.pressed = event.offsetX);
    this.canvas.onpointerup = event => {
      const ends = [this.pressed, event.offsetX].sort((a, b) => a - b);
      if (ends[1] - ends[0] > 5) this.show(...ends.map(x => this.timeAt(x)));
      this.pressed = undefined;
    };
    this.show(this.whole.from, this.whole.to);
    new ResizeObserver(() => this.draw()).observe(figure);
  }

  act(action) {
    const { from, to } = this, part = (to - from) / 2, strip = action === "detail" ? this.detail : this.whole;
    const moves = { in: [part / 2, -part / 2], out: [-part, part], left: [-part, -part], right: [part, part] };
    if (moves[action]) this.show(from + moves[action][0], to + moves[action][1]);
    else this.show(strip.from, strip.to);
  }

  show(from, to) {
    const finest = this.detail || this.whole;
    const length = Math.min(Math.max(to - from, (finest.to - finest.from) / 100), this.whole.to - this.whole.from);
    this.from = Math.max(this.whole.from, Math.min((from + to - length) / 2, this.whole.to - length));
    this.to = this.from + length;
    this.figure.dataset.shown = `${this.from} ${this.to}`;
    this.draw();
  }

  timeAt(x) {
    return this.from + ((x - this.left) / (this.canvas.clientWidth - this.left)) * (this.to - this.from);
  }

  placeOf(time) {
    return this.left + ((time - this.from) / (this.to - this.from)) * (this.canvas.clientWidth - this.left);
  }

  drawRows(pen, width, rowHeight) {
    for (let x = this.left; x < width; x++) {
      const time = this.timeAt(x + 0.5);
      const strip = this.detail && time >= this.detail.from && time < this.detail.to ? this.detail : this.whole;
      strip.slices.forEach((slices, row) => {
        const [name, colour] = this.data.activities[slices[Math.floor(((time - strip.from) / (strip.to - strip.from)) * slices.length)]] || [];
        pen.fillStyle = colour;
        if (name) pen.fillRect(x, 16 + row * rowHeight, 1, rowHeight - 1);
      });
    }
  }

  drawMarks(pen, width, rowHeight, bottom) {
    pen.fillStyle = pen.strokeStyle = getComputedStyle(this.figure).color;
    pen.font = "11px system-ui, sans-serif";
    pen.textAlign = "left";
    pen.fillText(this.data.unit, 0, 11);
    const stride = Math.ceil(13 / rowHeight);
    this.data.labels.forEach((label, row) => row % stride || pen.fillText(label, 0, 20 + (row + 0.5) * rowHeight));
    const rough = ((this.to - this.from) * 90) / width, power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find(multiple => multiple * power >= rough);
    pen.textAlign = "center";
    for (let tic = Math.ceil(this.from / step); tic * step <= this.to; tic++) {
      pen.fillRect(this.placeOf(tic * step), bottom, 1, 4);
      if (this.placeOf(tic * step) < width - 28) pen.fillText(timeText(tic * step, step), this.placeOf(tic * step), bottom + 16);
    }
    const [from, to] = this.data.window.map(time => Math.min(Math.max(this.placeOf(time), this.left), width));
    pen.fillRect(from, 12, to - from, 2);
    for (const time of this.data.window)
      if (time >= this.from && time <= this.to) pen.fillRect(Math.min(this.placeOf(time), width - 2), 12, 2, bottom - 12);
    if (to > from) pen.fillText("window", Math.min((from + to) / 2, width - 22), 9);
  }

  draw() {
    const width = this.canvas.clientWidth, rows = this.data.labels.length;
    const rowHeight = Math.min(26, Math.floor(300 / rows)), bottom = 16 + rows * rowHeight, ratio = Math.ceil(devicePixelRatio);
    if (!width) return;
    this.canvas.width = width * ratio;
    this.canvas.height = (bottom + 20) * ratio;
    const pen = this.canvas.getContext("2d");
    pen.scale(ratio, ratio);
    this.drawRows(pen, width, rowHeight);
    this.drawMarks(pen, width, rowHeight, bottom);
  }
}

const timelines = [...document.querySelectorAll(".timeline")].map(figure => new Timeline(figure));
const redraw = () => timelines.forEach(timeline => timeline.draw());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
addEventListener("beforeprint", () => {
  document.querySelectorAll("details").forEach(details => (details.open = true));
  redraw();
});
