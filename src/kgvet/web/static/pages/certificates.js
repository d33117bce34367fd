// The certificates of the patch, and the attempts that are not yet one.

import { post } from "../api.js";
import { bar, button, card, h, link, muted, put, select, showing, small, tag } from "../dom.js";
import { count, counted, exactPercent, levelWords } from "../words.js";
import { PRECISIONS } from "./home.js";

const NOUNS = { add: "addition", remove: "removal", change: "change" };

function claimWords({ precision, level, left, facts, action, in_patch: isInPatch, confirmed, asked, lapsed }) {
  const claim = `${exactPercent(precision)} of ${counted(left || facts, NOUNS[action])} are right`;
  const seen = `${count(confirmed)} of ${count(asked)} sampled were confirmed.`;
  const sureness = ` ${levelWords({ level })}`;
  const caveat = lapsed ? " Its set has shrunk, so it needs a few more answers." : " It puts nothing into the patch.";
  return [isInPatch ? `At least ${claim}.` : `Not shown: that ${claim}.`, small(seen, isInPatch ? sureness : caveat)];
}

/** `refresh` is called when an attempt has been discarded. */
export function certificatesCard(refresh) {
  const [attempts, outcome] = [h("div"), h("div")];

  function row(each) {
    const discard = () =>
      showing(outcome, "Discarding…", async () => {
        await post(`certificates/${each.id}/discard`);
        await refresh();
      });
    const isOwnAttempt = each.action !== "change" && each.status !== "certified";
    return bar(
      tag(each.status),
      h("span", { class: "grow" }, claimWords(each)),
      isOwnAttempt &&
        each.status === "open" &&
        link(each.lapsed ? "Top up" : "Go on", `review/certificate/${each.id}`, "button"),
      isOwnAttempt && !each.lapsed && button("Discard", discard),
    );
  }

  const what = select("What to certify", [
    [false, "additions"],
    [true, "removals"],
  ]);
  const precision = select("Precision", PRECISIONS);
  const certify = () =>
    showing(outcome, "Choosing the facts that the model trusts…", async () => {
      const frozen = await post("certificates", {
        precision: Number(precision.value),
        removals: what.value === "true",
      });
      location.assign(`#/review/certificate/${frozen.id}`);
    });
  const how =
    "Curating certifies sets as it goes. Here you can freeze the changes that the model trusts most, and check a sample of just those.";
  const form = h(
    "details",
    {},
    h("summary", {}, "Certify one set yourself"),
    muted(how),
    bar(what, precision, button("Certify", certify)),
  );
  return {
    element: card("Certificates", attempts, form, outcome),
    // A curation that has certified nothing yet makes no claim.
    show: (all) => put(attempts, all.filter((each) => each.action !== "change" || each.in_patch).map(row)),
  };
}
