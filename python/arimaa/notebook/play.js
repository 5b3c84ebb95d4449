const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function render({ model, el }) {
  const root = add(el, "div", "arimaa arimaa-play");
  // Keeps JupyterLab from taking the keys for itself.
  root.dataset.lmSuppressShortcuts = "true";
  const stage = add(root, "div", "arimaa-stage");
  const picture = add(stage, "div", "arimaa-picture");
  const grid = add(stage, "div", "arimaa-grid");
  Object.assign(grid, { tabIndex: 0, role: "application" });
  grid.ariaLabel = "The board. Arrow keys choose a square, Enter picks it, and Escape lets go.";
  const cells = Array.from({ length: 64 }, () => add(grid, "div"));
  const controls = add(root, "div", "arimaa-controls");
  const caption = add(root, "div", "arimaa-caption");
  const spoken = add(root, "div", "arimaa-spoken");
  caption.ariaLive = spoken.ariaLive = "polite";

  const ask = (what) => () => send({ do: what });
  const end = addButton(controls, "", "Hand over to the opponent", ask("end"));
  const retry = addButton(controls, "Retry", "Ask the opponent again", ask("retry"));
  const undo = addButton(controls, "Undo", "Take back your last action", ask("undo"));
  const hint = addButton(controls, "Hint", "Show the engine's move", ask("hint"));
  addButton(controls, "Flip", "Turn the board round", ask("flip"));
  addButton(controls, "New game", "Start again; Undo brings this game back", ask("new"));
  const strength = add(controls, "select");
  strength.ariaLabel = "Strength";
  strength.addEventListener("change", () => send({ do: "strength", strength: +strength.value }));

  let view = { targets: {}, pieces: {} };
  let selected = null;
  // A second click lets go of a piece only if a first click took it.
  let isPicked = false;
  let pressed = null;
  let cursor = 52;

  const select = (square, byHand = false) => {
    selected = square in view.targets ? square : null;
    isPicked = byHand;
    for (const cell of cells) {
      const name = cell.dataset.square;
      const kinds = Object.values(view.targets[name] ?? {});
      cell.dataset.target = view.targets[selected]?.[name] ?? "";
      cell.dataset.mover = ["pull", "push"].find((kind) => kinds.includes(kind)) ?? kinds[0] ?? "";
      cell.classList.toggle("arimaa-selected", name === selected);
    }
  };
  const move = (from, to) => {
    send({ do: "move", from, to });
    select(null);
  };
  const pick = (square) => {
    if (view.targets[selected]?.[square]) move(selected, square);
    else if (square in view.targets) select(square === selected && isPicked ? null : square, true);
    else if (square in view.pieces) send({ do: "why", square });
    else if (selected) move(selected, square);
  };
  const cellAt = ({ clientX: x, clientY: y }) =>
    cells.find((cell) => {
      const { left, right, top, bottom } = cell.getBoundingClientRect();
      return left <= x && x < right && top <= y && y < bottom;
    });

  // The drawn piece follows the pointer. It is the use element that is centred in the cell.
  const pieceIn = (cell) => {
    const { left, right, top, bottom } = cell.getBoundingClientRect();
    return [...picture.querySelectorAll("svg > use")].find((piece) => {
      const box = piece.getBoundingClientRect();
      const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
      return left < x && x < right && top < y && y < bottom;
    });
  };
  const release = () => {
    pressed?.piece?.removeAttribute("transform");
    pressed = null;
  };

  // Nothing is decided until the pointer is let go, when it is clear whether this is a drag.
  grid.addEventListener("pointerdown", (event) => {
    const cell = cellAt(event);
    if (event.button !== 0 || !cell) return;
    const square = cell.dataset.square;
    pressed = { square, piece: pieceIn(cell), x: event.clientX, y: event.clientY };
    cursor = cells.indexOf(cell);
    cells.forEach((each) => each.classList.remove("arimaa-cursor"));
    grid.setPointerCapture(event.pointerId);
  });
  grid.addEventListener("pointermove", (event) => {
    if (!pressed?.piece?.isConnected) return;
    const [x, y] = [event.clientX - pressed.x, event.clientY - pressed.y];
    if (selected !== pressed.square && Math.hypot(x, y) > cells[0].clientWidth / 2) {
      select(pressed.square);
    }
    const scale = pressed.piece.ownerSVGElement.getScreenCTM().a;
    pressed.piece.setAttribute("transform", `translate(${x / scale} ${y / scale})`);
  });
  grid.addEventListener("pointerup", (event) => {
    const [from, to] = [pressed?.square, cellAt(event)?.dataset.square];
    release();
    if (from && from === to) pick(to);
    else if (from in view.pieces && to) move(from, to);
    else select(null);
  });
  grid.addEventListener("pointercancel", release);

  grid.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.shiftKey) return;
    if (event.key in ARROWS) {
      const within = (number) => Math.min(Math.max(number, 0), 7);
      const [right, down] = ARROWS[event.key];
      cursor = 8 * within((cursor >> 3) + down) + within((cursor % 8) + right);
    } else if (event.key === "Enter" || event.key === " ") pick(cells[cursor].dataset.square);
    else if (event.key === "Escape") select(null);
    else return;
    event.preventDefault();
    event.stopPropagation();
    cells.forEach((cell, index) => cell.classList.toggle("arimaa-cursor", index === cursor));
    const square = cells[cursor].dataset.square;
    spoken.textContent = `${square} ${view.pieces[square] ?? "empty"}`;
  });

  const { send, close } = connect(model, root, picture, (latest) => {
    view = latest;
    const [left, top, width, height] = view.squares.map((percent) => `${percent}%`);
    Object.assign(grid.style, { left, top, width, height });
    cells.forEach((cell, index) => {
      const at = view.flipped ? 63 - index : index;
      cell.dataset.square = "abcdefgh"[at % 8] + (8 - Math.floor(at / 8));
    });
    const movers = Object.keys(view.targets);
    select(movers.length === 1 ? movers[0] : view.selected);
    caption.textContent = view.caption;
    end.textContent = view.end_label;
    end.disabled = !view.can_end;
    undo.disabled = !view.can_undo;
    hint.disabled = !view.can_hint;
    retry.hidden = !view.can_retry;
    while (strength.length < view.strengths) {
      strength.add(new Option(`Strength ${strength.length + 1}`, strength.length + 1));
    }
    strength.value = view.strength;
    strength.hidden = !view.strength;
  });
  return close;
}

export default { render };
