// A table that the server searches, sorts and cuts into pages, so that it stays quick at any size.

import { busy, count, empty, failure, h, put } from "./dom.js";

const LIMIT = 25;

/**
 * `columns` are {title, meaning, sort, kind, cell}; `load(query)` gives {total, rows}.
 * `nothing()` is shown when there are no rows and no search.
 */
export function table({ columns, load, nothing, search, controls = [], query = {}, loading = "Loading…" }) {
  const body = h("div", {}, busy(loading));
  const state = { q: "", offset: 0, limit: LIMIT, ...query };
  let latest = 0;
  let typing;

  async function refresh(change = {}) {
    Object.assign(state, change);
    const turn = ++latest;
    body.classList.add("faint");
    const shown = await load({ ...state }).then(render, failure);
    if (turn !== latest) return;
    const focused = body.contains(document.activeElement) && document.activeElement.dataset.key;
    put(body, shown).classList.remove("faint");
    [...body.querySelectorAll("[data-key]")].find((each) => each.dataset.key === focused)?.focus();
  }

  function heading({ title, meaning, sort, kind }) {
    const sorted = sort && sort === state.sort;
    const turn = () => refresh({ sort, descending: !(sorted && state.descending), offset: 0 });
    return h(
      "th",
      { scope: "col", class: kind, "aria-sort": sorted && (state.descending ? "descending" : "ascending") },
      sort ? h("button", { onclick: turn, "data-key": sort }, title) : title,
      meaning && h("small", {}, meaning),
    );
  }

  function render({ total, rows }) {
    if (!total) return state.q ? empty("Nothing matches", "Try fewer or shorter words.") : nothing();
    const cell = (row, { title, kind, cell }) => h("td", { class: kind, "data-label": kind !== "main" && (title || null) }, cell(row));
    const step = (text, by, disabled) =>
      h("button", { disabled, "data-key": text, onclick: () => refresh({ offset: state.offset + by }) }, text);
    const end = state.offset + rows.length;
    return [
      h(
        "table",
        {},
        h("thead", {}, h("tr", {}, columns.map(heading))),
        h("tbody", {}, rows.map((row) => h("tr", {}, columns.map((column) => cell(row, column))))),
      ),
      h(
        "div",
        { class: "bar" },
        h("span", { class: "muted grow", role: "status" }, `${count(Math.min(state.offset + 1, end))} to ${count(end)} of ${count(total)}`),
        total > LIMIT && [step("Previous", -LIMIT, state.offset === 0), step("Next", LIMIT, end >= total)],
      ),
    ];
  }

  function oninput({ target }) {
    clearTimeout(typing);
    typing = setTimeout(() => refresh({ q: target.value, offset: 0 }), 120);
  }

  const box = h("input", { type: "search", placeholder: search, "aria-label": search, oninput });
  return { element: h("div", {}, h("div", { class: "bar" }, box, controls), body), refresh };
}
