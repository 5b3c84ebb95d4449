const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

// Lays squares over the picture, on which pieces move by click, drag or keyboard. Returns the
// function that shows a view on them. They are hidden in a view that has no `targets`.
function addSquares(root, stage, picture, link) {
  const grid = add(stage, "div", "arimaa-grid");
  Object.assign(grid, { tabIndex: 0, role: "application" });
  grid.ariaLabel = "The board. Arrow keys choose a square, Enter picks it, and Escape lets go.";
  const cells = Array.from({ length: 64 }, () => add(grid, "div"));
  const spoken = add(stage, "div", "arimaa-spoken");
  spoken.ariaLive = "polite";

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
    link.send({ do: "move", from, to });
    select(null);
  };
  const pick = (square) => {
    if (view.targets[selected]?.[square]) move(selected, square);
    else if (square in view.targets) select(square === selected && isPicked ? null : square, true);
    else if (square in view.pieces) link.send({ do: "why", square });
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
    if (event.button !== 0 || !cell || link.isThinking()) return;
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
    link.act(() => {
      if (from && from === to) pick(to);
      else if (from in view.pieces && to) move(from, to);
      else select(null);
    });
  });
  grid.addEventListener("pointercancel", release);

  // The arrow keys come back to the board from any of the widget's buttons.
  root.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.shiftKey) return;
    if (grid.hidden || event.target.matches("select")) return;
    const chosen = cells[cursor].dataset.square;
    const picks = event.key === "Enter" || event.key === " ";
    if (event.key in ARROWS) {
      const within = (number) => Math.min(Math.max(number, 0), 7);
      const [right, down] = ARROWS[event.key];
      cursor = 8 * within((cursor >> 3) + down) + within((cursor % 8) + right);
    } else if (picks && !event.target.matches("button, input")) link.act(() => pick(chosen));
    else if (event.key === "Escape") select(null);
    else return;
    event.preventDefault();
    event.stopPropagation();
    grid.focus({ preventScroll: true });
    cells.forEach((cell, index) => cell.classList.toggle("arimaa-cursor", index === cursor));
    const square = cells[cursor].dataset.square;
    spoken.textContent = `${square} ${view.pieces[square] ?? "empty"}`;
  });

  return (latest) => {
    grid.hidden = !latest.targets;
    if (grid.hidden) return;
    view = latest;
    const [left, top, width, height] = view.squares.map((percent) => `${percent}%`);
    Object.assign(grid.style, { left, top, width, height });
    cells.forEach((cell, index) => {
      const at = view.flipped ? 63 - index : index;
      cell.dataset.square = "abcdefgh"[at % 8] + (8 - Math.floor(at / 8));
    });
    const movers = Object.keys(view.targets);
    select(movers.length === 1 ? movers[0] : view.selected);
  };
}
