// A board to move on, with the buttons that Python lists. It serves for games and for puzzles.
function render({ model, el }) {
  const root = add(el, "div", "arimaa arimaa-play");
  const title = add(root, "div", "arimaa-title");
  const stage = add(root, "div", "arimaa-stage");
  const picture = add(stage, "div", "arimaa-picture");
  const ask = (message) => send(message);
  const showSquares = addSquares(stage, picture, ask);
  const controls = add(root, "div", "arimaa-controls");
  const showButtons = addListedButtons(controls, ask);
  const level = add(controls, "select");
  level.ariaLabel = "Level";
  level.addEventListener("change", () => send({ do: "level", level: Number(level.value) }));
  const caption = add(root, "div", "arimaa-caption");
  caption.ariaLive = "polite";

  const { send, close } = connect(model, root, picture, (view) => {
    showSquares(view);
    showButtons(view.buttons);
    title.textContent = view.title ?? "";
    caption.textContent = view.caption;
    while (level.length < view.levels) {
      level.add(new Option(`Level ${level.length + 1}`, level.length + 1));
    }
    level.value = view.level;
    level.hidden = !view.level;
  });
  return close;
}
