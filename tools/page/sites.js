// "Who holds it": the choice of a measure, the search, the flame graph and the table of sites.
const ROWS_AT_FIRST = 15;
const STACKS_SHOWN = 5;

const TRAITS = ["layer", "operator", "label", "allocator"];

// A backward pass's allocation is shown on the stack of its forward line.
function prepareSites(process, { rows, row_of, operators, names }) {
  for (const [index, name] of Object.entries(names)) process.frames[index].readable = name;
  process.sites.forEach((site, index) => {
    site.row = rows[row_of[index]];
    site.shownOperator = operators[index];
    if (site.row.pool) site.layer = site.operator = null; // whichever came first
    site.grown = site.growth?.bytes ?? 0;
    site.fromForward = site.forward?.length > 0;
    if (site.fromForward) [site.stack, site.headline] = [site.forward, site.row.frame];
    site.headlineAt = site.stack.indexOf(site.headline === undefined ? site.stack[0] : site.headline);
    site.rowAt = site.stack.indexOf(site.row.frame);
    Object.assign(site, { where: site.row.where, line: site.row.line, owner: site.row.owner });
    site.words = [site.kind, site.owner, site.api, site.kernel, site.where, ...TRAITS.map((trait) => site[trait])]
      .join(" ").toLowerCase();
  });
}

// As in the text: up to three operators, each with a twentieth of the row.
function whereOf({ site, group }) {
  if (!site.row?.operators) return site.where;
  const weigh = (entries) => sum(entries, ({ bytes }) => bytes);
  const names = [...groupBy(group, (entry) => entry.site.shownOperator)]
    .filter(([name, entries]) => name && (group.length === 1 || weigh(entries) > weigh(group) / 20))
    .sort(([, a], [, b]) => weigh(b) - weigh(a)).slice(0, 3).map(([name]) => name);
  return names.length ? `${site.where} > ${names.join(", ")}` : site.where;
}

// Each has the site's field, and for the footprint the device's figures that hold the remainder.
function measuresOf({ device, process }, figure) {
  const peak = figure === "footprint" ? "at_peak" : "at_max";
  const twice = process.sites.some((site) => (site.at_last_oom ?? site.at_oom) !== site.at_oom);
  return [
    { name: "peak", label: "At peak", field: figure === "tensors" ? "at_peak" : peak, instant: "peak" },
    device?.oom && { name: "oom", label: twice ? "At first OOM" : "At OOM", field: "at_oom", instant: "oom" },
    device?.last_oom && twice && { name: "last_oom", label: "At last OOM", field: "at_last_oom", instant: "last_oom" },
    { name: "end", label: process.complete ? "At exit" : "Last seen", field: "current", instant: "current" },
    process.sites.some((site) => site.grown > 0) && { name: "growth", label: "Growth", field: "grown" },
    { name: "leaks", label: "Leaked", field: "leaked" },
    { name: "cumulative", label: "Cumulative", field: "total" },
  ].filter(Boolean);
}

class Sites {
  constructor() {
    this.flame = new Flame(() => this.list());
    this.table = new Table($("sites"), ROWS_AT_FIRST, (line, row) => this.expandable(line, row));
    this.measureName = "peak";
    this.level = "own";
    this.wantedBy = "site";
    $("merge").onchange = () => this.list();
    $("search").oninput = () => this.search();
  }

  show(subject = this.subject, figure = this.figure) {
    Object.assign(this, { subject, figure });
    const { process, device } = subject;
    const measures = measuresOf(subject, figure);
    const measure = (this.measure = measures.find(({ name }) => name === this.measureName) ?? measures[0]);
    choice($("measure"), measures.map(({ name, label }) => [name, label]), measure.name, (name) => {
      this.measureName = name;
      this.show();
    });
    const python = process.frames.some((frame) => frame.python && frame.library);
    choice($("level"), LEVELS.filter(([level]) => python || level !== "python"), this.level, (level) => {
      this.level = level;
      this.show();
    });
    const counts = ({ kind }) =>
      figure !== "footprint" ? kind === figure : measure.instant ? Object.hasOwn(KINDS, kind) : kind === "allocated";
    const sites = process.sites.filter((site) => site.device === (device?.ordinal ?? null) && counts(site));
    this.entries = sites.map((site) => ({ site, bytes: site[measure.field] }));
    const ways = ["site", ...TRAITS.filter((trait) => new Set(sites.map((site) => site[trait] ?? null)).size > 1)];
    this.by = ways.includes(this.wantedBy) ? this.wantedBy : "site";
    choice($("rows-by"), ways.map((way) => [way, `By ${way}`]), this.by, (way) => {
      this.wantedBy = way;
      this.show();
    });
    $("merge").parentNode.hidden = this.by !== "site";
    if (figure === "footprint" && measure.instant) {
      const site = { kind: "unexplained", where: KINDS.unexplained, line: "", words: "unexplained", stack: [],
        current: device.current.unexplained, remainder: true };
      this.entries.push({ site, bytes: device[measure.instant].unexplained });
    }
    this.whole = sum(this.entries, ({ bytes }) => bytes);
    this.flame.show(process, this.entries, `${figure}, ${measure.label.toLowerCase().replace("oom", "OOM")}`, this.level);
    this.table.sorted = { title: measure.label, up: false };
    this.search();
  }

  search() {
    const query = $("search").value.trim().toLowerCase();
    const found = this.subject.process.frames.map((frame) => !query || wordsOf(frame).includes(query));
    for (const { site } of this.entries)
      site.found = site.words.includes(query) || site.stack.some((index) => found[index]);
    this.flame.draw(query);
    fill($("flame-sum"), this.sentence(query));
    this.list();
  }

  sentence(query) {
    const { name, label } = this.measure;
    if (name === "leaks" && this.entries.some(({ bytes }) => bytes == null))
      return "Leaks are unknown, for the process had no normal end. \u201cLast seen\u201d shows what was live.";
    if (!this.flame.root.bytes) return name === "leaks" ? "Nothing leaked." : name === "growth" ? "Nothing grew." : "Nothing was held.";
    const hits = sum(this.entries, ({ site, bytes }) => (site.found ? bytes : 0));
    const remainder = this.entries.find(({ site }) => site.remainder)?.bytes;
    const what = { cumulative: "allocated over the whole run, which is no peak", leaks: "asked for and never freed",
      growth: "gained by rising floors, after the warm-up" };
    return [
      html("b", {}, size(this.whole)),
      ` ${what[name] ?? label.toLowerCase().replace("oom", "OOM")}`,
      remainder < 0 && `, after ${size(remainder)} unexplained, which has no box`,
      query && ["; ", html("b", { id: "found" }, size(hits)), ` (${share(hits, this.whole)}) match`],
    ];
  }

  rows() {
    const zoomed = this.flame.focus !== this.flame.root;
    const entries = (zoomed ? this.flame.focus.items : this.entries).filter(({ site }) => site.found);
    const keyOf = ({ site }) =>
      site.remainder ? site : this.by !== "site" ? `${site.kind}\n${site[this.by] ?? ""}` : $("merge").checked ? site.row : site;
    const rowOf = (group) => {
      const add = (value) => (group.every((entry) => value(entry) == null) ? null : sum(group, value));
      const [current, leaked, total, calls] = ["current", "leaked", "total", "calls"].map((field) =>
        add(({ site }) => site[field]));
      group.sort((a, b) => b.bytes - a.bytes);
      return { group, site: group[0]?.site, bytes: add(({ bytes }) => bytes), current, leaked, total, calls };
    };
    return [[...groupBy(entries, keyOf).values()].map(rowOf), { ...rowOf([...entries]), site: null }];
  }

  columns() {
    const { label, field } = this.measure;
    const other = (title, name, help) => name !== field && {
      title, help, value: (row) => row[name],
      show: (row) => (row.site?.remainder && name !== "current" ? "" : row[name] === 0 ? span("dim", "0") : size(row[name])),
    };
    const rough = ({ group, bytes }) =>
      bytes == null ? "" : group.some((entry) => entry.bytes == null && !entry.site.remainder) ? ">" : group.some(({ site }) => site.estimate) ? "~" : "";
    const peak = ({ group, site }) => (site && group.length === 1 ? site.peak : null);
    const tag = (classes, text) => span(`tag ${classes}`, text);
    return [
      { title: label, value: (row) => row.bytes, show: (row) => html("b", {}, rough(row), size(row.bytes)) },
      { title: "Share", show: (row) => span("dim", share(row.bytes, this.whole)) },
      this.figure === "footprint" && { title: "Kind", text: true, value: ({ site }) => site?.kind,
        show: ({ site }) => site && [swatch(colourOf(site.kind)), site.kind] },
      (this.figure !== "tensors" || this.subject.account.pools.length > 1) && { title: "Owner", text: true, value: ({ site }) => site?.owner },
      this.by !== "site" && { title: capital(this.by), text: true, class: "long", value: ({ site }) => site?.[this.by],
        show: ({ site }) => (!site ? "in all" : site.remainder ? site.where : (site[this.by] ?? span("dim", `(no ${this.by})`))) },
      this.by === "site" && { title: "Where", text: true, class: "long", value: ({ site }) => site?.where,
        show: ({ site, group }) => !site ? "in all" : [
          whereOf({ site, group }), " ", span("dim", site.line),
          group.some((entry) => entry.site.grown > 0 || (entry.site.only_grows && !site.row.pool)) && tag("alarm", "only grows"),
          site.used === false && tag("alarm", "never used"),
          group.length > 1 && tag("dim", `${group.length} stacks`)] },
      { title: "Own peak", help: "The site's own maximum, at any time. Those of several stacks do not add up.",
        value: peak, show: (row) => peak(row) != null && size(peak(row)) },
      other(this.subject.process.complete ? "At exit" : "Last seen", "current"),
      this.subject.process.complete && other("Leaked", "leaked", "Asked for and never freed"),
      other("Cumulative", "total", "All that was ever allocated here. It is no peak."),
      { title: "Calls", value: (row) => row.calls, show: (row) => row.calls?.toLocaleString("en") },
    ];
  }

  list() {
    const [rows, total] = this.rows();
    this.table.show(this.columns(), rows, rows.length > 1 ? [total] : []);
    const narrowed = total.group.length < this.entries.length;
    const sites = (entries) => entries.filter(({ site }) => !site.remainder).length;
    fill($("sites-count"), narrowed && `${sites(total.group).toLocaleString("en")} of `, counted(sites(this.entries), "site"),
      ". A click shows a row's stacks.");
    $("site-list").hidden = !this.entries.length;
  }

  expandable(line, row) {
    if (!row.site.stack.length) return;
    line.setAttribute("aria-expanded", false);
    activate(line, () => {
      const open = line.getAttribute("aria-expanded") === "true";
      line.setAttribute("aria-expanded", !open);
      if (open) line.nextSibling.remove();
      else line.after(html("tr", { class: "stacks" }, html("td", { colspan: line.cells.length }, this.stacks(row.group))));
    });
  }

  stacks(group) {
    const rest = group.slice(STACKS_SHOWN);
    const more = (event) => event.target.replaceWith(html("div", {}, this.stacks(rest)));
    return [
      group.slice(0, STACKS_SHOWN).map(({ site, bytes }) => [
        html("p", {}, html("b", {}, size(bytes)), `, ${counted(site.calls, "call")} of ${site.api ?? "?"}`,
          site.kernel && `, kernel ${site.kernel}`, site.operator && `, in ${site.operator}`,
          span("dim", site.fromForward ? " (in the backward pass of this stack, innermost frame first)" : " (innermost frame first)")),
        html("ol", {}, this.frames(site), site.stack_cut && html("li", { class: "dim" }, "(deeper frames were not kept)")),
      ]),
      rest.length > 0 && html("button", { type: "button", onclick: more }, `Show more (${counted(rest.length, "stack")} left)`),
    ];
  }

  // A long run of library frames is one line until it is clicked.
  frames(site) {
    const { process } = this.subject;
    const runs = [];
    site.stack.forEach((index, position) => {
      const frame = process.frames[index];
      const library = libraryAt(process, site, position);
      const folded = !isShown(frame, library, this.level) && position !== site.rowAt;
      const line = html("li", { class: position === site.rowAt ? "headline" : library ? "dim" : null },
        frameName(frame), " ", span("dim", frameLine(frame), frame.inlined && " (inlined)"));
      if (folded && runs.at(-1)?.folded) runs.at(-1).lines.push(line);
      else runs.push({ folded, lines: [line] });
    });
    return runs.map(({ lines }) => {
      if (lines.length < 4) return lines;
      const onclick = () => folded.replaceWith(...lines.slice(0, -1));
      const folded = html("li", {}, html("button", { type: "button", onclick }, `${lines.length - 1} library frames`));
      return [folded, lines.at(-1)];
    });
  }
}
