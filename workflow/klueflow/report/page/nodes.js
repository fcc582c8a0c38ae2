// What is drawn is first a tree of plain objects. Thousands of those can be searched without the browser
// laying them out, and a search then sees just what a reader would. Text only ever enters the page as text nodes.

const SVG_TAGS = ["svg", "path", "text", "tspan"];
const byId = (id) => document.getElementById(id);

// `attributes` may be a class. With `flows`, its text goes on from the text before it. With `unsearched`, search passes it by.
function node(tag, attributes, ...children) {
  const { flows, unsearched, ...rest } = typeof attributes === "string" ? { class: attributes } : attributes;
  const present = children.flat().filter((child) => child || child === 0);
  return { tag, attributes: rest, flows, unsearched, children: present.map((child) => (child.tag ? child : String(child).normalize("NFC"))) };
}

function toElement({ tag, attributes, children }) {
  const element = SVG_TAGS.includes(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (value || value === 0) element.setAttribute(name, value);
  element.append(...children.map((child) => (child.tag ? toElement(child) : child)));
  return element;
}

const fill = (id, ...nodes) => byId(id).replaceChildren(...nodes.flat().filter(Boolean).map(toElement));

// The stretches of text that read as one. Each is a list of [parent, place].
function stretches(tree, stretch = [], all = [stretch]) {
  tree.children.forEach((child, place) => {
    if (!child.tag) stretch.push([tree, place]);
    else if (child.flows) stretches(child, stretch, all);
    else if (!child.unsearched) stretches(child, all[all.push([]) - 1], all);
  });
  return all;
}

const textOf = (stretch) => stretch.map(([parent, place]) => parent.children[place]).join("");
const visibleText = (tree) => stretches(tree).map(textOf).join("\n");

// Null for an empty search. A space stands for any run of spaces on one line.
function patternOf(search) {
  const words = search.normalize("NFC").split(/\s+/).filter(Boolean);
  return words.length ? new RegExp(words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("[^\\S\\n]+"), "giu") : null;
}

function markMatches(tree, pattern) {
  for (const stretch of pattern ? stretches(tree) : []) {
    const matches = [...textOf(stretch).matchAll(pattern)].map((match) => [match.index, match.index + match[0].length]);
    let start = 0;
    for (const [parent, place] of matches.length ? stretch : []) {
      const text = parent.children[place];
      const [plain, marked] = SVG_TAGS.includes(parent.tag) ? ["tspan", "tspan"] : ["span", "mark"];
      const cuts = [0, ...matches.flat().map((cut) => Math.min(Math.max(cut - start, 0), text.length)), text.length];
      const pieces = cuts.slice(1).map((end, n) => text.slice(cuts[n], end));
      if (pieces.some((piece, n) => piece && n % 2)) {
        parent.children[place] = node(plain, "", pieces.map((piece, n) => (piece && n % 2 ? node(marked, "found", piece) : piece)));
      }
      start += text.length;
    }
  }
  return tree;
}
