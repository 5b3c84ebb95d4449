// A saved page has no kernel. This stands in for one, and answers from views that were drawn before.

const game = JSON.parse(document.getElementById("game").textContent);
const listeners = [];
let [line, ply, flipped, serial] = [0, 0, game.flipped, 0];

function currentView() {
  // Before a variation's first move, one is back in the line that it left.
  while (line && ply <= game.lines[line].first) line = game.lines[line].parent;
  const { first, views } = game.lines[line];
  const [view, last] = [views[ply - first], first + views.length - 1];
  const joined = (numbers) => numbers.map((number) => game.fragments[number]).join("");
  const [svg, captured] = [joined(view.pictures[Number(flipped)]), joined(view.captured)];
  return { ...view, svg, captured, size: game.size, index: ply, last, serial };
}

const model = {
  get: (name) => (name === "_about" ? game.about : currentView()),
  on: (event, listener) => event === "change:_view" && listeners.push(listener),
  send(message) {
    if (message.do === "show") ply = message.index;
    if (message.do === "go") ({ line, ply } = message);
    if (message.do === "flip") flipped = !flipped;
    serial = message.serial;
    listeners.forEach((listener) => listener());
  },
};
render({ model, el: document.body });
document.querySelector(".arimaa").focus({ preventScroll: true });
