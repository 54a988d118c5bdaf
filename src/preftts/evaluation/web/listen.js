"use strict";

const CHOICES = [["a", "A", "1"], ["tie", "Tie", "2"], ["b", "B", "3"], ["na", "Not applicable", "0"]];
const PLAY_KEYS = { a: "a", b: "b", r: "reference" };
const byId = (id) => document.getElementById(id);

let state, answers, played, active, saving = false;

async function post(path, body) {
  saving = true;
  try {
    const response = await fetch(path, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`status ${response.status}`);
    state = await response.json();
    byId("error").textContent = "";
    show();
  } catch (error) {
    byId("error").textContent = `That was not saved (${error.message}). Please try again.`;
    byId("welcome").hidden = Boolean(state);
  } finally {
    saving = false;
  }
}

function join(name) {
  sessionStorage.setItem("listener", name);
  byId("who").textContent = name;
  post("join", { name });
}

const turnPath = () => `turns/${state.token}/${state.turn.position}`;

function show() {
  const turn = state.turn;
  byId("welcome").hidden = true;
  byId("leave").hidden = false;
  byId("trial").hidden = !turn;
  byId("thanks").hidden = Boolean(turn);
  for (const side of Object.values(PLAY_KEYS)) byId(side).pause();
  if (!turn) return;
  [answers, played, active] = [{}, new Set(), 0];
  Object.assign(byId("progress"), { max: state.trials, value: turn.position });
  byId("count").textContent = `${turn.position + 1} of ${state.trials}`;
  byId("text").textContent = turn.text;
  byId("reference-row").hidden = !turn.has_reference;
  for (const side of ["a", "b", ...(turn.has_reference ? ["reference"] : [])]) {
    byId(side).src = `${turnPath()}/${side}`;
  }
  byId("questions").replaceChildren(...state.questions.map(question));
  refresh();
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function question([, wording], number) {
  const buttons = CHOICES.filter(([value]) => value !== "na" || state.may_not_apply).map(
    ([value, label, key]) =>
      element("button", { value, onclick: () => choose(number, value) }, `${label} `, element("kbd", {}, key)),
  );
  return element("fieldset", {}, element("legend", {}, wording), element("div", { className: "choices" }, ...buttons));
}

function choose(number, value) {
  answers[state.questions[number][0]] = value;
  active = Math.min(number + 1, state.questions.length - 1);
  refresh();
}

function refresh() {
  [...byId("questions").children].forEach((fieldset, number) => {
    fieldset.classList.toggle("active", number === active);
    for (const button of fieldset.querySelectorAll("button")) {
      button.setAttribute("aria-pressed", answers[state.questions[number][0]] === button.value);
    }
  });
  const heard = played.has("a") && played.has("b");
  const answered = Object.keys(answers).length === state.questions.length;
  byId("next").disabled = !(heard && answered);
  byId("hint").textContent = heard ? "" : "Play A and B first.";
}

byId("welcome").addEventListener("submit", (event) => {
  event.preventDefault();
  join(byId("name").value);
});
byId("change").addEventListener("click", () => sessionStorage.removeItem("listener"));
byId("next").addEventListener("click", () => saving || post(turnPath(), answers));

document.addEventListener("play", (event) => {
  for (const audio of document.querySelectorAll("audio")) if (audio !== event.target) audio.pause();
  played.add(event.target.id);
  refresh();
}, true);

document.addEventListener("keydown", (event) => {
  if (!state?.turn || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const side = PLAY_KEYS[event.key.toLowerCase()];
  const choice = CHOICES.find(([, , key]) => key === event.key)?.[0];
  const move = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (side && (side !== "reference" || state.turn.has_reference)) {
    byId(side).currentTime = 0;
    byId(side).play().catch(() => {}); // the next key may interrupt it
  } else if (choice && (choice !== "na" || state.may_not_apply)) {
    choose(active, choice);
  } else if (move) {
    active = (active + move + state.questions.length) % state.questions.length;
    refresh();
  } else if (event.key === "Enter" && event.target.id !== "change") {
    byId("next").click();
  } else {
    return;
  }
  event.preventDefault();
});

const returning = sessionStorage.getItem("listener");
if (returning) join(returning);
else byId("welcome").hidden = false;
