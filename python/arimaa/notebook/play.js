function render({ model, el }) {
  const root = add(el, "div", "arimaa arimaa-play");
  const stage = add(root, "div", "arimaa-stage");
  const picture = add(stage, "div", "arimaa-picture");
  const grid = add(stage, "div", "arimaa-grid");
  const cells = Array.from({ length: 64 }, () => add(grid, "div"));
  const controls = add(root, "div", "arimaa-controls");
  const caption = add(root, "div", "arimaa-caption");
  caption.ariaLive = "polite";
  const ask = (what) => () => model.send({ do: what });
  const end = addButton(controls, "", "Hand over to the opponent", ask("end"));
  const undo = addButton(controls, "Undo", "Take back your last step", ask("undo"));
  addButton(controls, "Flip", "Turn the board round", ask("flip"));
  addButton(controls, "New game", "Start again", ask("new"));

  let targets = {};
  let selected = null;
  let dragged = null;

  const select = (square) => {
    selected = square in targets ? square : null;
    for (const cell of cells) {
      const name = cell.dataset.square;
      const kinds = Object.values(targets[name] ?? {});
      cell.dataset.target = targets[selected]?.[name] ?? "";
      cell.dataset.mover = ["pull", "push"].find((kind) => kinds.includes(kind)) ?? kinds[0] ?? "";
      cell.classList.toggle("arimaa-selected", name === selected);
    }
  };
  const moveTo = (square) => {
    if (!targets[selected]?.[square]) return false;
    model.send({ do: "move", from: selected, to: square });
    select(null);
    return true;
  };
  const squareAt = (event) =>
    cells.find((cell) => {
      const { left, right, top, bottom } = cell.getBoundingClientRect();
      const { clientX: x, clientY: y } = event;
      return left <= x && x < right && top <= y && y < bottom;
    })?.dataset.square;

  // The drawn piece follows the pointer. It is the use element that is centred in the cell.
  const pieceAt = (event) => {
    const cell = event.target.getBoundingClientRect();
    return [...picture.querySelectorAll("svg > use")].find((piece) => {
      const box = piece.getBoundingClientRect();
      const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
      return cell.left < x && x < cell.right && cell.top < y && y < cell.bottom;
    });
  };
  const drop = () => {
    dragged?.piece?.removeAttribute("transform");
    dragged = null;
  };

  grid.addEventListener("pointerdown", (event) => {
    const square = squareAt(event);
    if (event.button !== 0 || moveTo(square)) return;
    const again = square === selected && Object.keys(targets).length > 1;
    select(square);
    if (!selected) return;
    dragged = { piece: pieceAt(event), x: event.clientX, y: event.clientY, again };
    grid.setPointerCapture(event.pointerId);
  });
  grid.addEventListener("pointermove", (event) => {
    if (!dragged?.piece?.isConnected) return;
    const scale = 1 / dragged.piece.ownerSVGElement.getScreenCTM().a;
    const [x, y] = [(event.clientX - dragged.x) * scale, (event.clientY - dragged.y) * scale];
    dragged.piece.setAttribute("transform", `translate(${x} ${y})`);
  });
  grid.addEventListener("pointerup", (event) => {
    if (dragged && !moveTo(squareAt(event)) && dragged.again) select(null);
    drop();
  });
  grid.addEventListener("pointercancel", drop);

  return follow(model, root, picture, (view) => {
    const [left, top, width, height] = view.squares.map((percent) => `${percent}%`);
    Object.assign(grid.style, { left, top, width, height });
    cells.forEach((cell, index) => {
      const at = view.flipped ? 63 - index : index;
      cell.dataset.square = "abcdefgh"[at % 8] + (8 - Math.floor(at / 8));
    });
    targets = view.targets;
    const movers = Object.keys(targets);
    select(movers.length === 1 ? movers[0] : null);
    caption.textContent = view.caption;
    end.textContent = view.end_label;
    end.disabled = !view.can_end;
    undo.disabled = !view.can_undo;
  });
}

export default { render };
