// A box in which a relation or an entity is chosen by its name.

import { get } from "./api.js";
import { afterPause, capital, h, put, small } from "./dom.js";
import { newId } from "./memory.js";
import { count, counted } from "./words.js";

/**
 * `query()` says what to search for, as the call `terms` takes it. `own` are further choices, such as
 * variables. `onchoice` gets a {term, name}; or null, while what is typed has not been chosen.
 */
export function picker({ label, text = "", query, own = [], onchoice }) {
  const list = h("div", { role: "listbox", id: newId(), "aria-label": label, hidden: true });
  let choices = [];
  let active = -1;
  let latest = 0;

  function show(isOpen) {
    if (!isOpen) latest += 1;
    list.hidden = !isOpen;
    box.ariaExpanded = isOpen;
  }

  function activate(at) {
    active = at;
    const options = [...list.querySelectorAll("[role=option]")];
    for (const each of options) each.ariaSelected = each === options[at];
    box.setAttribute("aria-activedescendant", options[at]?.id ?? "");
    options[at]?.scrollIntoView({ block: "nearest" });
  }

  function choose(choice) {
    box.value = choice.name;
    show(false);
    onchoice(choice);
  }

  function option(choice, at) {
    const id = choice.term !== choice.name && !choice.is_variable && choice.term.split(/[/#]/).at(-1);
    const about = [id, choice.facts > 0 && counted(choice.facts, "fact"), choice.description].filter(Boolean);
    const attributes = { role: "option", id: `${list.id}-${at}`, onclick: () => choose(choice) };
    return h("div", attributes, h("bdi", {}, choice.name), about.length > 0 && small(about.join(" · ")));
  }

  async function search(q) {
    const turn = ++latest;
    const { total, rows, error } = await get("terms", { ...query(), q }).catch((error) => ({ rows: [], error }));
    if (turn !== latest || document.activeElement !== box) return;
    choices = [...own.filter(({ name }) => name.toLowerCase().startsWith(q.trim().toLowerCase())), ...rows];
    const more = total > rows.length && small(`And ${count(total - rows.length)} more. Type to narrow them down.`);
    const none = !choices.length && small(error ? capital(error.message) : "Nothing in the graph has this name.");
    put(list, choices.map(option), more, none);
    show(true);
    activate(-1);
  }

  const searchSoon = afterPause(100, () => search(box.value));

  function oninput() {
    onchoice(own.find(({ name }) => name.toLowerCase() === box.value.trim().toLowerCase()) ?? null);
    activate(-1);
    searchSoon();
  }

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && list.hidden) search(box.value);
    else if (list.hidden) return;
    else if (step) activate((Math.max(active, Math.min(-step, 0)) + step + choices.length) % choices.length);
    else if (event.key === "Enter" && choices[active]) choose(choices[active]);
    else if (event.key === "Escape") show(false);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  const box = h("input", {
    role: "combobox",
    value: text,
    maxlength: 500,
    placeholder: label,
    autocomplete: "off",
    "aria-label": label,
    "aria-controls": list.id,
    "aria-expanded": false,
    oninput,
    onkeydown,
    onclick: () => {
      box.select();
      search("");
    },
    onblur: () => show(false),
  });
  list.addEventListener("mousedown", (event) => event.preventDefault()); // The box keeps the focus.
  return { element: h("div", { class: "picker" }, box, list), box };
}
