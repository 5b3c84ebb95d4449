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
function addListedButtons(parent, link) {
  const [holder, buttons] = [add(parent, "span", "arimaa-listed"), new Map()];
  const press = (what) => link.act(() => link.send({ do: what }));
  return (listed = []) => {
    buttons.forEach((button) => (button.hidden = !listed.some(([what]) => what === button.name)));
    for (const [what, text, label, isEnabled] of listed) {
      if (!buttons.has(what)) buttons.set(what, addButton(holder, "", "", () => press(what)));
      const changes = { name: what, textContent: text, title: label, disabled: !isEnabled };
      Object.assign(buttons.get(what), changes);
    }
  };
}

// Makes a change to a widget. If that disables, hides or removes the focused element, the focus
// goes to the board, or else to the widget, where the keys still work.
function keepingFocus(root, change) {
  const focused = root.getRootNode().activeElement;
  const wasInside = root.contains(focused);
  change();
  if (wasInside && (focused.disabled || focused.closest("[hidden]") || !root.contains(focused))) {
    (root.querySelector(".arimaa-grid:not([hidden])") ?? root).focus({ preventScroll: true });
  }
}

const PATIENCE_MS = 4000;

// Calls `show` with the view now and whenever Python changes it. Returns the link to Python.
//
// Input goes through `link.act`, which holds it until the last message has been answered, so that
// it acts on the position that the earlier input led to. While Python thinks, or does not answer,
// input is dropped: it would be played in a position that the person has not seen.
function connect(model, root, picture, show) {
  const captured = document.createElement("div");
  captured.className = "arimaa-captured";
  picture.parentElement.after(captured);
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
  let isSilent = false;
  let isThinking = false;
  // The serial number of the message that awaits its answer, or 0.
  let awaited = 0;
  const held = [];

  const setSilent = (silent) => {
    clearTimeout(timer);
    timer = null;
    root.classList.toggle("arimaa-silent", (isSilent = silent));
    warning.textContent = silent
      ? "Waiting for the kernel, which may be busy. If it was restarted, run this cell again."
      : "";
  };
  const send = (message) => {
    timer ??= setTimeout(() => setSilent(true), PATIENCE_MS);
    root.ariaBusy = true;
    try {
      model.send({ ...message, serial: (awaited = 1 + Math.random()) });
    } catch {
      setSilent(true);
    }
  };
  // Jupyter tells when a kernel comes or goes, and any message shows which it was.
  const check = () => send({ do: "show again" });
  const act = (action) => {
    if (isSilent) check();
    else if (isThinking) return;
    else if (awaited) held.push(action);
    else action();
  };
  const update = () => {
    const view = model.get("_view");
    setSilent(false);
    if (awaited === view.serial) awaited = 0;
    root.classList.toggle("arimaa-thinking", (isThinking = Boolean(view.is_busy)));
    root.ariaBusy = isThinking || awaited !== 0;
    root.style.setProperty("--arimaa-size", `${view.size}px`);
    picture.innerHTML = view.svg;
    captured.innerHTML = view.captured;
    keepingFocus(root, () => show(view));
    if (isThinking) held.length = 0;
    while (held.length && !awaited) held.shift()();
  };
  model.on("change:_view", update);
  model.on("comm_live_update", check);
  queueMicrotask(update);
  const close = () => {
    clearTimeout(timer);
    window.removeEventListener("keydown", shareKey, true);
    model.off("change:_view", update);
    model.off("comm_live_update", check);
  };
  return { send, act, close, isWaiting: () => awaited !== 0, isThinking: () => isThinking };
}

// Shows a view's caption, with its comment or notice below.
function showCaption(caption, view) {
  caption.textContent = view.caption;
  if (view.comment) add(caption, "div", "arimaa-comment", view.comment);
  if (view.notice) add(caption, "div", "arimaa-notice", view.notice);
}
