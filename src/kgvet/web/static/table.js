// A table that the server searches, sorts and cuts into pages. The address keeps where it stands.

import { afterPause, bar, busy, button, empty, failure, h, put, select, small } from "./dom.js";
import { addressState, setAddressState } from "./memory.js";
import { count } from "./words.js";

const LIMIT = 25;

/**
 * `columns` are {title, meaning, sort, kind, cell}, and `load(query)` gives {total, rows}.
 * `filters` are {name, label, options, place}; one with no `place` stands beside the search box.
 * `nothing()` is shown when there are no rows, and nothing is searched or filtered.
 */
export function table({ columns, load, nothing, search, filters = [], controls = [], sort, loading = "Loading…" }) {
  const usual = { q: "", offset: 0, ...(sort && { sort, descending: true }) };
  for (const { name, options } of filters) usual[name] = options[0][0];
  const state = { ...usual, ...addressState() };
  const isUsual = (name) => String(state[name]) === String(usual[name]);
  const body = h("div", {}, busy(loading));
  let latest = 0;

  async function refresh(change = {}) {
    if (!element.isConnected) return;
    Object.assign(state, change);
    setAddressState(Object.fromEntries(Object.entries(state).filter(([name]) => !isUsual(name))));
    const turn = ++latest;
    body.ariaBusy = true;
    const page = await load({ ...state, limit: LIMIT }).catch((error) => ({ error }));
    if (turn !== latest) return;
    if (page.total && !page.rows.length) return refresh({ offset: LIMIT * Math.floor((page.total - 1) / LIMIT) });
    const focused = body.contains(document.activeElement) && document.activeElement.dataset.key;
    put(body, page.error ? [failure(page.error), button("Try again", () => refresh())] : render(page));
    body.ariaBusy = false;
    if (focused) body.querySelector(`[data-key="${focused}"]`)?.focus();
  }

  function heading({ title, meaning, sort: key, kind }) {
    const isSorted = Boolean(key) && key === state.sort;
    const descends = String(state.descending) === "true";
    const turn = () => refresh({ sort: key, descending: !(isSorted && descends), offset: 0 });
    const order = isSorted ? (descends ? "descending" : "ascending") : null;
    return h(
      "th",
      { scope: "col", class: kind, "aria-sort": order },
      key ? button(title, turn, { "data-key": key }) : title,
      meaning && small(meaning),
    );
  }

  function pager(total, shown) {
    const offset = Number(state.offset);
    const step = (text, by, disabled) =>
      button(text, () => refresh({ offset: Math.max(0, offset + by) }), { disabled, "data-key": text });
    return bar(
      h(
        "span",
        { class: "muted grow", role: "status" },
        `${count(offset + 1)} to ${count(offset + shown)} of ${count(total)}`,
      ),
      shown < total && [step("Previous", -LIMIT, offset === 0), step("Next", LIMIT, offset + shown >= total)],
    );
  }

  function render({ total, rows }) {
    const isNarrowed = !isUsual("q") || filters.some(({ name, place }) => !place && !isUsual(name));
    if (!total)
      return isNarrowed
        ? empty("Nothing matches", state.q ? "Try fewer words." : "Try another choice above.")
        : nothing();
    const cell = (row, { title, kind, cell: content }) =>
      h("td", { class: kind, "data-label": kind === "main" ? null : title }, content(row));
    const line = (row) =>
      h(
        "tr",
        {},
        columns.map((column) => cell(row, column)),
      );
    const head = h("thead", {}, h("tr", {}, columns.map(heading)));
    return [h("table", {}, head, h("tbody", {}, rows.map(line))), pager(total, rows.length)];
  }

  function filter({ name, label, options, place }) {
    const choice = select(label, options, state[name], () => refresh({ [name]: choice.value, offset: 0 }));
    state[name] = choice.value;
    place?.append(choice);
    return !place && choice;
  }

  const oninput = afterPause(120, () => refresh({ q: box.value, offset: 0 }));
  const box = h("input", {
    type: "search",
    value: state.q,
    maxlength: 500,
    placeholder: search,
    "aria-label": search,
    oninput,
  });
  const element = h("div", {}, bar(box, filters.map(filter), controls), body);
  return { element, refresh, state };
}
