
// Brings the page to life. A widget is made when it first has room, so that what is folded away costs nothing.
const WIDGETS = { timeline: Timeline, matrix: Matrix, "rank-map": RankMap, flame: Flame };
const figures = [...document.querySelectorAll("[data-widget]")];

function drawFigure(figure) {
  if (!figure.checkVisibility || figure.checkVisibility()) figure.drawnWidth = figure.clientWidth;
  if (!figure.drawnWidth) return;
  if (!figure.widget) {
    const body = add(figure, "div");
    figure.widget = new WIDGETS[figure.className](body, JSON.parse(figure.firstChild.textContent));
  }
  figure.widget.draw();
}

function fitToScreen() {
  figures.filter(figure => figure.clientWidth !== figure.drawnWidth).forEach(drawFigure);
  document.querySelectorAll(".to-end").forEach(scrollToEnd);
}

function unfoldTarget(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  for (let fold = target.querySelector(":scope > details") || target.closest("details"); fold; fold = fold.parentNode.closest("details"))
    fold.open = true;
  fitToScreen();
  target.scrollIntoView();
}

// Print has all sections, and of those that are by run what is unfolded.
function setPrinting(prints) {
  isPrinting = prints;
  for (const fold of document.querySelectorAll("details.part, #other-findings details")) {
    if (prints) fold.wasOpen = fold.open;
    fold.open = prints || fold.wasOpen;
  }
  figures.forEach(drawFigure);
}

for (const link of document.querySelectorAll("a.term")) link.title = document.getElementById(link.hash.slice(1)).nextSibling.textContent;
for (const table of document.querySelectorAll("table:not(.pop)")) new Table(table);
fitToScreen();
unfoldTarget(location.hash);
addEventListener("resize", fitToScreen);
document.addEventListener("toggle", fitToScreen, true);
addEventListener("hashchange", () => unfoldTarget(location.hash));
document.addEventListener("click", event => event.target.hash === location.hash && unfoldTarget(location.hash));
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
DARK_SCHEME.addEventListener("change", () => figures.forEach(drawFigure));
