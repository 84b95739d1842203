const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const on = (id, handler) => document.getElementById(id)?.addEventListener("click", handler);
const decisions = all(".decision");
let current = 0;

function light(held, failed) {
  all(".lit").forEach((node) => node.classList.remove("lit", "failed"));
  for (const index of [...held, ...failed]) {
    const node = document.getElementById(`n${index}`);
    node.classList.add("lit");
    node.classList.toggle("failed", failed.includes(index));
    const branch = node.closest("details");
    if (branch) branch.open = true;
  }
}

function lightPath({ dataset }) {
  const indices = (text) => text.split(" ").filter(Boolean);
  light([...indices(dataset.held), dataset.leaf], indices(dataset.failed));
}

function go(position) {
  if (!decisions[position]) return;
  current = position;
  decisions.forEach((section, index) => (section.hidden = index !== current));
  document.getElementById("previous").disabled = current === 0;
  document.getElementById("next").disabled = current === decisions.length - 1;
  const taken = decisions[current].querySelector(".taken");
  if (taken) lightPath(taken);
  else light([decisions[current].dataset.rule], []);
}

on("previous", () => go(current - 1));
on("next", () => go(current + 1));
on("unfold", () => all(".branch").forEach((branch) => (branch.open = true)));
on("fold", () => all(".branch").forEach((branch) => (branch.open = false)));
all(".path").forEach((button) => button.addEventListener("click", () => lightPath(button)));
document.addEventListener("keydown", ({ key }) => {
  if (key === "ArrowLeft") go(current - 1);
  if (key === "ArrowRight") go(current + 1);
});
go(0);
