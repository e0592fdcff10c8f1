"use strict";
// Text from the data enters the page only as text nodes and attributes, never as markup.

const MATCHES_LISTED = 100;
const RESIDUES_IN_BLOCK = 10;
const report = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const count = new Intl.NumberFormat("en").format;
const share = (number) => (Number.isNaN(number) ? "" : number.toFixed(3));

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function fill(parent, children) {
  const fragment = new DocumentFragment();
  for (const child of children) fragment.append(child);
  parent.replaceChildren(fragment);
}

function draw(id, data, layout, buttons = []) {
  const look = {
    font: { family: "system-ui, sans-serif", size: 11, color: "#1d2733" },
    margin: { l: 52, r: 10, t: 24, b: layout.xaxis.title.text ? 38 : 20 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal", font: { size: 10 } },
    showlegend: true,
  };
  const config = {
    responsive: true,
    displaylogo: false,
    // Plotly's own toolbar has a button that uploads the chart.
    modeBarButtons: [[...buttons, "toImage"]],
    showSendToCloud: false,
    toImageButtonOptions: { format: "svg", filename: id },
  };
  return Plotly.react(id, data, { ...look, ...layout }, config);
}

async function unpack(packed, ArrayType) {
  const characters = atob(packed);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new ArrayType(await new Response(stream).arrayBuffer());
}

// protein_view.py describes the arrays.
async function unpackView(view) {
  const evidence = {};
  for (const [name, packed] of Object.entries(view.evidence)) {
    evidence[name] = await unpack(packed, Float32Array);
  }
  let sitesBefore = 0;
  let observedBefore = 0;
  const proteins = view.proteins.name.map((_, number) => {
    const protein = { sitesBefore, observedBefore };
    for (const key in view.proteins) protein[key] = view.proteins[key][number];
    protein.words = [protein.name, protein.gene, protein.description].join(" ").toLowerCase();
    sitesBefore += protein.n_sites;
    observedBefore += protein.n_observed;
    return protein;
  });
  return {
    proteins,
    evidence,
    text: await unpack(view.text, Uint8Array),
    thousandths: await unpack(view.thousandths, Uint16Array),
    status: await unpack(view.status, Uint8Array),
    predicted: await unpack(view.predicted, Uint8Array),
  };
}

function sitesOf(view, protein, sequence) {
  let observedRow = protein.observedBefore;
  return Array.from(sequence.matchAll(/[a-z]/g), (match, number) => {
    const row = protein.sitesBefore + number;
    const site = {
      position: match.index + 1,
      label: match[0].toUpperCase() + (match.index + 1),
      probability: view.thousandths[row] / 1000,
      predicted: view.predicted[row] === 1,
      status: view.status[row],
      observed: view.status[row] < report.n_observed_statuses,
    };
    if (site.observed) {
      for (const name in view.evidence) site[name] = view.evidence[name][observedRow];
      observedRow++;
    }
    return site;
  });
}

function describe(site) {
  const lines = [`${site.label}: ${report.statuses[site.status]}`, `prediction ${share(site.probability)}`];
  if (site.observed) lines.push(`${site.n_psms} PSMs`);
  if (site.ms_probability >= 0) lines.push(`MS probability ${share(site.ms_probability)}`);
  if (site.posterior >= 0) lines.push(`posterior ${share(site.posterior)}`);
  return lines;
}

// Predictions stand above the axis, and the MS evidence hangs below it.
function drawProtein(protein, sites, chosen) {
  const stems = (some, height, yaxis) => ({
    x: some.flatMap((site) => [site.position, site.position, null]),
    y: some.flatMap((site) => [0, height(site), null]),
    mode: "lines", line: { color: "#cfd5dc", width: 1 }, hoverinfo: "skip", showlegend: false, yaxis,
  });
  const heads = (status, some, height, yaxis) => ({
    x: some.map((site) => site.position),
    y: some.map(height),
    text: some.map((site) => describe(site).join("<br>")),
    mode: "markers", hoverinfo: "text", yaxis, cliponaxis: false,
    name: report.statuses[status], legendgroup: String(status), showlegend: yaxis === "y",
    marker: { color: report.colours[status], size: status < report.n_observed_statuses ? 8 : 5 },
  });
  const observed = sites.filter((site) => site.observed);
  const tracks = [[sites, (site) => site.probability, "y"], [observed, (site) => site.n_psms, "y2"]];
  const traces = tracks.flatMap(([some, height, yaxis]) => [
    stems(some, height, yaxis),
    ...report.statuses
      .map((_, status) => heads(status, some.filter((site) => site.status === status), height, yaxis))
      .reverse(),
  ]);
  const mostPsms = observed.reduce((most, site) => Math.max(most, site.n_psms), 1);
  const mark = { type: "line", x0: chosen, x1: chosen, yref: "paper", y0: 0, y1: 1, layer: "below" };
  return draw("protein-chart", traces.filter((trace) => trace.x.length), {
    xaxis: {
      title: { text: "Position" }, range: [0, protein.length + 1], showgrid: false, zeroline: false,
      anchor: observed.length ? "y2" : "y",
    },
    yaxis: { title: { text: "Prediction" }, range: [0, 1], domain: [observed.length ? 0.33 : 0, 1], fixedrange: true },
    yaxis2: {
      title: { text: "PSMs" }, range: [mostPsms * 1.15, 0], tickvals: [mostPsms], domain: [0, 0.3], fixedrange: true,
    },
    legend: { orientation: "h", x: 0, y: 1.03, yanchor: "bottom", traceorder: "reversed" },
    shapes: chosen ? [{ ...mark, line: { color: "#d55e00", width: 2 } }] : [],
  }, ["zoom2d", "pan2d", "resetScale2d"]);
}

function writeSequence(sequence, sites, chosen) {
  const letters = Array.from(sequence);
  for (const site of sites) {
    const letter = element("b", { title: describe(site).join("\n") }, site.label[0]);
    letter.classList.toggle("predicted", site.predicted);
    letter.classList.toggle("chosen", site.position === chosen);
    if (site.observed) letter.style.background = report.colours[site.status] + "66";
    letters[site.position - 1] = letter;
  }
  const blocks = [];
  for (let start = 0; start < letters.length; start += RESIDUES_IN_BLOCK) {
    const block = element("span", {}, ...letters.slice(start, start + RESIDUES_IN_BLOCK));
    block.normalize();
    block.dataset.first = start + 1;
    blocks.push(block);
  }
  fill(byId("sequence"), blocks);
}

// The sites with MS evidence, and those that are predicted without it.
function listSites(sites, chosen) {
  const listed = sites.filter((site) => site.observed || site.predicted || site.position === chosen);
  listed.sort((a, b) => b.observed - a.observed);
  const rows = listed.map((site) => {
    const numbers = site.observed
      ? [
          share(site.ms_probability), share(site.posterior),
          site.site_q_value >= 0 ? site.site_q_value.toPrecision(2) : "",
          count(site.n_psms), count(site.n_localized_psms), count(site.n_runs),
        ]
      : Array(6).fill("");
    const flags = { predicted: site.predicted, moved: site.n_moved_psms, rescued: site.rescued, shared: site.shared };
    return element(
      "tr", { className: site.position === chosen ? "chosen" : "" },
      element("td", {}, site.label),
      element("td", {}, report.statuses[site.status]),
      ...[share(site.probability), ...numbers].map((text) => element("td", { className: "n" }, text)),
      element("td", {}, Object.keys(flags).filter((flag) => flags[flag]).join(", ")),
    );
  });
  fill(byId("protein-sites").tBodies[0], rows);
}

function scrollToChosen(box) {
  const chosen = box.querySelector(".chosen");
  box.scrollTop = 0;
  if (chosen) box.scrollTop = chosen.getBoundingClientRect().top - box.getBoundingClientRect().top - 60;
}

function showProtein(view, protein, chosen) {
  const sequence = new TextDecoder().decode(view.text.subarray(protein.start, protein.start + protein.length));
  const sites = sitesOf(view, protein, sequence);
  const about = [protein.gene && protein.name, protein.description].filter(Boolean).join(" ");
  byId("protein-title").replaceChildren(protein.gene ?? protein.name, element("small", {}, about));
  for (const button of byId("matches").children) button.classList.toggle("chosen", button.value === protein.name);
  writeSequence(sequence, sites, chosen);
  listSites(sites, chosen);
  [byId("sequence"), byId("protein-sites").parentNode].forEach(scrollToChosen);
  return drawProtein(protein, sites, chosen);
}

// A whole gene name or accession comes first: TP53 before TP53BP1.
function search(view, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const isExact = (protein) =>
    [protein.gene ?? "", ...protein.name.split("|")].some((name) => name.toLowerCase() === words[0]);
  const found = view.proteins.filter((protein) => words.every((word) => protein.words.includes(word)));
  const matches = [...found.filter(isExact), ...found.filter((protein) => !isExact(protein))];
  byId("match-count").textContent =
    `${count(matches.length)} of ${count(view.proteins.length)} proteins` +
    (matches.length > MATCHES_LISTED ? `; the first ${MATCHES_LISTED}` : "");
  fill(byId("matches"), matches.slice(0, MATCHES_LISTED).map((protein) => element(
    "button", { value: protein.name, title: protein.description, onclick: () => showProtein(view, protein) },
    protein.gene ?? protein.name,
    element("small", {}, `${count(protein.n_observed)} observed` + (protein.gene ? `, ${protein.name}` : "")),
  )));
  return matches.length ? showProtein(view, matches[0]) : null;
}

async function start() {
  const drawn = Object.entries(report.charts).map(([name, chart]) => draw(`chart-${name}`, chart.data, chart.layout));
  if (byId("search")) {
    const view = await unpackView(report.view);
    let pending;
    byId("search").addEventListener("input", (event) => {
      clearTimeout(pending);
      pending = setTimeout(() => search(view, event.target.value), 120);
    });
    for (const link of document.querySelectorAll("a[data-protein]")) {
      const find = () => view.proteins.find((protein) => protein.name === link.dataset.protein);
      link.addEventListener("click", () => showProtein(view, find(), Number(link.dataset.position)));
    }
    await search(view, byId("search").value);
  }
  await Promise.all(drawn);
  document.body.dataset.readyAfter = Math.round(performance.now());
}

start();
