// The moves of the game and its variations, as buttons. Returns them by line and ply.
function addMoves(parent, entries, go) {
  const buttons = new Map();
  for (const entry of entries) {
    const row = add(parent, "div", entry.depth ? "arimaa-variation" : "");
    row.style.marginLeft = `${Math.min(entry.depth, 6) * 12}px`;
    row.classList.toggle("arimaa-opens", Boolean(entry.opens));
    if (entry.move) {
      const button = addButton(row, entry.move, "", () => go(entry.line, entry.ply));
      const kind = entry.mark[0] === "?" ? "arimaa-mistake" : "";
      if (entry.mark) add(button, "b", kind, ` ${entry.mark}`);
      buttons.set(`${entry.line} ${entry.ply}`, button);
    }
    if (entry.comment) add(row, "span", "arimaa-comment", entry.comment);
  }
  return buttons;
}

// Gold's advantage after each move. Returns a function that marks a ply, or none.
function addGraph(parent, values, marks, go) {
  const known = values.flatMap((value, ply) => (value === null ? [] : [[ply, value]]));
  if (!known.length) return () => {};
  const shape = (within, tag, attributes) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
    return within.appendChild(element);
  };
  const [width, height, first, last] = [300, 80, known[0][0], known.at(-1)[0]];
  const x = (ply) => (width * (ply - first)) / Math.max(last - first, 1);
  const y = (value) => height / 2 - value * (height / 2 - 4);
  const graph = shape(parent, "svg", { viewBox: `0 0 ${width} ${height}`, class: "arimaa-graph" });
  shape(graph, "title", {}).textContent = "The value for gold after each move";
  shape(graph, "rect", { width, height, fill: "#46505e" });
  const points = known.map(([ply, value]) => `${x(ply)},${y(value)}`).join(" ");
  const corners = `${width},${y(known.at(-1)[1])} ${width},${height} 0,${height}`;
  shape(graph, "polygon", { points: `${points} ${corners}`, fill: "#f6c343" });
  shape(graph, "path", { d: `M0 ${y(0)}H${width}`, stroke: "#fff8", "stroke-dasharray": 3 });
  for (const [ply, value] of known.filter(([ply]) => marks[ply][0] === "?")) {
    shape(graph, "circle", { cx: x(ply), cy: y(value), r: 3, fill: "#dc2626", stroke: "#fff" });
  }
  const marker = shape(graph, "path", { stroke: "#38bdf8", "stroke-width": 2 });
  graph.addEventListener("click", (event) => {
    const box = graph.getBoundingClientRect();
    go(0, first + Math.round(((event.clientX - box.left) / box.width) * (last - first)));
  });
  return (ply) => marker.setAttribute("d", ply === null ? "" : `M${x(ply)} 0V${height}`);
}

function render({ model, el }) {
  const about = model.get("_about");
  const root = add(el, "div", "arimaa arimaa-replay");
  root.tabIndex = 0;
  add(root, "div", "arimaa-title", about.title);
  const columns = add(root, "div", "arimaa-columns");
  const [left, right] = [add(columns, "div", "arimaa-board"), add(columns, "div", "arimaa-side")];
  const stage = add(left, "div", "arimaa-stage");
  const picture = add(stage, "div", "arimaa-picture");
  const slider = add(left, "input");
  Object.assign(slider, { type: "range", min: 0, ariaLabel: "Position in the game" });
  const controls = add(left, "div", "arimaa-controls");
  const caption = add(left, "div", "arimaa-caption");
  caption.ariaLive = "polite";

  // Answers to earlier requests must not pull the slider back while it is being dragged.
  let serial = 0;
  const send = (message) => link.send({ ...message, serial: (serial = 1 + Math.random()) });
  const go = (index) => {
    slider.value = index;
    send({ do: "show", index: slider.valueAsNumber });
  };
  const goTo = (line, ply) => send({ do: "go", line, ply });
  const markPly = addGraph(right, about.values, about.marks, goTo);
  const list = add(right, "div", "arimaa-moves");
  const moves = addMoves(list, about.entries, goTo);
  let current = null;
  const jumps = {
    Home: ["|\u2039", "First", () => go(0)],
    ArrowLeft: ["\u2039", "Back", () => go(slider.valueAsNumber - 1)],
    ArrowRight: ["\u203a", "Forward", () => go(slider.valueAsNumber + 1)],
    End: ["\u203a|", "Last", () => go(slider.max)],
  };
  Object.values(jumps).forEach((jump) => addButton(controls, ...jump));
  addButton(controls, "Flip", "Turn the board round", () => send({ do: "flip" }));
  const label = add(controls, "label");
  const byStep = add(label, "input");
  byStep.type = "checkbox";
  label.append(" By step");
  // A saved page can neither take single steps nor try a move.
  label.hidden = !about.has_kernel;
  const showSquares = about.has_kernel ? addSquares(stage, picture, send) : () => {};
  const showButtons = addListedButtons(controls, send);

  slider.addEventListener("input", () => go(slider.value));
  byStep.addEventListener("change", () => send({ do: "unit", by_step: byStep.checked }));
  picture.addEventListener("click", () => root.focus());
  root.addEventListener("keydown", (event) => {
    if (!jumps[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    jumps[event.key][2]();
  });

  const link = connect(model, root, picture, (view) => {
    showSquares(view);
    showButtons(view.buttons);
    caption.textContent = view.caption;
    add(caption, "div", "arimaa-comment", view.comment);
    markPly(view.line ? null : view.ply);
    current?.removeAttribute("aria-current");
    current = moves.get(`${view.line} ${view.ply}`);
    current?.setAttribute("aria-current", "true");
    // Only the list scrolls, never the page.
    const top = (current?.offsetTop ?? 0) - list.scrollTop;
    if (top < 0 || top > list.clientHeight - 30) list.scrollTop += top - list.clientHeight / 2;
    if (serial === 0 || serial === view.serial) {
      serial = 0;
      slider.max = view.last;
      slider.value = view.index;
      byStep.checked = view.by_step;
    }
  });
  return link.close;
}
