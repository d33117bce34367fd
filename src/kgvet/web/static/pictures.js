// The interval bar, the chart of the estimate, and the picture of a witness path.

import { h, svg } from "./dom.js";
import { count, percent } from "./words.js";

export const isBlank = ({ confidence, low, high }) => confidence === null || high - low > 0.99;
export const intervalWords = ({ low, high }) => `${percent(low)} to ${percent(high)}`;

export function estimateBar(estimate, standing = "") {
  const level = { y1: "50%", y2: "50%" };
  const at = (share) => `${100 * share}%`;
  const bar = svg(
    "svg",
    { class: "interval", "aria-hidden": "true" },
    svg("line", { class: "track", x2: "100%", ...level }),
    svg("line", { class: "span", x1: at(estimate.low), x2: at(estimate.high), ...level }),
    svg("circle", { cx: at(estimate.confidence), cy: "50%", r: 4 }),
  );
  return h("span", { class: `estimate ${standing}` }, h("b", {}, percent(estimate.confidence)), bar);
}

/** The estimate and its interval after each answer. `goal` draws a line across. */
export function chart(history, goal) {
  const [width, height, left, bottom] = [300, 170, 38, 22];
  const most = Math.max(10, Math.ceil(history.at(-1).answers / 10) * 10);
  const x = (answers) => left + ((width - left - 6) * answers) / most;
  const y = (share) => 8 + (height - bottom - 8) * (1 - share);
  const points = (key) =>
    history
      .filter(({ estimate }) => !isBlank(estimate))
      .map(({ answers, estimate }) => `${x(answers)},${y(estimate[key])}`);
  const across = (share, kind) => svg("line", { class: kind, x1: left, x2: x(most), y1: y(share), y2: y(share) });
  const { answers, estimate } = history.at(-1);
  return svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "The estimate after each answer" },
    [0, 0.25, 0.5, 0.75, 1].map((share) => [
      across(share, "grid"),
      svg("text", { x: left - 6, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
    ]),
    svg("text", { x: left, y: height - 4 }, "0"),
    svg("text", { x: x(most), y: height - 4, "text-anchor": "end" }, `${count(most)} answers`),
    goal ? across(goal, "goal") : null,
    svg("polygon", { points: [...points("high"), ...points("low").reverse()].join(" ") }),
    svg("polyline", { points: points("confidence").join(" ") }),
    !isBlank(estimate) && svg("circle", { cx: x(answers), cy: y(estimate.confidence), r: 3.5 }),
  );
}

const LETTER = 7.2;
const cut = (text, room) => (text.length * LETTER <= room ? text : `${text.slice(0, Math.max(3, room / LETTER - 1))}…`);

/** The asked fact runs along the bottom, dashed. The facts behind it go round above. */
export function pathPicture(asked, path, width) {
  const ends = [asked.subject, asked.object];
  const all = new Map(
    [...path.flatMap((fact) => [fact.subject, fact.object]), ...ends].map((each) => [each.term, each]),
  );
  const between = [...all.values()].filter((each) => !ends.some((end) => end.term === each.term));
  const height = between.length ? 150 : 70 + 22 * path.length;
  const nodes = new Map();
  const place = ({ term, name }, room, y, centre) => {
    const label = cut(name, room - 20);
    const half = (label.length * LETTER + 20) / 2;
    nodes.set(term, { name, label, half, x: centre(half), y });
  };
  const endRoom = Math.min(width * 0.33, 220);
  place(asked.object, endRoom, height - 16, (half) => width - half - 1);
  place(asked.subject, endRoom, height - 16, (half) => half + 1);
  between.forEach((each, at) => {
    const share = (at + 1) / (between.length + 1);
    place(each, Math.min(width / (between.length + 1) - 8, 260), 16, () => width * share);
  });

  let arcs = 0;
  function edge(fact, isAsked) {
    const [from, to] = [nodes.get(fact.subject.term), nodes.get(fact.object.term)];
    const level = from.y === to.y;
    const side = Math.sign(to.x - from.x);
    const port = (node, other, sign) =>
      level && isAsked
        ? [node.x + sign * node.half, node.y]
        : [node.x, node.y + 14 * (level ? (node.y > 20 ? -1 : 1) : Math.sign(other.y - node.y))];
    const [[x1, y1], [x2, y2]] = [port(from, to, side), port(to, from, -side)];
    const bend = level && !isAsked ? (from.y > 20 ? -1 : 1) * (14 + 44 * ++arcs) : 0;
    const [mx, my] = [(x1 + x2) / 2, (y1 + y2) / 2 + bend];
    const angle = (Math.atan2(y2 - my, x2 - mx) * 180) / Math.PI;
    const label = cut(fact.relation.name, level ? Math.abs(x2 - x1) - 24 : width * 0.38) + (isAsked ? "?" : "");
    return svg(
      "g",
      { class: isAsked ? "edge asked" : "edge" },
      svg("path", { d: `M${x1},${y1} Q${mx},${my} ${x2},${y2}` }),
      svg("polygon", { points: "0,0 -9,-4 -9,4", transform: `translate(${x2},${y2}) rotate(${angle})` }),
      svg("text", { x: mx, y: my - bend / 2 + 4 }, label),
    );
  }

  const node = ({ name, label, half, x, y }) =>
    svg(
      "g",
      { class: "node" },
      svg("title", {}, name),
      svg("rect", { x: x - half, y: y - 14, width: 2 * half, height: 28, rx: 14 }),
      svg("text", { x, y: y + 4.5 }, label),
    );
  return svg(
    "svg",
    { class: "path", viewBox: `0 0 ${width} ${height}`, "aria-hidden": "true" },
    path.map((fact) => edge(fact, false)),
    edge(asked, true),
    [...nodes.values()].map(node),
  );
}
