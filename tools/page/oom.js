// The verdict on a lack of memory: the whole GPU as one bar, and a picture of the pool's segments.

const CAUSES = {
  too_large: "the request is too large", full: "the GPU was full", fragmented: "the pool was fragmented",
  cached: "a cache held the room", limit: "a limit refused", neighbours: "other processes held the room",
  unknown: "the cause is unknown",
};
// Each of a verdict's `sizes`, with its words and its colour.
const GPU_PARTS = {
  in_use: ["live blocks", "allocated"], unused: ["unused in pools", "hole"], context: ["context", "context"],
  overhead: ["code and the like", "code"], others: ["other processes", "unexplained"], free: ["free", "vacant"],
};
const PIN_COLOURS = ["site5", "site2", "site3", "site1"];

const percent = (bytes, whole) => `${(100 * bytes) / whole}%`;

// A bar of the request's size, on the scale of the bars above it.
function requestBar(bytes, whole) {
  return bytes > 0 && html("div", { class: "oom-row" }, span("", "the request"),
    html("div", {}, html("div", { class: "request", style: { width: percent(Math.min(bytes, whole), whole) } })),
    span("", size(bytes)));
}

function gpuPicture({ sizes, total, bytes }) {
  if (!sizes || !(total > 0)) return null;
  const parts = Object.entries(GPU_PARTS).filter(([key]) => sizes[key] > 0);
  const whole = Math.max(total, bytes ?? 0);
  return html("div", { id: "oom-gpu" },
    html("div", { class: "oom-row" }, span("", "the GPU"),
      html("div", {}, html("div", { class: "segment", style: { width: percent(total, whole) } },
        parts.map(([key, [words, colour]]) =>
          html("span", { class: colour, title: `${words}: ${size(sizes[key])}`, style: { width: percent(sizes[key], total) } })))),
      span("", size(total))),
    requestBar(bytes, whole),
    html("ul", { class: "legend" }, parts.map(([key, [words, colour]]) =>
      html("li", {}, swatch(colour), `${words} `, html("b", {}, size(sizes[key]))))));
}

function segmentPicture(process, verdict) {
  const segments = verdict.segments ?? [];
  const pool = verdict.pools?.find(({ pictured }) => pictured);
  if (!segments.length || !pool || !["fragmented", "cached"].includes(verdict.cause)) return null;
  const nameOf = (index) => {
    const site = process.sites[index];
    return site ? `${site.where}${site.line ? ` (${site.line})` : ""}` : "blocks";
  };
  const pins = [...groupBy(verdict.pins ?? [], (pin) => nameOf(pin.site))]
    .sort(([, a], [, b]) => sum(b, (pin) => pin.unused) - sum(a, (pin) => pin.unused))
    .slice(0, PIN_COLOURS.length).map(([name]) => name);
  const colourOfRun = (run) => PIN_COLOURS[pins.indexOf(nameOf(run.site))] ?? "allocated";
  const whole = Math.max(most(segments, (segment) => segment.bytes), verdict.bytes ?? 0);
  const piece = (colour, bytes, segment, words) => bytes > 0 &&
    html("span", { class: colour, title: printable(`${size(bytes)} ${words}`), style: { width: percent(bytes, segment.bytes) } });
  const row = (segment, index) => html("div", { class: "oom-row" }, span("", `segment ${index + 1}`),
    html("div", {}, html("div", { class: "segment", style: { width: percent(segment.bytes, whole) } },
      segment.runs.map((run) => [
        piece(colourOfRun(run), run.bytes, segment, `in ${counted(run.blocks, "block")} of ${nameOf(run.site)}`),
        piece("hole", run.unused, segment, "free"),
      ]))),
    span("", size(segment.bytes)));
  const others = segments.some(({ runs }) => runs.some((run) => run.bytes > 0 && colourOfRun(run) === "allocated"));
  const which = pool.segment_count > segments.length
    ? `The ${segments.length} with the most free bytes, of ${pool.segment_count} that have any.`
    : "Those that have free bytes.";
  return html("div", { id: "oom-segments" },
    html("div", { class: "bar" }, html("h3", {}, "The pool's segments"),
      span("hint", `${which} A request needs one free piece.`)),
    segments.map(row), requestBar(verdict.bytes, whole),
    html("ul", { class: "legend" },
      html("li", {}, swatch("hole"), `free, in ${counted(pool.piece_count ?? 0, "piece")}`),
      pins.map((name, i) => html("li", {}, swatch(PIN_COLOURS[i]), name)),
      others && html("li", {}, swatch("allocated"), "other blocks")));
}

// Shows the verdict of a subject, with `account`, the command's own text about its failures. Returns
// whether it has taken that element, which it does if the process died of the failure.
function showVerdict({ process, device }, account) {
  $("oom")?.remove();
  const failure = process.failures.find((each) => each.verdict && each.device === device?.ordinal);
  if (!failure) return false;
  const { verdict, fatal } = failure;
  const segments = segmentPicture(process, verdict);
  if (!fatal && !segments) return false;
  if (fatal) account.textContent = account.textContent.replace(/^Verdict: .*\n(  \S.*\n)*/m, "");
  const section = html("section", { id: "oom" },
    html("h2", { class: fatal ? "alarm" : "" }, fatal ? "Out of memory: " : "A failure that was got over: ",
      Object.hasOwn(CAUSES, verdict.cause) ? CAUSES[verdict.cause] : verdict.cause),
    html("p", {}, verdict.text), gpuPicture(verdict), segments, fatal && account);
  $("answer")[fatal ? "before" : "after"](section);
  return fatal;
}
