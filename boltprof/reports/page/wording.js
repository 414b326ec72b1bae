"use strict";

// Every string from a profile reaches the page through here or through textContent, so none is read as markup.
function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

const grouped = new Intl.NumberFormat("en-US").format;
const counted = (count) => `${grouped(count)} ${count === 1 ? "entry" : "entries"}`;
const weightOf = (entries) => entries.reduce((sum, entry) => sum + entry.weight, 0n);

// Rounded down, as in the text report.
function percent(part, whole) {
  if (!whole) return "-";
  const tenths = (part * 1000n) / whole;
  return part && !tenths ? "<0.1%" : `${tenths / 10n}.${tenths % 10n}%`;
}

// A demangled name without template arguments and parameters, for where the whole one has no room.
function brief(entry) {
  if (entry.symbol === null) return entry.name;
  let name = entry.name.replaceAll("(anonymous namespace)", "{anon}");
  for (let before; name !== before; ) {
    before = name;
    name = name.replace(/(?<=\w)(?<!operator<?)<[^<>]*>|(?<!operator)\([^()]*\)( const)?/g, "");
  }
  return name;
}
