// Shows that something is going on: a slow reply, or a long job.

import { get, post, waited } from "./api.js";
import { bar, button, h, put, small } from "./dom.js";

const NOTICEABLE = 500;
const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

/** A step is a title, the share that is done if that is known, and a remark. */
export function stepView([title, done, remark], milliseconds) {
  const seconds = Math.floor(milliseconds / 1000);
  return [
    h("b", {}, `${title}…`),
    h("progress", { value: done, "aria-label": title }),
    small([remark, seconds > 0 && `${seconds} s`].filter(Boolean).join(" · ")),
  ];
}

/** From now on, `place` shows whenever a reply is slow, with what the server is working on. */
export function showWaits(place) {
  let step = null;
  let isAsking = false;
  setInterval(async () => {
    place.hidden = waited() < NOTICEABLE;
    if (place.hidden) step = null;
    else put(place, stepView(step ?? ["Working"], waited()));
    if (place.hidden || isAsking) return;
    isAsking = true;
    const activity = await get("activity").catch(() => null);
    step = activity?.job?.status === "running" ? null : activity?.step;
    isAsking = false;
  }, NOTICEABLE / 2);
}

/** Shows a job in `place`, with a way to cancel it, and gives its result. It throws if there is none. */
export async function follow({ id }, place, signal) {
  const steps = h("div", { class: "grow step" }, stepView(["Starting"], 0));
  const cancel = () => post("activity/cancel", {}, { job: id }).catch(() => {});
  put(place, bar(steps, button("Cancel", cancel)));
  const began = performance.now();
  for (;;) {
    const { job, step } = await get("activity");
    signal.throwIfAborted();
    if (job?.id !== id) throw new Error("the server has been restarted, or has gone on to another job. Try again.");
    if (job.status === "done") return job.result;
    if (job.status !== "running") throw new Error(job.error ?? "cancelled.");
    put(steps, stepView(step ?? ["Working"], performance.now() - began));
    await pause(250);
  }
}
