const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const on = (id, handler) => byId(id)?.addEventListener("click", handler);
const decisions = all(".decision");
let current = 0;

function unfoldTo(node) {
  for (let part = node; (part = part.parentElement.closest("details")); ) part.open = true;
}

// Light the way to a leaf or a rule, and give that end.
function light(end, visits = []) {
  all(".lit").forEach((node) => node.classList.remove("lit", "failed"));
  for (const [index, holds] of [...visits, [end, true]]) {
    byId(`n${index}`).classList.add("lit");
    byId(`n${index}`).classList.toggle("failed", !holds);
  }
  unfoldTo(byId(`n${end}`));
  return byId(`n${end}`);
}

function follow(button) {
  const decision = button.closest(".decision");
  const visits = JSON.parse(button.dataset.visits);
  const { caption, tBodies } = decision.querySelector(".answers");
  all(".path", decision).forEach((each) => each.setAttribute("aria-pressed", each === button));
  caption.textContent = `The way of ${button.firstChild.textContent} to leaf ${button.dataset.leaf}`;
  tBodies[0].replaceChildren();
  for (const [index, holds, bindings] of visits) {
    const row = tBodies[0].insertRow();
    row.insertCell().textContent = byId(`n${index}`).querySelector(".test").textContent;
    row.insertCell().textContent = (holds ? "yes" : "no") + (bindings ? `: ${bindings}` : "");
  }
  return light(button.dataset.leaf, visits);
}

function go(position) {
  if (!decisions[position]) return;
  current = position;
  const last = current === decisions.length - 1;
  decisions.forEach((section, index) => (section.hidden = index !== current));
  byId("position").textContent = `Decision ${current + 1} of ${decisions.length}`;
  byId("ending").hidden = !last;
  // A button that is truly disabled would drop the keyboard's focus.
  byId("previous").setAttribute("aria-disabled", current === 0);
  byId("next").setAttribute("aria-disabled", last);
  const chosen = decisions[current].querySelector(".path.chosen");
  return chosen ? follow(chosen) : light(decisions[current].dataset.rule);
}

const reveal = (node) => node?.scrollIntoView({ block: "nearest", inline: "nearest" });
on("previous", () => reveal(go(current - 1)));
on("next", () => reveal(go(current + 1)));
on("unfold", () => all(".branch").forEach((branch) => (branch.open = true)));
on("fold", () => all(".branch").forEach((branch) => (branch.open = false)));
all(".path").forEach((button) => button.addEventListener("click", () => reveal(follow(button))));
for (const link of all("#refused a")) {
  link.addEventListener("click", (event) => {
    // In a notebook's frame, the link would load the notebook's own address.
    if (location.protocol === "about:") event.preventDefault();
    const leaf = byId(link.hash.slice(1));
    unfoldTo(leaf);
    leaf.focus();
  });
}
document.addEventListener("keydown", ({ key, target, altKey, metaKey }) => {
  if (altKey || metaKey || target.scrollWidth > target.clientWidth) return; // the browser's keys
  if (key === "ArrowLeft") reveal(go(current - 1));
  if (key === "ArrowRight") reveal(go(current + 1));
});
go(0);
