// A board to move on, with the buttons that Python lists. It serves for games and for puzzles.
function render({ model, el }) {
  const root = add(el, "div", "arimaa arimaa-play");
  root.tabIndex = -1;
  const title = add(root, "div", "arimaa-title");
  const stage = add(root, "div", "arimaa-stage");
  const picture = add(stage, "div", "arimaa-picture");
  const link = connect(model, root, picture, show);
  const showSquares = addSquares(root, stage, picture, link);
  const controls = add(root, "div", "arimaa-controls");
  const showButtons = addListedButtons(controls, link);
  const caption = add(root, "div", "arimaa-caption");
  caption.ariaLive = "polite";
  const opponent = add(root, "div", "arimaa-controls arimaa-opponent");
  const level = add(opponent, "select");
  const aboutLevel = add(opponent, "div", "arimaa-aside");
  level.ariaLabel = "Level";
  level.addEventListener("change", () => {
    const chosen = Number(level.value);
    link.act(() => link.send({ do: "level", level: chosen }));
  });

  function show(view) {
    showSquares(view);
    showButtons(view.buttons);
    showCaption(caption, view);
    title.textContent = view.title ?? "";
    while (level.length < view.levels) {
      level.add(new Option(`Level ${level.length + 1}`, level.length + 1));
    }
    level.value = view.level;
    aboutLevel.textContent = view.about_level;
    opponent.hidden = !view.level;
  }
  return link.close;
}
