const byId = (id) => document.getElementById(id);

// Heaviest first. Sorting is stable, so that also settles ties in the other orders.
const entries = JSON.parse(byId("data").textContent).map(
  ([name, symbol, verdict, usable, weight, address, reasons, pair]) => (
    { name, symbol, verdict, usable, weight: BigInt(weight), address, reasons, pair }
  ),
);
const pairs = byId("pair"); // only a page of many pairs has it, and each of those comes sorted by itself
if (pairs) entries.sort((a, b) => Number(b.weight - a.weight));
const total = weightOf(entries);
const table = new EntryTable(byId("entries"), byId("rows"), total, choose);
const treemap = new Treemap(byId("treemap"), byId("pointed"), total, choose);

const SORT_KEYS = {
  weight: (entry) => entry.weight,
  verdict: (entry) => entry.verdict,
  name: (entry) => entry.name.toLowerCase(),
  reason: (entry) => entry.reasons[0] ?? "\uffff",
};
let order = { column: "weight", descending: true };
let kept = entries;
let chosen = null;

function searchable(entry) {
  return (entry.words ??= [entry.name, entry.symbol, entry.address, ...entry.reasons].join("\n").toLowerCase());
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const [verdict, onlyProblems] = [byId("verdict").value, byId("problems").checked];
  const pair = pairs?.value;
  kept = entries.filter(
    (entry) =>
      (!pair || entry.pair === Number(pair)) &&
      (!verdict || entry.verdict === verdict) &&
      !(onlyProblems && entry.usable) &&
      words.every((word) => searchable(entry).includes(word)),
  );
  const share = total ? `, ${percent(weightOf(kept), total)} of the weight` : "";
  byId("count").textContent = `${grouped(kept.length)} of ${counted(entries.length)}${share}`;
  sort();
  treemap.show(kept);
  choose(null);
}

function sort() {
  const sign = order.descending ? -1 : 1;
  const keyed = kept.map((entry) => [SORT_KEYS[order.column](entry), entry]);
  keyed.sort(([a], [b]) => (a < b ? -sign : a > b ? sign : 0));
  table.show(keyed.map(([, entry]) => entry));
  const direction = order.descending ? "descending" : "ascending";
  for (const button of byId("columns").querySelectorAll("button")) {
    button.parentElement.ariaSort = button.dataset.sort === order.column ? direction : null;
  }
}

function choose(entry) {
  chosen = entry;
  table.mark(entry);
  treemap.mark(entry);
  const facts = entry === null ? [] : [
    ["Function", entry.name],
    ["Pair", pairs?.options[entry.pair + 1].text],
    ["Symbol", entry.symbol],
    ["Address", entry.address],
    ["Verdict", `${entry.verdict}, ${entry.usable ? "usable" : "not usable"}`],
    ["Reasons", entry.reasons.join("\n")],
  ];
  const known = facts.filter(([, value]) => value);
  const details = byId("details");
  details.replaceChildren(...known.flatMap(([term, value]) => [element("dt", "", term), element("dd", "", value)]));
  if (entry !== null) details.scrollIntoView({ block: "nearest" });
}

for (const button of byId("columns").querySelectorAll("button")) {
  const column = button.dataset.sort;
  button.onclick = () => {
    order = { column, descending: column === order.column ? !order.descending : column === "weight" };
    sort();
  };
}
for (const verdict of [...new Set(entries.map((entry) => entry.verdict))].sort()) {
  byId("verdict").append(new Option(verdict, verdict));
}
byId("search").oninput = byId("verdict").onchange = byId("problems").onchange = filter;
if (pairs) pairs.onchange = filter;
window.onresize = () => {
  treemap.show(kept);
  treemap.mark(chosen);
  table.draw();
};

byId("entries").style.setProperty("--weight-width", `${Math.max(grouped(entries[0]?.weight ?? 0).length + 3, 11)}ch`);
byId("no-script").hidden = true;
document.querySelector("main").hidden = false;
filter();
