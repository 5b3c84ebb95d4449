// Helpers for both widgets. Text always goes in through textContent; only our own SVG is markup.

function add(parent, tag, className = "", text = "") {
  const element = document.createElement(tag);
  element.className = className;
  element.textContent = text;
  parent.append(element);
  return element;
}

function addButton(parent, text, label, onClick) {
  const button = add(parent, "button", "", text);
  button.type = "button";
  button.title = label;
  button.addEventListener("click", onClick);
  return button;
}

// Calls `show` with the view now and whenever Python changes it. Returns the clean-up.
function follow(model, root, picture, show) {
  const update = () => {
    const view = model.get("_view");
    root.style.width = `${view.size}px`;
    picture.innerHTML = view.svg;
    show(view);
  };
  model.on("change:_view", update);
  update();
  return () => model.off("change:_view", update);
}
