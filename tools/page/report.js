// Puts the report's page together.
async function start() {
  const index = await unpack("index");
  const subjects = index.subjects.map((subject, number) => {
    const process = index.processes[subject.process];
    return { ...subject, number, packed: subject.process, process };
  });
  reveal();
  if (!subjects.length) {
    for (const id of ["subject", "split", "kinds", "facts", "account", "overview", "over-time", "where", "phase-list"]) $(id).hidden = true;
    fill($("peak"), "No process used CUDA");
    fill($("sentences"), html("p", { class: "empty" },
      "vramtrack saw no call into the driver. To follow tensors on the CPU, use: vramtrack run --tensors all"));
    $("page").dataset.shown = "";
    return;
  }

  const [graph, sites, phases] = [new Graph(), new Sites(), new Table($("phases"), 50)];
  let shown, wanted, figure;
  const overview = new Table($("subjects"), 64, (line, subject) => {
    line.subject = subject;
    line.setAttribute("aria-current", subject === wanted);
    activate(line, () => choose(subject));
  });

  function showFigure(name) {
    const names = figureNames(shown);
    figure = names.includes(name) ? name : firstFigure(shown);
    $("over-time").hidden = $("where").hidden = !figure;
    if (!figure) return;
    const options = names.map((each) => [each, capital(each === "tensors" ? shown.account.blocks : each)]);
    for (const id of ["graph-figure", "figure"]) choice($(id), options, figure, showFigure);
    graph.show(figure);
    sites.show(shown, figure);
  }

  async function choose(subject) {
    wanted = subject;
    const { process, failed, accounts, ...naming } = await unpack(`process-${subject.packed}`);
    if (wanted !== subject) return;
    prepareSites(Object.assign(process, { failed }), naming);
    shown = { process, device: subject.device, account: accounts[subject.device?.ordinal ?? "host"] };
    $("subject").value = subject.number;
    fill($("subject-name"), subjectName(shown));
    for (const line of $("subjects").tBodies[0]?.rows ?? []) line.setAttribute("aria-current", line.subject === subject);
    showHeadline(shown);
    showFacts(shown);
    showAccount(shown);
    showSentences(shown);
    showPhases(phases, shown);
    graph.open(shown);
    showFigure(figure);
    $("page").dataset.shown = subject.number;
  }

  $("subject-name").hidden = subjects.length > 1;
  // A little pinned memory beside a GPU is a choice in the menu, and no row of the overview.
  const listed = subjects.filter((subject, i) =>
    subject.device || figureNames(subject)[0] === "tensors" || subjects[i - 1]?.process !== subject.process);
  $("subject").hidden = subjects.length === 1;
  $("overview").hidden = listed.length === 1 && !index.missing;
  fill($("subject"), subjects.map((subject) => html("option", { value: subject.number }, subjectName(subject))));
  $("subject").onchange = () => choose(subjects[$("subject").value]);
  showOverview(overview, listed, index.missing);
  await choose(subjects[index.leading]);

  let width = innerWidth;
  addEventListener("resize", () => {
    if (!figure || width === innerWidth) return;
    width = innerWidth;
    graph.draw();
    sites.flame.draw();
  });
  addEventListener("scroll", () => document.activeElement.matches(":focus-visible") || hideTip());
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === $("search")) return;
    event.preventDefault();
    $("search").focus();
  });
}

start();
