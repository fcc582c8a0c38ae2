const PAGE_SIZE = 10;
const byId = (id) => document.getElementById(id);
const folded = (text) => text.normalize("NFC").toLowerCase();
let current = { examples: [] };
let matches = [];

async function unpack(number) {
  const bytes = Uint8Array.from(atob(byId(`examples-${number}`).textContent), (character) => character.charCodeAt(0));
  if (!bytes.length) return { examples: [] };
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function card(example) {
  const { seeds } = current.view;
  const about = seeds > 1 ? `${example.id} · right with ${example.seeds_right} of ${seeds} seeds` : example.id;
  const head = element("div", "head", element("span", `badge ${example.outcome}`, example.outcome), about);
  return element("article", "card", head, ...drawn(current.drawing, example));
}

function showMore() {
  const shown = byId("cards").children.length;
  const cards = matches.slice(shown, shown + PAGE_SIZE).map(card);
  byId("cards").append(...cards);
  for (const mark of cards.map((node) => node.querySelector(".passage mark")).filter(Boolean)) {
    mark.parentElement.scrollTop = mark.offsetTop - 60;
  }
  byId("more").hidden = shown + PAGE_SIZE >= matches.length;
}

const words = (predicted) => (predicted?.constructor === Object ? [predicted.candidate, predicted.triples, predicted.output] : predicted);

function filter() {
  const [query, outcome] = [folded(byId("search").value.trim()), byId("outcome").value];
  const text = (example) => folded([example.id, example.texts, example.gold, words(example.predicted)].flat(3).join(" "));
  matches = current.examples.filter(
    (example) => (!outcome || example.outcome === outcome) && (!query || (example.search ??= text(example)).includes(query)),
  );
  const part = current.of > current.examples.length ? `, the lowest of ${current.of.toLocaleString("en")}` : "";
  const counted = `${matches.length.toLocaleString("en")} of ${current.examples.length.toLocaleString("en")}${part}`;
  byId("count").textContent = current.view.private ? "This set is private, so its examples are left out." : counted;
  byId("cards").replaceChildren();
  showMore();
}

// A rewrite is neither right nor wrong. It has a band.
function listOutcomes() {
  const [isRewrite, chosen] = [current.drawing === "rewrite", byId("outcome").value];
  const names = isRewrite ? [...new Set(current.examples.map((example) => example.outcome))].filter(Boolean) : ["wrong", "borderline", "right"];
  byId("outcome").replaceChildren(new Option("All outcomes", ""), ...names.map((name) => new Option(name, name, false, name === chosen)));
  byId("outcome-hint").hidden = isRewrite;
}

async function choose() {
  const number = byId("view").value;
  const view = data.views[number];
  for (const table of document.querySelectorAll("[data-view]")) table.hidden = table.dataset.view !== number;
  const [unpacked] = await Promise.all([unpack(number), drawConfusion(view), drawLoss(view), drawCoverage(view)]);
  // Another view may have been chosen meanwhile.
  if (number !== byId("view").value) return;
  current = { ...unpacked, view };
  listOutcomes();
  filter();
  document.body.dataset.shown = number;
}

function openLineage(hash) {
  const target = byId(hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

document.addEventListener("click", (event) => openLineage(event.target.closest("a")?.hash ?? ""));
byId("view").addEventListener("change", choose);
byId("search").addEventListener("input", filter);
byId("outcome").addEventListener("change", filter);
byId("more").addEventListener("click", showMore);
openLineage(location.hash);
drawScores();
drawFigures();
choose();
