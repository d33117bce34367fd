// Chooses the page from the address.

import { get } from "./api.js";
import { busy, button, failure, h, put } from "./dom.js";
import { keepName, nameBox, recallName } from "./memory.js";
import { constraintsPage, violationsPage } from "./pages/constraints.js";
import { homePage } from "./pages/home.js";
import { loadPage } from "./pages/load.js";
import { resultsPage } from "./pages/results.js";
import { auditPage, curatePage, reviewPage } from "./pages/review.js";
import { rulePage } from "./pages/rule.js";
import { rulesPage } from "./pages/rules.js";
import { writePage } from "./pages/write.js";
import { showWaits } from "./progress.js";

// Each page, and the link of the header that it comes under.
const PAGES = {
  "": [homePage, ""],
  load: [loadPage, ""],
  curate: [curatePage, "curate"],
  rules: [rulesPage, "rules"],
  rule: [rulePage, "rules"],
  write: [writePage, "rules"],
  review: [reviewPage, null],
  constraints: [constraintsPage, "constraints"],
  violations: [violationsPage, "constraints"],
  audit: [auditPage, "audit"],
  results: [resultsPage, "results"],
};
const main = document.querySelector("main");
const navigation = document.querySelector("header nav");
let leaving = new AbortController();

/** A page gets a `place` to fill, the `project`, a `signal` of its end, and `titled` for its heading. */
async function route() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  put(main, busy("Loading…"));
  try {
    const [first, ...rest] = location.hash.slice(2).split("?")[0].split("/").map(decodeURIComponent);
    const project = await get("project");
    if (signal.aborted) return;
    const [page, section] = PAGES[project.status ? (Object.hasOwn(PAGES, first) ? first : "") : "load"];
    navigation.hidden = !project.status;
    for (const each of navigation.children) each.ariaCurrent = each.hash === `#/${section}` ? "page" : null;
    document.querySelector("#project").textContent = project.status ? project.name : "";
    recallName(project.reviewer);

    const titled = (title, heading = title) => {
      if (!signal.aborted) document.title = `${title} · ${project.name} · kgvet`;
      return h("h1", {}, heading);
    };
    const place = h("div");
    put(main, place);
    if (document.activeElement !== nameBox) main.focus({ preventScroll: true });
    await page({ place, project, signal, titled, reload: route }, ...rest);
  } catch (error) {
    if (!signal.aborted) put(main, failure(error), button("Try again", route));
  }
}

function switchScheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.scheme = style.colorScheme = isDark ? "light" : "dark";
}

document.documentElement.style.colorScheme = localStorage.scheme ?? "";
document.querySelector("#theme").addEventListener("click", switchScheme);
nameBox.addEventListener("input", keepName);
nameBox.addEventListener("keydown", ({ key }) => key === "Enter" && main.focus());
addEventListener("hashchange", route);
showWaits(document.querySelector("#waiting"));
route();
