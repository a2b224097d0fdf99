// The page of `vramtrack diff`. report/compare.h describes its data.
const STATES = ["new", "grown", "shrunk", "gone", "unknown"];

// Growth goes to the right, in another colour.
function changeBar(change, widest) {
  const width = `${(50 * Math.abs(change)) / widest}%`;
  const style = change > 0 ? { left: "50%", width } : { right: "50%", width };
  return html("div", { class: "change" },
    !!change && html("span", { class: change > 0 ? "code" : "allocated", style: { ...style, background: "currentColor" } }));
}

function changeColumns(rows) {
  const widest = most(rows, ({ change }) => Math.abs(change)) || 1;
  return [
    { title: "Change", value: (row) => row.change, show: (row) => html("b", {}, signedSize(row.change)) },
    { title: "", class: "track", show: (row) => changeBar(row.change, widest) },
    sizeColumn("Old", (row) => row.old),
    sizeColumn("New", (row) => row.new),
    { title: "State", text: true, value: (row) => row.state },
  ];
}

const kindColumn = {
  title: "Kind", text: true, value: (row) => row.kind,
  show: (row) => [swatch(colourOf(row.kind)), row.kind, !row.in_footprint && span("tag dim", "not in the sum")],
};
const ownerColumn = { title: "Owner", text: true, value: (row) => row.owner };
const whereColumn = {
  title: "Where", text: true, class: "long", value: (row) => row.where,
  show: (row) => [row.where, " ", span("dim", row.line),
    row.change === 0 && span("tag dim", `own peak ${size(row.old_peak)} \u2192 ${size(row.new_peak)}`)],
};

function showChange(diff) {
  // Two runs on the CPU have no footprint, and their tensors are the answer.
  const tensors = !diff.old.footprint && !diff.new.footprint && diff.kinds.find((row) => row.kind === "tensors" && row.change);
  const [before, after] = tensors ? [tensors.old, tensors.new] : [diff.old.footprint, diff.new.footprint];
  const change = after - before;
  const several = diff.old.peaks > 1 || diff.new.peaks > 1;
  const what = `${several ? "sum of peaks" : "peak footprint"}${diff.old.whole && diff.new.whole ? "" : ", of known kinds"}`;
  const run = (side) => `${side.program ?? "nothing"}${side.processes > 1 ? ` (${counted(side.processes, "process", "es")})` : ""}`;
  fill($("runs"), `${run(diff.old)} \u2192 ${run(diff.new)}`);
  fill($("peak"), change ? span(change > 0 ? "alarm" : "good", signedSize(change)) : "No change");
  fill($("how"), tensors ? "in the tensors' peak" : `in the ${what}`);
  const facts = [["Old", diff.old, before], ["New", diff.new, after]].map(([title, run, bytes]) =>
    [title, `${run.peak_is_bound ? "at least " : ""}${size(bytes)}`]);
  if (change && before > 0) facts.push([change > 0 ? "More by" : "Less by", share(Math.abs(change), before)]);
  fill($("facts"), facts.map(([title, value]) => html("div", {}, html("dt", {}, title), html("dd", {}, value))));
  fill($("sentences"), diff.notes.map((text) => html("p", { class: "sentence" }, text)));
}

async function start() {
  const diff = await unpack("diff");
  reveal();
  showChange(diff);
  new Table($("kinds"), 25).show([...changeColumns(diff.kinds), { ...kindColumn, class: "long" }], diff.kinds);
  new Table($("owners"), 25).show([...changeColumns(diff.owners), { ...ownerColumn, class: "long" }], diff.owners);
  for (const name of ["site", "kind", "owner"]) $(`by-${name}`).hidden = !diff[`${name}s`].length;
  $("by-trait").hidden = !diff.rows?.length;
  if (diff.by) {
    fill($("trait"), `By ${diff.by}`);
    const name = { title: capital(diff.by), text: true, class: "long", value: (row) => row.name, show: (row) => row.name ?? "(none)" };
    new Table($("traits"), 25).show([...changeColumns(diff.rows), kindColumn, name], diff.rows);
  }

  const sites = new Table($("sites"), 25);
  const states = [...groupBy(diff.sites, (row) => row.state)].sort(([a], [b]) => STATES.indexOf(a) - STATES.indexOf(b));
  const options = [["", "All"], ...states.map(([name, rows]) => [name, `${rows.length} ${name}`])];
  let state = "";
  function list() {
    const query = $("search").value.trim().toLowerCase();
    const rows = diff.sites.filter((row) =>
      (!state || row.state === state) && [row.kind, row.owner, row.where, row.line].join(" ").toLowerCase().includes(query));
    choice($("states"), states.length > 1 ? options : [], state, (chosen) => {
      state = chosen;
      list();
    });
    sites.show([...changeColumns(diff.sites), kindColumn, ownerColumn, whereColumn], rows);
  }
  $("search").oninput = () => list();
  list();
  $("page").dataset.shown = 0;
}

start();
