"use strict";

// One clip at a time.
document.addEventListener("play", (event) => {
  for (const audio of document.querySelectorAll("audio")) if (audio !== event.target) audio.pause();
}, true);

const rival = document.getElementById("rival");
const direction = document.getElementById("direction");

function reorder() {
  const list = document.getElementById("examples");
  const weights = new Map();
  for (const take of list.querySelectorAll("[data-system]")) {
    const picked = take.classList.toggle("picked", take.dataset.system === rival.value);
    const gain = Number(take.dataset.gain);
    const sign = Number(direction.value) || Math.sign(gain);
    if (picked) weights.set(take.closest(".example"), sign * gain);
  }
  list.append(...[...weights.keys()].sort((one, other) => weights.get(other) - weights.get(one)));
}

if (rival) {
  for (const select of [rival, direction]) select.addEventListener("change", reorder);
  reorder();
}
