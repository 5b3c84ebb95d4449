// Helpers for the widgets and the page. Text always goes in through textContent; only our own SVG is markup.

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

// Returns a function that shows the buttons of a view. Each keeps its element, and so the focus.
function addListedButtons(parent, send) {
  const [holder, buttons] = [add(parent, "span", "arimaa-listed"), new Map()];
  return (listed = []) => {
    buttons.forEach((button) => (button.hidden = !listed.some(([what]) => what === button.name)));
    for (const [what, text, label, isEnabled] of listed) {
      if (!buttons.has(what)) buttons.set(what, addButton(holder, "", "", () => send({ do: what })));
      const changes = { name: what, textContent: text, title: label, disabled: !isEnabled };
      Object.assign(buttons.get(what), changes);
    }
  };
}

const PATIENCE_MS = 4000;

// Calls `show` with the view now and whenever Python changes it. Returns `send` and the clean-up.
function connect(model, root, picture, show) {
  const captured = document.createElement("div");
  captured.className = "arimaa-captured";
  (picture.closest(".arimaa-stage") ?? picture).after(captured);
  const warning = document.createElement("div");
  Object.assign(warning, { className: "arimaa-warning", role: "alert" });
  root.prepend(warning);

  // JupyterLab gets the keys with Ctrl or Cmd, such as Ctrl+S. The others are the widget's.
  // Its shortcuts match the focused element itself, so that element must carry the attribute.
  const shareKey = ({ target, ctrlKey, metaKey }) => {
    if (!root.contains(target)) return;
    target.toggleAttribute("data-lm-suppress-shortcuts", !ctrlKey && !metaKey);
  };
  window.addEventListener("keydown", shareKey, true);

  let timer = null;
  const setSilent = (isSilent) => {
    clearTimeout(timer);
    timer = null;
    root.classList.toggle("arimaa-silent", isSilent);
    warning.textContent = isSilent
      ? "The kernel does not answer. Unless it is just busy, run this cell again."
      : "";
  };
  const send = (message) => {
    timer ??= setTimeout(() => setSilent(true), PATIENCE_MS);
    try {
      model.send(message);
    } catch {
      setSilent(true);
    }
  };
  const update = () => {
    const view = model.get("_view");
    setSilent(false);
    root.style.setProperty("--arimaa-size", `${view.size}px`);
    picture.innerHTML = view.svg;
    captured.innerHTML = view.captured;
    show(view);
  };
  // Jupyter tells when a kernel comes or goes, and any message shows which it was.
  const check = () => send({ do: "show again" });
  model.on("change:_view", update);
  model.on("comm_live_update", check);
  queueMicrotask(update);
  const close = () => {
    clearTimeout(timer);
    window.removeEventListener("keydown", shareKey, true);
    model.off("change:_view", update);
    model.off("comm_live_update", check);
  };
  return { send, close };
}
