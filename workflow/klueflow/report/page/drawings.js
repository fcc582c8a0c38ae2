// How each kind of example is drawn. Text only ever enters the page as text nodes.

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

const line = (name, ...content) => element("div", "line", element("span", "", name), element("div", "", ...content));
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const judged = (item, others) => (others.some((other) => same(item, other)) ? "hit" : "miss");

// Spans are [start, end, name, class]. Offsets count code points, as in Python.
function highlighted(text, spans) {
  const characters = Array.from(text);
  const cuts = [...new Set([0, characters.length, ...spans.flatMap(([start, end]) => [start, end])])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, index) => {
    const piece = characters.slice(cuts[index], end).join("");
    const covering = spans.filter((span) => span[0] <= cuts[index] && end <= span[1]);
    if (!covering.length) return piece;
    const names = covering.filter((span) => span[1] === end).map((span) => element("small", "", span[2]));
    return element("mark", covering[0][3] ?? "", piece, ...names);
  });
}

function svgElement(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Gold arcs go above the words, and predicted ones below.
function arcDiagram(words, gold, predicted) {
  const STEP = 17;
  let width = 0;
  const centres = words.map((word) => {
    const own = Math.max(15 * Array.from(word).length + 12, 60);
    width += own;
    return width - own / 2;
  });
  const levelled = (arcs) => {
    const placed = [];
    const spans = arcs.map(([head, label], word) => ({ word, head: head ? head - 1 : word, label, arc: arcs[word] }));
    for (const span of spans.sort((a, b) => Math.abs(a.word - a.head) - Math.abs(b.word - b.head))) {
      [span.low, span.high] = [Math.min(span.word, span.head), Math.max(span.word, span.head)];
      const under = placed.filter((other) => other.low < span.high && span.low < other.high);
      span.level = 1 + Math.max(0, ...under.map((other) => other.level));
      placed.push(span);
    }
    const highest = Math.max(...placed.map((span) => span.level));
    for (const span of placed) if (span.word === span.head) span.level = highest + 1;
    return placed;
  };
  const sides = [levelled(gold), levelled(predicted)];
  const [above, below] = sides.map((side) => STEP * Math.max(0, ...side.map((span) => span.level)) + 10);
  const svg = svgElement("svg", { width, height: above + below + 26 });
  const labels = [];
  sides.forEach((side, isPredicted) => {
    const [base, sign] = isPredicted ? [above + 26, 1] : [above, -1];
    for (const { word, head, label, level, arc } of side) {
      const [from, to, top] = [centres[word] + 7, centres[head] - 7, base + sign * STEP * level];
      const state = isPredicted && !same(arc, gold[word]) ? "miss" : "";
      const arrow = `M${from - 3},${base + sign * 5}L${from},${base}L${from + 3},${base + sign * 5}`;
      const isRoot = word === head;
      svg.append(svgElement("path", { class: state, d: `M${from},${base}V${top}${isRoot ? "" : `H${to}V${base}`}${arrow}` }));
      const place = { class: `label ${state}`, x: isRoot ? from + 8 : (from + to) / 2, y: top + 3 };
      labels.push(svgElement("text", place, isRoot ? `root ${label}` : label));
    }
  });
  svg.append(...labels, ...words.map((word, i) => svgElement("text", { x: centres[i], y: above + 18 }, word)));
  svg.setAttribute("width", width + 30);
  return element("div", "arcs", svg);
}

const shortened = (value) => (typeof value === "number" ? value.toFixed(2) : value);

const DRAWINGS = {
  label: ({ texts, marks, gold, predicted, outcome }) => [
    ...texts.map((text, i) => line(texts.length > 1 ? `text ${i + 1}` : "text", ...highlighted(text, i ? [] : marks))),
    line("gold", element("span", "chip", shortened(gold))),
    line("predicted", element("span", `chip ${outcome === "right" || gold === predicted ? "hit" : "miss"}`, shortened(predicted))),
  ],

  spans: ({ texts, gold, predicted }) => [
    line("gold", ...highlighted(texts[0], gold)),
    line("predicted", ...highlighted(texts[0], predicted.map((span) => [...span, judged(span, gold)]))),
  ],

  arcs: ({ texts, gold, predicted }) => [line("gold above, predicted below", arcDiagram(texts, gold, predicted))],

  passage({ texts: [question, context], gold, predicted, outcome }) {
    const size = (text) => Array.from(text).length;
    const spans = gold.map(([text, start]) => [start, start + size(text), "gold", ""]);
    const state = outcome === "right" || gold.some(([text]) => text === predicted) ? "hit" : "miss";
    if (predicted) {
      // A prediction is only text, so the mention nearest to the gold answer is marked.
      const starts = [];
      for (let at = context.indexOf(predicted); at >= 0; at = context.indexOf(predicted, at + 1)) starts.push(size(context.slice(0, at)));
      const near = spans[0]?.[0] ?? 0;
      const [start] = starts.sort((a, b) => Math.abs(a - near) - Math.abs(b - near));
      if (start !== undefined) spans.unshift([start, start + size(predicted), "predicted", state]);
    }
    const answers = gold.length ? gold.map(([text]) => text) : ["no answer"];
    return [
      line("question", question),
      line("passage", element("div", "passage", ...highlighted(context, spans))),
      line("gold", ...answers.map((text) => element("span", "chip", text))),
      line("predicted", element("span", `chip ${state}`, predicted || "no answer")),
    ];
  },

  rewrite: ({ texts, predicted }) => [
    ...texts.map((text) => line("reference", text)),
    line("candidate", predicted.candidate),
    line("F1", element("span", "chip", predicted.kobertscore_f1.toFixed(4)), predicted.flags),
  ],

  triples({ texts, gold, predicted: { triples, hits, found, ungrounded, output } }) {
    const chip = (triple, state, note = "") => element("span", `chip ${state}`, triple.join(" · "), note);
    const answered = (triples ?? []).map((triple, n) => chip(triple, hits.includes(n) ? "hit" : "miss", ungrounded.includes(n) ? " (not in the note)" : ""));
    const nothing = element("span", `chip ${triples && !gold.length ? "hit" : "miss"}`, triples ? "nothing" : "not parsed");
    return [
      line("note", element("div", "typed", texts[0])),
      line("gold", ...(gold.length ? gold.map((triple, n) => chip(triple, found.includes(n) ? "" : "miss")) : ["silence"])),
      line("predicted", ...(answered.length ? answered : [nothing])),
      ...(output ? [element("details", "", element("summary", "hint", "raw reply"), element("div", "typed", output))] : []),
    ];
  },

  dialogue({ texts, gold, predicted }) {
    const turns = texts.map((text, i) => line(i % 2 ? "system" : "user", text));
    const earlier = turns.splice(0, Math.max(turns.length - 3, 0));
    const chips = (items, state) => (items.length ? items.map((item) => element("span", `chip ${state(item)}`, item)) : ["empty"]);
    return [
      ...(earlier.length ? [element("details", "", element("summary", "hint", `${earlier.length} earlier turns`), ...earlier)] : []),
      ...turns,
      line("gold", ...chips(gold, (item) => (predicted.includes(item) ? "" : "miss"))),
      line("predicted", ...chips(predicted, (item) => judged(item, gold))),
    ];
  },
};

// An unanswered example is drawn with its gold alone, and the reason in place of a prediction.
function drawn(drawing, example) {
  if (!example.unanswered) return DRAWINGS[drawing](example);
  const nothing = { label: "", passage: "" }[drawing] ?? [];
  const lines = DRAWINGS[drawing]({ ...example, predicted: nothing });
  return [...lines.slice(0, drawing === "arcs" ? 1 : -1), line("unanswered", element("span", "chip miss", example.unanswered))];
}
