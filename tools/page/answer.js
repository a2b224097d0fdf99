// The top of the page, the list of processes and the table of phases.
// A subject is one process on one GPU, or on the CPU: {process, device}.

const figuresOf = ({ process, device }) => device ?? process.host ?? { max: {} };

// The figures that a subject has, the main one first.
function figureNames(subject) {
  const held = BESIDE.filter((name) => figuresOf(subject).max[name] > 0);
  return subject.device ? ["footprint", ...held] : held;
}

const peakOf = (subject) => subject.device?.peak.footprint ?? figuresOf(subject).max[figureNames(subject)[0]] ?? 0;
const deviceName = ({ device }) => (device ? `GPU ${device.ordinal}` : "CPU");
const processName = ({ process: { program, pid, rank } }) =>
  `${program} (${rank == null ? "" : `rank ${rank}, `}pid ${pid})`;
const subjectName = (subject) =>
  `${processName(subject)} on ${deviceName(subject)}${subject.device?.name ? `, ${subject.device.name}` : ""}`;

function endOf(process) {
  if (process.running) return "running";
  if (process.dismissed) return "normal";
  if (process.signal) return `signal ${process.signal}`;
  if (!process.complete && process.exit_status == null) return "no normal end";
  return process.exit_status ? `status ${process.exit_status}` : "normal";
}

function splitOf(figures) {
  return Object.keys(KINDS)
    .filter((kind) => figures[kind] > 0)
    .map((kind) => html("span", { class: kind, title: `${kind} ${size(figures[kind])}`,
      style: { flex: `${(1000 * figures[kind]) / figures.footprint} 1 0` } }));
}

function showSentences({ process, device }) {
  const here = (item) => item.device == null || item.device === device?.ordinal;
  const meter = {
    device: "NVML has no figure for the process here, so measured sizes are estimates (~) from the whole GPU's use.",
    none: "There was no meter. Only what the program asked for is known.",
  };
  const failed = html("pre", { class: process.failures.some(({ error, probe }) => error !== 500 && !probe) ? "sentence failed" : "sentence note" });
  failed.textContent = process.failed.replace(/^vramtrack: /, "").trimEnd(); // the command made it printable, and its lines must stay
  const notes = [...(process.notes ?? []).filter(here).map(({ text }) => text)];
  if (Object.hasOwn(meter, device?.meter)) notes.unshift(meter[device.meter]);
  fill(
    $("sentences"),
    !showVerdict({ process, device }, failed) && process.failed && failed,
    (process.advice ?? []).filter(here).map(({ text }) => html("p", { class: "sentence advice" }, text)),
    notes.map((text) => html("p", { class: "sentence note" }, text)),
  );
}

function showPhases(table, { process, device }) {
  const rows = (process.phases ?? []).flatMap((phase) =>
    phase.devices.filter((use) => use.device === (device?.ordinal ?? null)).map((use) => ({ ...phase, ...use })));
  const figures = figureNames({ process, device }).filter((name) => name === "footprint" || name === "tensors");
  $("phase-list").hidden = !rows.length || !figures.length;
  const columnsFor = (figure) => [
    sizeColumn(figure === "tensors" ? "Tensors' peak" : "Peak", (row) => row.peak[figure]),
    { title: figure === "tensors" ? "Tensors' net growth" : "Net growth", value: (row) => row.growth[figure],
      show: (row) => signedSize(row.growth[figure]) },
  ];
  table.sorted = { title: figures.includes("tensors") ? "Tensors' peak" : "Peak", up: false };
  table.show([
    { title: "Phase", text: true, class: "long", value: (row) => row.name },
    { title: "Calls", value: (row) => row.calls, show: (row) => row.calls.toLocaleString("en") },
    ...figures.flatMap(columnsFor),
  ], rows);
}

function spark(heights, top) {
  const points = heights.map((bytes, x) => `V${(18 - (18 * bytes) / top).toFixed(1)}H${x + 1}`).join("");
  return svg("svg", { class: "spark", viewBox: `0 0 ${heights.length} 18`, preserveAspectRatio: "none" },
    svg("path", { d: `M0 18${points}V18z` }));
}

function showOverview(table, subjects, missing) {
  const top = most(subjects, peakOf) || 1;
  const onGpus = subjects.filter(({ device }) => device);
  const gpus = new Set(onGpus.map(({ device }) => device.id ?? device.ordinal)).size;
  const processes = new Set(subjects.map(({ process }) => process)).size;
  const peaks = onGpus.map(peakOf).sort((a, b) => a - b);
  fill($("overview-sum"), `${counted(processes, "process", "es")} on ${counted(gpus, "GPU")}.`,
    peaks.length > 1 && ` Peaks run from ${size(peaks[0])} to ${size(peaks.at(-1))}; their sum is ` +
      `${size(sum(peaks, Number))}, though they need not coincide.`,
    missing && span("alarm", ` Not whole: ${missing}.`));
  const remarks = ({ process, oom, idle }) =>
    [oom && "out of memory", idle && "context never used", endOf(process) !== "normal" && endOf(process)].filter(Boolean);
  table.sorted = { title: "Peak", up: false };
  table.show([
    subjects.some(({ process }) => process.rank != null) && { title: "Rank", value: ({ process }) => process.rank },
    { title: "Process", text: true, value: ({ process }) => `${process.program.slice(0, 40)} (pid ${process.pid})` },
    { title: "On", text: true, value: deviceName },
    sizeColumn("Peak", peakOf),
    { title: "By kind", class: "track", show: (subject) => subject.device &&
      html("div", { class: "split", style: { width: `${(100 * peakOf(subject)) / top}%` } }, splitOf(subject.device.peak)) },
    { title: "Over time", class: "chart", show: ({ heights }) => heights.length > 0 && spark(heights, top) },
    subjects.some((subject) => remarks(subject).length) && { title: "Remarks", text: true,
      value: (subject) => remarks(subject).join(", ") || null,
      show: (subject) => remarks(subject).map((remark) => span(remark === "running" ? "tag dim" : "tag alarm", remark)) },
  ], subjects);
}
