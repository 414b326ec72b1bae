// Entries that would get fewer square pixels than this share one tile, which bounds the number of tiles.
const SMALLEST_TILE = 120;

// Splits a box among items, heaviest first, in strips along its shorter side. A strip grows while that makes its
// tiles squarer: the squarified layout of Bruls, Huizing and van Wijk.
function squarify(items, { x, y, width, height }) {
  const placed = [];
  let remaining = weightOf(items);
  for (let start = 0; start < items.length; ) {
    const upright = width >= height;
    const [along, across] = upright ? [height, width] : [width, height];
    const depthOf = (weight) => (across * Number(weight)) / Number(remaining);
    const lengthOf = (item, weight) => (along * Number(item.weight)) / Number(weight);

    let [end, strip, best] = [start, 0n, Infinity];
    for (; end < items.length; end++) {
      const grown = strip + items[end].weight;
      const depth = depthOf(grown);
      const worst = Math.max(lengthOf(items[start], grown) / depth, depth / lengthOf(items[end], grown));
      if (worst > best) break;
      [strip, best] = [grown, worst];
    }

    const depth = depthOf(strip);
    let offset = 0;
    for (const item of items.slice(start, end)) {
      const length = lengthOf(item, strip);
      const box = upright
        ? { x, y: y + offset, width: depth, height: length }
        : { x: x + offset, y, width: length, height: depth };
      placed.push([item, box]);
      offset += length;
    }
    if (upright) [x, width] = [x + depth, width - depth];
    else [y, height] = [y + depth, height - depth];
    [start, remaining] = [end, remaining - strip];
  }
  return placed;
}

class Treemap {
  #tiles = new Map();

  constructor(area, caption, total, onChoose) {
    Object.assign(this, { area, caption, total, onChoose });
    area.onmouseleave = () => (caption.textContent = "");
  }

  // `entries` are heaviest first.
  show(entries) {
    const groups = new Map();
    for (const entry of entries) {
      if (!entry.weight) break;
      const key = `${entry.verdict} ${entry.usable}`;
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key).push(entry);
    }
    const items = [...groups.values()].map((members) => ({ members, weight: weightOf(members) }));
    items.sort((a, b) => Number(b.weight - a.weight));
    const whole = { x: 0, y: 0, width: this.area.clientWidth, height: this.area.clientHeight };
    this.#tiles.clear();
    this.area.replaceChildren(...squarify(items, whole).flatMap(([group, box]) => this.#group(group, box)));
  }

  mark(entry) {
    for (const [own, tile] of this.#tiles) tile.classList.toggle("chosen", own === entry);
  }

  #group({ members, weight }, box) {
    const lightest = (Number(weight) * SMALLEST_TILE) / (box.width * box.height);
    const heavy = members.filter((entry) => entry.weight >= lightest);
    const rest = members.slice(heavy.length);
    // The shared tile gets its own part of the box: in a strip with others it would squeeze them to slivers.
    const parts = [heavy, rest].filter((part) => part.length).map((part) => ({ part, weight: weightOf(part) }));
    return squarify(parts, box).flatMap(([{ part, weight }, room]) =>
      part === rest
        ? [this.#tile(rest[0], rest.length, weight, room)]
        : squarify(heavy, room).map(([entry, place]) => this.#tile(entry, 1, entry.weight, place)),
    );
  }

  #tile(entry, count, weight, { x, y, width, height }) {
    const tile = element("div", `tile ${entry.verdict}`);
    tile.classList.toggle("lost", !entry.usable);
    tile.classList.toggle("rest", count > 1);
    Object.assign(tile.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });

    const share = percent(weight, this.total);
    const name = () => (count > 1 ? `${grouped(count)} lighter entries` : brief(entry));
    if (width >= 48 && height >= 20) {
      tile.append(element("div", "", name().split("::").at(-1)));
      if (height >= 37) tile.append(element("div", "", share));
    }
    const reasons = count > 1 ? [] : entry.reasons.slice(0, 1);
    tile.onmouseenter = () => (this.caption.textContent = [share, entry.verdict, name(), ...reasons].join(" \u00b7 "));
    tile.onclick = () => this.onChoose(entry);
    this.#tiles.set(entry, tile);
    return tile;
  }
}
