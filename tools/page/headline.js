// The figures at the top of the page. Here a subject also has its `account`, from process.h.
const CATEGORY_COLOURS = { parameters: "site0", gradients: "site1", optimizer: "site2", activations: "site3", temporary: "site4" };

// Where a pool is most of the footprint, only its blocks say anything about the code.
function firstFigure(subject) {
  const names = figureNames(subject);
  const pooled = sum(subject.account.pools, ({ reserved, peak }) => (peak > 0 ? reserved : 0));
  return names.includes("tensors") && pooled > 0.75 * peakOf(subject) ? "tensors" : names[0];
}

function showHeadline(subject) {
  const { device } = subject;
  const peak = peakOf(subject);
  const [figure] = figureNames(subject);
  const whole = (bytes) => (device && bytes >= 10 * MIB ? `${fixed(bytes / MIB, 0)} MiB` : size(bytes));
  let how = device?.meter === "process" ? "at peak, as nvidia-smi counts this process" : "at peak, of known kinds";
  if (!device) how = figure === "tensors" ? "of CPU tensors at peak" : "of pinned host memory at peak";
  if (device?.peak_is_bound && device.at_most != null) how = `and at most ${whole(device.at_most)} ${how}`;
  fill($("peak"), device?.peak_is_bound && "At least ", figure ? whole(peak) : "No GPU memory");
  fill($("how"), figure ? how : "was taken by this process");
  $("split").hidden = $("kinds").hidden = !device;
  if (!device) return;
  fill($("split"), splitOf(device.peak));
  const shown = (kind) => device.peak[kind] || device.peak[kind] === null || kind === "unexplained";
  fill($("kinds"), Object.keys(KINDS).filter(shown).map((kind) =>
    html("li", { title: KINDS[kind], "data-kind": kind }, swatch(kind), `${kind} `, html("b", {}, size(device.peak[kind])), " ",
      span("dim", share(device.peak[kind], peak)))));
}

function poolFacts({ title, blocks, reserved, peak, reserved_figure, in_use_figure }, several) {
  return [
    reserved != null && [`${title} reserved`, size(reserved), reserved_figure],
    [several || peak == null ? `${title}'s ${blocks}` : `${capital(blocks)}' peak`, size(peak), in_use_figure],
  ];
}

function showFacts(subject) {
  const { process, device, account } = subject;
  const { max, current } = figuresOf(subject);
  const [figure, ...beside] = figureNames(subject);
  const here = process.sites.filter((site) => site.device === (device?.ordinal ?? null));
  // The command has set `leaked` to 0 wherever it does not count, as in a pool.
  const leaks = here.filter((site) => site.leaked > 0 || (site.kind === "allocated" && !site.row.pool));
  const growth = sum(here, (site) => site.grown);
  const titles = { managed: "Managed, apart", imported: "Imported, apart", pinned: "Pinned" };
  const facts = [
    ...(device ? account.pools : []).flatMap((pool) => poolFacts(pool, account.pools.length > 1)),
    ...beside.filter((name) => name !== "tensors").map((name) => [titles[name], size(max[name])]),
    figure && current && [process.complete ? "At exit" : "Last seen", size(current[figure])],
    leaks.length > 0 && ["Leaked", size(leaks.some((site) => site.leaked == null) ? null : sum(leaks, (site) => site.leaked))],
    growth > 0 && ["Growth", span("alarm", signedSize(growth)), "What rising floors gained after the warm-up"],
    growth > 0 && device?.full_in_s > 0 && ["GPU full in", time(device.full_in_s * 1e6), "At that rate, if no other process uses it"],
    device?.total > 0 && ["Of the GPU", `${share(device.peak.footprint, device.total)} of ${size(device.total)}`],
    !device && max.rss > 0 && ["Peak RSS", size(max.rss)],
    process.timeline && ["Time tracked", time(process.timeline.duration_us)],
    endOf(process) !== "normal" && ["End", span(process.running ? "" : "alarm", endOf(process))],
  ];
  fill($("facts"), facts.filter(Boolean).map(([title, value, help]) =>
    html("div", { title: help }, html("dt", {}, title), html("dd", {}, value))));
}

function showAccount({ account: { categories, pools, blocks } }) {
  const parts = Object.entries(categories).map(([name, bytes]) =>
    ({ name, bytes, colour: Object.hasOwn(CATEGORY_COLOURS, name) ? CATEGORY_COLOURS[name] : "rest" }));
  const whole = sum(parts, ({ bytes }) => bytes);
  fill(
    $("account"),
    parts.length > 0 && [
      html("h3", {}, `The ${blocks}' peak by category`),
      html("div", { class: "split", "aria-hidden": true }, parts.map(({ name, bytes, colour }) =>
        html("span", { class: colour, title: `${name} ${size(bytes)}`, style: { flex: `${(1000 * bytes) / whole} 1 0` } }))),
      html("ul", { id: "categories", class: "legend" }, parts.map(({ name, bytes, colour }) =>
        html("li", {}, swatch(colour), `${name} `, html("b", {}, size(bytes)), " ", span("dim", share(bytes, whole))))),
    ],
    pools.map(({ remark }) => remark && html("p", { class: "sentence" }, remark)),
  );
}
