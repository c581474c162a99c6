
// The flame graph. Each box is a button, which widens it to the whole graph. sections/flame.c lays them out.
const FLAME_ROW = 19;

class Flame {
  constructor(body, { boxes, time }) {
    this.time = time;
    this.graph = add(body, "div", { className: "graph" });
    this.tip = add(body, "div", { className: "tip", hidden: true });
    this.readout = add(body, "div", { className: "readout" });
    const all = ["all", -1, 0, 1, 0xd9d9d9];
    this.boxes = [all, ...boxes].map(([name, depth, from, share, colour]) => {
      const button = add(this.graph, "button", { textContent: name }), box = { name, depth, from, share, button };
      Object.assign(button.style, { background: cssColour(colour), bottom: `${(depth + 1) * FLAME_ROW}px` });
      button.onclick = () => this.widen(box);
      button.onfocus = () => showFacts(this.readout, ...this.describe(box));
      button.onpointermove = event => {
        showFacts(this.tip, ...this.describe(box));
        placeTip(this.tip, event);
      };
      return box;
    });
    this.graph.onpointerleave = () => (this.tip.hidden = true);
    this.graph.style.height = `${(Math.max(...this.boxes.map(box => box.depth)) + 2) * FLAME_ROW}px`;
    this.widen(this.boxes[0]);
  }

  describe({ name, share }) {
    return [name, [["Inclusive", `${durationText(share * this.time)}, ${percent(share)} of all`]]];
  }

  widen(wide) {
    const width = this.graph.clientWidth;
    this.wide = wide;
    for (const { from, share, button } of this.boxes) {
      const left = clamp((from - wide.from) / wide.share, 0, 1), right = clamp((from + share - wide.from) / wide.share, 0, 1);
      button.hidden = right - left < 0.002;
      button.tabIndex = right - left < 0.05 ? -1 : 0;
      button.classList.toggle("narrow", (right - left) * width < 28);
      Object.assign(button.style, { left: `${100 * left}%`, width: `${100 * (right - left)}%` });
    }
  }

  draw() {
    this.widen(this.wide);
  }
}
