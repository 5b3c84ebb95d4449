function render({ model, el }) {
  const root = add(el, "div", "arimaa arimaa-replay");
  root.tabIndex = 0;
  // Keeps JupyterLab from taking the arrow keys for itself.
  root.dataset.lmSuppressShortcuts = "true";
  const title = add(root, "div", "arimaa-title");
  const picture = add(root, "div", "arimaa-picture");
  const slider = add(root, "input");
  Object.assign(slider, { type: "range", min: 0, ariaLabel: "Position in the game" });
  const controls = add(root, "div", "arimaa-controls");
  const caption = add(root, "div", "arimaa-caption");

  // Answers to earlier requests must not pull the slider back while it is being dragged.
  let serial = 0;
  const send = (message) => model.send({ ...message, serial: (serial = 1 + Math.random()) });
  const go = (index) => {
    slider.value = index;
    send({ do: "show", index: slider.valueAsNumber });
  };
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

  slider.addEventListener("input", () => go(slider.value));
  byStep.addEventListener("change", () => send({ do: "unit", by_step: byStep.checked }));
  picture.addEventListener("click", () => root.focus());
  root.addEventListener("keydown", (event) => {
    if (!jumps[event.key]) return;
    event.preventDefault();
    event.stopPropagation();
    jumps[event.key][2]();
  });

  return follow(model, root, picture, (view) => {
    title.textContent = view.title;
    caption.textContent = view.caption;
    if (serial === 0 || serial === view.serial) {
      serial = 0;
      slider.max = view.last;
      slider.value = view.index;
      byStep.checked = view.by_step;
    }
  });
}

export default { render };
