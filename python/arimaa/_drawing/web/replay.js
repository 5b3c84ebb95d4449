// The least width in pixels of a move list beside the board.
const SIDE_WIDTH = 250;

// Fills the list with the game and its variations. Returns its moves in order, each with its
// button, and in a variation with the move that the variation branches from as its `parent`.
function showMoves(list, entries, go) {
  const [moves, latestAtDepth] = [[], []];
  list.replaceChildren();
  for (const entry of entries) {
    const row = add(list, "div", entry.depth ? "arimaa-variation" : "");
    row.style.marginLeft = `${Math.min(entry.depth, 6) * 12}px`;
    row.classList.toggle("arimaa-opens", Boolean(entry.opens));
    if (entry.move) {
      const button = addButton(row, entry.move, "", () => go(entry.line, entry.ply));
      // The keys reach every move, so Tab need not stop at each.
      button.tabIndex = -1;
      const kind = mistakeOf(entry.mark);
      if (entry.mark) add(button, "b", kind ? `arimaa-${kind.name}` : "", ` ${entry.mark}`);
      latestAtDepth[entry.depth] = { ...entry, button, parent: latestAtDepth[entry.depth - 1] };
      moves.push(latestAtDepth[entry.depth]);
    }
    if (entry.comment) add(row, "span", "arimaa-comment", entry.comment);
  }
  return moves;
}

function render({ model, el }) {
  let about = model.get("_about");
  const root = add(el, "div", "arimaa arimaa-replay");
  root.tabIndex = 0;
  add(root, "div", "arimaa-title", about.title);
  const columns = add(root, "div", "arimaa-columns");
  const [left, right] = [add(columns, "div", "arimaa-board"), add(columns, "div", "arimaa-side")];
  const stage = add(left, "div", "arimaa-stage");
  const picture = add(stage, "div", "arimaa-picture");
  const link = connect(model, root, picture, show);
  const slider = add(left, "input");
  Object.assign(slider, { type: "range", min: 0, ariaLabel: "Position in the game" });
  const controls = add(left, "div", "arimaa-controls");
  const trialControls = add(left, "div", "arimaa-controls");
  const caption = add(left, "div", "arimaa-caption");
  caption.ariaLive = "polite";

  const goToStop = (index) => {
    slider.value = index;
    link.send({ do: "show", index: slider.valueAsNumber });
  };
  const goTo = (line, ply) => link.send({ do: "go", line, ply });
  const choose = (line, ply) => {
    root.focus({ preventScroll: true });
    link.act(() => goTo(line, ply));
  };
  const markPly = addGraph(right, about, choose);
  const list = add(right, "div", "arimaa-moves");
  list.tabIndex = -1;
  let moves = showMoves(list, about.entries, choose);
  // The move that is shown, and the first move of the next variation in the list.
  let [current, nextVariation] = [undefined, undefined];
  // While a person enters a turn, the keys are the board's.
  let isEntering = false;

  const enter = () => nextVariation && goTo(nextVariation.line, nextVariation.ply);
  const leave = () => current?.line && goTo(current.parent?.line ?? 0, current.parent?.ply ?? 0);
  const jumps = {
    Home: ["|\u2039", "First (Home)", () => goToStop(0)],
    ArrowLeft: ["\u2039", "Back (\u2190)", () => goToStop(slider.valueAsNumber - 1)],
    ArrowRight: ["\u203a", "Forward (\u2192)", () => goToStop(slider.valueAsNumber + 1)],
    End: ["\u203a|", "Last (End)", () => goToStop(slider.max)],
    ArrowDown: ["\u2193", "Enter the next variation (\u2193)", enter],
    ArrowUp: ["\u2191", "Leave this variation (\u2191)", leave],
  };
  const buttons = {};
  for (const [key, [text, title, jump]] of Object.entries(jumps)) {
    buttons[key] = addButton(controls, text, title, () => link.act(jump));
  }
  addButton(controls, "Flip", "Turn the board round", () => link.act(() => link.send({ do: "flip" })));
  const showButtons = addListedButtons(trialControls, link);
  const label = add(trialControls, "label");
  const byStep = add(label, "input");
  byStep.type = "checkbox";
  label.append(" By step");
  // A saved page can neither take single steps nor try a move.
  trialControls.hidden = !about.has_kernel;
  const showSquares = about.has_kernel ? addSquares(root, stage, picture, link) : () => {};

  slider.addEventListener("input", () => link.isThinking() || goToStop(slider.value));
  byStep.addEventListener("change", () => {
    const by_step = byStep.checked;
    link.act(() => link.send({ do: "unit", by_step }));
  });
  root.addEventListener("keydown", (event) => {
    if (!jumps[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    // In a game without variations, up and down scroll the page as usual.
    if (buttons[event.key].hidden) return;
    event.preventDefault();
    event.stopPropagation();
    // A key that is held down must not run ahead of a slow kernel.
    if (!isEntering && !(event.repeat && link.isWaiting())) link.act(jumps[event.key][2]);
  });

  // Only the list scrolls, never the page.
  const reveal = () => {
    const row = current?.button.parentElement;
    const top = (row?.offsetTop ?? 0) - list.scrollTop;
    const room = Math.max(list.clientHeight - (row?.offsetHeight ?? 0), 0);
    if (top < 0 || top > room) list.scrollTop += top - room / 2;
  };
  const resizes = new ResizeObserver(() => {
    root.classList.toggle("arimaa-narrow", root.clientWidth < model.get("_view").size + SIDE_WIDTH);
    reveal();
  });
  resizes.observe(add(root, "div"));

  function showPlace({ line, ply }) {
    current = moves.find((move) => move.line === line && move.ply === ply);
    nextVariation = moves.slice(moves.indexOf(current) + 1).find((move) => move.opens);
    for (const move of moves) {
      move.button.ariaCurrent = move === current ? "true" : null;
      move.button.parentElement.classList.toggle("arimaa-followed", line > 0 && move.line === line);
    }
    let trunk = current;
    while (trunk?.line) trunk = trunk.parent;
    markPly(trunk?.ply ?? 0);
    root.classList.toggle("arimaa-off-main", line > 0);
    if (line) {
      const opening = moves.find((move) => move.line === line).move.split(" ")[0];
      caption.prepend(add(caption, "span", "arimaa-tag", `Variation from ${opening}`));
    }
    reveal();
  }

  function show(view) {
    if (about !== model.get("_about")) {
      about = model.get("_about");
      moves = showMoves(list, about.entries, choose);
    }
    isEntering = Boolean(view.targets);
    showSquares(view);
    showButtons(view.buttons);
    showCaption(caption, view);
    showPlace(view);
    [slider, ...Object.values(buttons)].forEach((control) => (control.disabled = isEntering));
    buttons.ArrowDown.disabled ||= !nextVariation;
    buttons.ArrowUp.disabled ||= !view.line;
    buttons.ArrowDown.hidden = buttons.ArrowUp.hidden = !moves.some((move) => move.opens);
    label.hidden = view.buttons?.some(([what]) => what === "back");
    // Answers to earlier requests must not pull the slider back while it is being dragged.
    if (!link.isWaiting()) {
      slider.max = view.last;
      slider.value = view.index;
      byStep.checked = view.by_step;
    }
  }
  return () => {
    resizes.disconnect();
    link.close();
  };
}
