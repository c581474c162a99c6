// What the report's scripts share. Text from a trace is only ever set as text, never as markup.
"use strict";

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const DIGIT_VALUES = new Uint8Array(128);
[...DIGITS].forEach((digit, value) => (DIGIT_VALUES[digit.charCodeAt(0)] = value));

// Reads the numbers that sections/widgets.h packs into a string.
class Numbers {
  constructor(text) {
    this.text = text;
    this.at = 0;
  }

  get more() {
    return this.at < this.text.length;
  }

  next() {
    for (let number = 0, scale = 1; ; scale *= 32) {
      const digit = DIGIT_VALUES[this.text.charCodeAt(this.at++)];
      number += (digit & 31) * scale;
      if (!(digit & 32)) return number;
    }
  }

  signed() {
    const number = this.next();
    return number % 2 ? -(number + 1) / 2 : number / 2;
  }

  // Calls `read` until the string ends, and lists what it gives.
  list(read) {
    const items = [];
    while (this.more) items.push(read(this));
    return items;
  }
}

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function addField(parent, label, tag, properties) {
  const wrapper = add(parent, "label");
  const field = add(wrapper, tag, properties);
  if (properties.type === "checkbox") wrapper.append(` ${label}`);
  else wrapper.prepend(`${label} `);
  return field;
}

// Fills an element with a title and pairs of a label and a value.
function showFacts(element, title, facts) {
  element.replaceChildren();
  add(element, "strong", { textContent: title });
  const list = add(element, "dl");
  for (const [label, value] of facts) {
    add(list, "dt", { textContent: label });
    add(list, "dd", { textContent: value });
  }
}

// Shows the tip beside the pointer, and within the screen.
function placeTip(tip, event) {
  tip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tip;
  const right = event.clientX + 16, below = event.clientY + 16;
  tip.style.left = `${Math.max(0, right + width < document.documentElement.clientWidth ? right : event.clientX - 16 - width)}px`;
  tip.style.top = `${Math.max(0, below + height < innerHeight ? below : event.clientY - 16 - height)}px`;
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const percent = share => `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
const threeDigits = value => value.toFixed(value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);

const TIME_UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "us"], [1, "ns"]];
const timeUnit = ns => TIME_UNITS.find(([scale]) => ns >= 0.9995 * scale) || TIME_UNITS[3];

function durationText(ns) {
  const [scale, unit] = timeUnit(ns);
  return `${scale === 1 ? Math.round(ns) : threeDigits(ns / scale)} ${unit}`;
}

// A moment, with enough digits to tell it from one that is `stepNs` later.
function momentText(ns, stepNs, [scale, unit] = TIME_UNITS[0]) {
  return `${(ns / scale).toFixed(clamp(Math.ceil(Math.log10(scale / Math.max(stepNs, 1)) - 1e-9), 0, 9))} ${unit}`;
}

function sizeText(bytes) {
  const power = clamp(Math.floor(Math.log2(bytes) / 10), 0, 4);
  return power ? `${threeDigits(bytes / 1024 ** power)} ${["KiB", "MiB", "GiB", "TiB"][power - 1]}` : `${Math.round(bytes)} B`;
}

let isPrinting = false;
const DARK_SCHEME = matchMedia("screen and (prefers-color-scheme: dark)");
const isDark = () => DARK_SCHEME.matches && !isPrinting;
const inkColour = () => (isDark() ? "#e2e5e8" : "#1d2125");
const channels = colour => [colour >> 16, (colour >> 8) & 255, colour & 255];
const cssColour = colour => `rgb(${channels(colour).join()})`;
const LABEL_FONT = "11px system-ui, sans-serif";

// Sizes the canvas for the screen's pixels, and gives a pen that works in those of CSS.
function penFor(canvas, width, height) {
  const ratio = Math.ceil(devicePixelRatio);
  canvas.width = width * ratio;
  canvas.height = height * ratio;
  const pen = canvas.getContext("2d");
  pen.scale(ratio, ratio);
  pen.font = LABEL_FONT;
  pen.textBaseline = "middle";
  return pen;
}

// 1, 2 or 5 times a power of ten, and at least `least`.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find(multiple => multiple * power >= least);
}

// The first index at which the sorted values exceed `limit`.
function firstAbove(values, limit) {
  let low = 0, high = values.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle] > limit) high = middle;
    else low = middle + 1;
  }
  return low;
}

// Where the pointer is on the canvas, which print or a pinch may have scaled.
function pointOn(canvas, event) {
  const box = canvas.getBoundingClientRect(), scale = canvas.clientWidth / box.width;
  return { x: (event.clientX - box.left) * scale, y: (event.clientY - box.top) * scale };
}

function placeBox(element, left, top, width, height) {
  element.hidden = false;
  Object.assign(element.style, { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` });
}
