// Each kind of mistake has a colour, by its class in the CSS, and a shape of its own.
const MISTAKES = new Map([
  ["?!", { name: "inaccuracy", outline: "M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0" }],
  ["?", { name: "mistake", outline: "M0-5L5 4H-5Z" }],
  ["??", { name: "blunder", outline: "M0-6L6 0L0 6L-6 0Z" }],
]);

function mistakeOf(mark) {
  return mark.split(" ").map((each) => MISTAKES.get(each)).find(Boolean);
}

function addShape(parent, tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  element.textContent = text;
  return parent.appendChild(element);
}

function addSymbol(parent, { name, outline }, x, y) {
  const paint = { class: `arimaa-${name}`, fill: "currentColor", stroke: "#fff" };
  return addShape(parent, "path", { d: outline, transform: `translate(${x} ${y})`, ...paint });
}

// Gold's advantage after each move of the main line. Returns a function that marks a ply.
function addGraph(parent, { values, entries }, go) {
  const known = values.flatMap((value, ply) => (value === null ? [] : [[ply, value]]));
  if (!known.length) return () => {};
  const [first, last] = [known[0][0], known.at(-1)[0]];
  const moves = entries.filter(({ line, ply }) => line === 0 && first <= ply && ply <= last);
  const [width, height, left, right, top, bottom] = [340, 110, 60, 326, 8, 92];
  const x = (ply) => left + ((right - left) * (ply - first)) / Math.max(last - first, 1);
  const y = (value) => (top + bottom - value * (bottom - top)) / 2;

  const chart = add(parent, "div", "arimaa-chart");
  const graph = addShape(chart, "svg", { viewBox: `0 0 ${width} ${height}`, class: "arimaa-graph" });
  addShape(graph, "title", {}, "The value for gold after each move");
  addShape(graph, "path", { d: `M${left} ${top}H${right}V${bottom}H${left}Z`, fill: "#46505e" });
  const points = known.map(([ply, value]) => `${x(ply)},${y(value)}`).join(" ");
  const corners = `${right},${y(known.at(-1)[1])} ${right},${bottom} ${left},${bottom}`;
  addShape(graph, "polygon", { points: `${points} ${corners}`, fill: "#f6c343" });
  addShape(graph, "path", { d: `M${left} ${y(0)}H${right}`, stroke: "#fffa", "stroke-dasharray": 3 });

  for (const [value, text] of [[1, "Gold +1"], [0, "0"], [-1, "Silver \u22121"]]) {
    addShape(graph, "text", { x: left - 5, y: y(value) + 4 + 2 * value, "text-anchor": "end" }, text);
  }
  const label = ({ move }) => move.split(" ")[0];
  const step = [1, 2, 5, 10, 20, 50, 100, 200].find((n) => moves.length <= 14 * n) ?? 500;
  for (const move of moves.filter((m) => label(m).endsWith("g") && !(parseInt(label(m)) % step))) {
    addShape(graph, "path", { d: `M${x(move.ply)} ${bottom}v4`, stroke: "currentColor" });
    addShape(graph, "text", { x: x(move.ply), y: bottom + 15, "text-anchor": "middle" }, label(move));
  }

  const marker = addShape(graph, "path", { stroke: "#0ea5e9", "stroke-width": 2 });
  const mistakes = moves.filter(({ ply, mark }) => values[ply] !== null && mistakeOf(mark));
  for (const move of mistakes) {
    const symbol = addSymbol(graph, mistakeOf(move.mark), x(move.ply), y(values[move.ply]));
    symbol.dataset.ply = move.ply;
    addShape(symbol, "title", {}, `${move.move} ${move.mark}`);
  }
  const legend = add(chart, "div", "arimaa-legend");
  for (const [mark, kind] of mistakes.length ? MISTAKES : []) {
    const item = add(legend, "span");
    addSymbol(addShape(item, "svg", { viewBox: "-6 -6 12 12" }), kind, 0, 0);
    item.append(`${mark} ${kind.name}`);
  }

  graph.addEventListener("click", (event) => {
    const box = graph.getBoundingClientRect();
    const share = (((event.clientX - box.left) / box.width) * width - left) / (right - left);
    const nearest = first + Math.round(Math.min(Math.max(share, 0), 1) * (last - first));
    go(0, Number(event.target.dataset.ply ?? nearest));
  });
  return (ply) => {
    marker.setAttribute("d", first <= ply && ply <= last ? `M${x(ply)} ${top}V${bottom}` : "");
  };
}
