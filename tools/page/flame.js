// The flame graph. A node is {step, items, bytes, parent, depth}; an item is {site, bytes, path}.
// Children are found only for the nodes that are wide enough to see.
const FLAME = { row: 21, narrowest: 3, mostBoxes: 2500, crowd: 1000, narrowestInCrowd: 10 };

function frameName(frame) {
  if (frame.function != null) return frame.readable ?? frame.function;
  if (frame.module == null) return "(generated code)";
  return frame.offset == null ? frame.module : `${frame.module}+0x${frame.offset.toString(16)}`;
}

function frameLine(frame) {
  if (frame.file == null) return frame.function == null ? "" : (frame.module ?? "");
  return frame.line == null ? frame.file : `${frame.file}:${frame.line}`;
}

const basename = (path) => path.slice(path.lastIndexOf("/") + 1);

// Whatever the headline called is not the user's, even where it was linked into the program.
function libraryAt(process, site, position) {
  const frame = process.frames[site.stack[position]];
  if (position === site.headlineAt || position === site.rowAt) return null;
  return frame.library ?? (position < site.headlineAt ? (site.owner ?? "system") : null);
}

const LEVELS = [["own", "My code"], ["python", "+ Python libraries"], ["all", "All frames"]];
const isShown = (frame, library, level) => !library || level === "all" || (level === "python" && frame.python);

// The boxes from the outermost caller to the site: {key, label, line, classes, frames}.
function pathOf(process, site, level) {
  const path = [];
  // The line that happened to need a pool's segment is not to blame for it.
  if (site.row?.pool) path.push({ key: `pool ${site.where}`, label: site.where, classes: "library" });
  for (let position = site.row?.pool ? 0 : site.stack.length; position--; ) {
    const frame = process.frames[site.stack[position]];
    const library = libraryAt(process, site, position);
    if (isShown(frame, library, level)) {
      path.push((frame[library ? "libraryStep" : "ownStep"] ??= stepOf(frame, library)));
      continue;
    }
    const inner = position < site.headlineAt;
    if (library === "system" && !(inner && site.entry && level === "own")) continue;
    if (!path.at(-1)?.frames) {
      const called = position === site.headlineAt - 1 || (inner && level === "own");
      const label = (called && !site.fromForward && site.entry) || library;
      path.push({ key: `library ${label}`, label, classes: "library", frames: [] });
    }
    path.at(-1).frames.push(frame);
  }
  for (const label of [site.layer, site.fromForward && "backward", !site.row?.pool && site.label])
    if (label) path.push({ key: `trait ${label}`, label, classes: "library" });
  const detail = site.kind === "code" ? site.owner : (site.kernel ?? (site.kind === "tensors" ? site.operator : site.api));
  const key = `leaf ${site.kind} ${detail}`;
  return [...path, { key, label: site.kind, line: detail, classes: `leaf ${colourOf(site.kind)}` }];
}

// Frames that read the same share a box, whatever their offsets.
function stepOf(frame, library) {
  const [label, place] = [frameName(frame), frameLine(frame)];
  const classes = frame.python ? `python${library ? " dependency" : ""}` : library ? "library" : "native";
  return { key: `${label}\n${place}`, label, line: basename(place), frame, place, classes };
}

// What a search looks in.
const wordsOf = (frame) =>
  (frame.words ??= [frameName(frame), frame.function, frameLine(frame), frame.module, frame.library].join(" ").toLowerCase());

class Flame {
  constructor(onZoom) {
    const element = (this.element = $("flame"));
    this.onZoom = onZoom;
    const boxOf = (event) => event.target.closest(".box");
    element.onclick = (event) => boxOf(event) && this.zoom(boxOf(event).node);
    element.onpointermove = (event) =>
      boxOf(event) ? this.describe(boxOf(event).node, event.clientX, event.clientY) : hideTip();
    element.onpointerleave = hideTip;
    element.addEventListener("focusout", hideTip);
    element.onkeydown = (event) => this.key(event, boxOf(event));
    $("flame-reset").onclick = () => this.zoom(this.root);
  }

  show(process, entries, title, level) {
    const items = entries
      .filter(({ bytes }) => bytes > 0)
      .map((entry) => ({ ...entry, path: pathOf(process, entry.site, level) }));
    const step = { label: title, classes: "whole" };
    this.focus = this.root = { step, items, bytes: sum(items, ({ bytes }) => bytes), depth: 0 };
  }

  static childrenOf(node) {
    const deeper = node.items.filter(({ path }) => path.length > node.depth);
    return (node.children ??= [...groupBy(deeper, ({ path }) => path[node.depth].key).values()]
      .map((items) => ({
        step: items[0].path[node.depth],
        items,
        bytes: sum(items, ({ bytes }) => bytes),
        parent: node,
        depth: node.depth + 1,
      }))
      .sort((a, b) => b.bytes - a.bytes));
  }

  // The children that are too narrow become one box, which can be zoomed like any other.
  static smallOnes(node, children) {
    const step = { label: `${children.length} more`, classes: "small" };
    const items = children.flatMap((child) => child.items);
    const small = { step, items, bytes: sum(children, ({ bytes }) => bytes), parent: node, depth: node.depth, small: true };
    small.children = children.map((child) => ({ ...child, parent: small, children: null }));
    return small;
  }

  matches({ step, items, depth }) {
    const { query } = this;
    if (!query || !depth) return false;
    if (step.classes === "small") return items.some(({ site }) => site.found);
    if (step.frame) return wordsOf(step.frame).includes(query);
    if (`${step.label} ${step.line ?? ""}`.toLowerCase().includes(query)) return true;
    return items.some(({ site, path }) => site.found && path[depth - 1].frames?.some((frame) => wordsOf(frame).includes(query)));
  }

  box(node, row, left, width, above) {
    const { step } = node;
    const box = html(
      "div",
      { class: `box ${step.classes}${above ? " above" : ""}${this.matches(node) ? " found" : ""}`,
        role: "button", tabindex: -1, "aria-label": printable(`${step.label}, ${size(node.bytes)}`),
        style: { top: `${row * FLAME.row}px`, left: `${left * 100}%`, width: `${width * 100}%` } },
      width * this.width > 24 && [span("", step.label), " ",
        span("line", step.line, width * this.width > 200 && `${step.line ? " \u00b7 " : ""}${size(node.bytes)}`)],
    );
    this.boxes.push(Object.assign(box, { node, row, left, width }));
  }

  draw(query = this.query) {
    Object.assign(this, { query, boxes: [], width: this.element.clientWidth || 1000 });
    const narrowest = this.focus.items.length > FLAME.crowd ? FLAME.narrowestInCrowd : FLAME.narrowest;
    const above = [];
    for (let node = this.focus.parent; node; node = node.parent) above.unshift(node);
    above.forEach((node, row) => this.box(node, row, 0, 1, true));
    const queue = this.root.bytes ? [[this.focus, above.length, 0]] : [];
    for (const [node, row, start] of queue) {
      const widthOf = ({ bytes }) => bytes / this.focus.bytes;
      this.box(node, row, start, widthOf(node), false);
      if ((node !== this.focus && (node.small || widthOf(node) * this.width < narrowest)) || queue.length > FLAME.mostBoxes) continue;
      const children = Flame.childrenOf(node);
      const wide = children.filter((child) => widthOf(child) * this.width >= narrowest);
      const small = children.slice(wide.length);
      if (small.length) wide.push(small.length > 1 ? Flame.smallOnes(node, small) : small[0]);
      let left = start;
      for (const child of wide) {
        if (widthOf(child) * this.width >= 1) queue.push([child, row + 1, left]);
        left += widthOf(child);
      }
    }
    fill(this.element, this.boxes);
    this.element.style.height = `${this.boxes.length && (this.boxes.at(-1).row + 1) * FLAME.row}px`;
    if (this.boxes.length) this.boxes[above.length].tabIndex = 0;
    $("flame-reset").hidden = this.focus === this.root;
    $("flame-key").hidden = !this.boxes.length;
  }

  zoom(node) {
    this.focus = node;
    hideTip();
    this.draw();
    this.element.querySelector("[tabindex='0']")?.focus({ preventScroll: true });
    this.onZoom();
  }

  describe({ step, bytes, items }, x, y) {
    const hidden = step.frames?.slice(0, 6).map((frame) => html("div", { class: "dim" }, frameName(frame).slice(0, 90)));
    showTip(x, y,
      tipLine(html("b", {}, step.label.slice(0, 300)), html("b", {}, `${size(bytes)} (${share(bytes, this.root.bytes)})`)),
      html("div", {}, step.place ?? step.line),
      hidden, step.frames?.length > 6 && html("div", { class: "dim" }, `and ${step.frames.length - 6} more`),
      html("div", { class: "dim" }, step.frame && `${step.frame.python ? "Python" : "native"}, `,
        step.frame?.library && `${step.frame.library}, `, counted(items.length, "site")),
    );
  }

  key(event, box) {
    if (!box) return;
    const row = this.boxes.filter((other) => other.row === box.row);
    const moves = {
      ArrowLeft: () => row[row.indexOf(box) - 1],
      ArrowRight: () => row[row.indexOf(box) + 1],
      ArrowUp: () => this.boxes.find(({ node }) => node === box.node.parent),
      ArrowDown: () => this.boxes.find(({ node }) => node.parent === box.node),
    };
    if (event.key === "Enter" || event.key === " ") this.zoom(box.node);
    else if (event.key === "Escape") this.zoom(this.root);
    else if (Object.hasOwn(moves, event.key)) {
      const next = moves[event.key]() ?? box;
      next.focus();
      const { left, bottom } = next.getBoundingClientRect();
      this.describe(next.node, left, bottom - 12);
    } else return;
    event.preventDefault();
  }
}
