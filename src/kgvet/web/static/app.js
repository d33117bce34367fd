// Chooses the page from the address.

import { get } from "./api.js";
import { busy, failure, h, put } from "./dom.js";
import { resultsPage } from "./results.js";
import { auditPage, reviewPage } from "./review.js";
import { rulesPage } from "./rules.js";

const PAGES = { rules: rulesPage, review: reviewPage, audit: auditPage, results: resultsPage };
const main = document.querySelector("main");
const name = document.querySelector("#reviewer");
let leaving = new AbortController();

async function route() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  put(main, busy("Loading…"));
  try {
    const [first, ...rest] = location.hash.slice(2).split("/").map(decodeURIComponent);
    const page = Object.hasOwn(PAGES, first) ? first : "rules";
    for (const link of document.querySelectorAll("header nav a")) {
      link.ariaCurrent = link.hash.startsWith(`#/${page}`) ? "page" : null;
    }
    const project = await get("project");
    if (signal.aborted) return;
    document.title = `${project.name} · kgvet`;
    document.querySelector("#project").textContent = project.name;
    name.value ||= localStorage.reviewer ?? project.reviewer ?? "";
    const place = h("div");
    put(main, place).focus({ preventScroll: true });
    await PAGES[page]({ place, project, signal }, ...rest);
  } catch (error) {
    if (!signal.aborted) put(main, failure(error), h("button", { onclick: route }, "Try again"));
  }
}

name.addEventListener("change", () => {
  localStorage.reviewer = name.value.trim();
  route();
});

const scheme = document.documentElement.style;
scheme.colorScheme = localStorage.scheme ?? "";
document.querySelector("#theme").addEventListener("click", () => {
  const dark = scheme.colorScheme ? scheme.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.scheme = scheme.colorScheme = dark ? "light" : "dark";
});

addEventListener("hashchange", route);
route();
