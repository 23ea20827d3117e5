"use strict";
// Names enter the page only as text nodes, and only one page of results is ever in the document.

const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("run").textContent);
const photos = JSON.parse(byId("photos").textContent);
const campaigns = new Map(run.campaigns.map((campaign) => [campaign.name, campaign]));
const STATUSES = ["present", "missing", "unknown"];
const PAGE_SIZES = { photos: 25, visits: 200, stores: 200 };
const state = { view: "photos", filter: "all", place: null, page: 0 };

const rank = (photo) => run.verdicts.indexOf(photo.verdict);
photos.sort((a, b) => rank(a) - rank(b) || a.compliance - b.compliance);
const percent = (share) => `${Math.round(100 * share)}%`;
const count = (number) => number.toLocaleString("en");

// ---- The auditor's work: the photos checked, the campaigns added, and the statuses corrected

const storageKey = `shelfcore-${run.id}`;
let work = {};
try {
  work = JSON.parse(localStorage.getItem(storageKey)) ?? {};
} catch {
  // Without storage, the work lasts until the page closes.
}

const keyOf = (...names) => JSON.stringify(names);
const isChecked = (photo) => Boolean(work[photo.picture]?.checked);

function note(photo, changes) {
  work[photo.picture] = { ...work[photo.picture], checked: true, ...changes };
  try {
    localStorage.setItem(storageKey, JSON.stringify(work));
  } catch {
    window.onbeforeunload = (event) => event.preventDefault();
  }
  drawHeader();
}

function campaignsIn(photo) {
  const added = work[photo.picture]?.added ?? [];
  return [...photo.campaigns, ...added.map((campaign) => ({ campaign, parts: null }))];
}

function partsOf(photo, shown) {
  return campaigns.get(shown.campaign).parts.map((part) => {
    const found = shown.parts?.[part.name] ?? { status: "unknown", reason: "" };
    const key = keyOf(shown.campaign, part.name);
    return { ...part, ...found, key, label: work[photo.picture]?.[key] ?? found.status };
  });
}

function labelsCsv() {
  const guard = (text) => (/^'*[=+\-@\t\r]/.test(text) ? `'${text}` : text);
  const cell = (text) => `"${guard(text).replaceAll('"', '""')}"`;
  const lines = ["photo,template,part,present"];
  for (const photo of byId("only-checked").checked ? photos.filter(isChecked) : photos) {
    for (const shown of campaignsIn(photo)) {
      for (const { name, label } of partsOf(photo, shown)) {
        const names = [photo.path, campaigns.get(shown.campaign).path, name].map(cell);
        if (label !== "unknown") lines.push([...names, Number(label === "present")].join(","));
      }
    }
  }
  return lines.join("\n") + "\n";
}

// ---- Drawing

function element(tag, attributes = {}, ...children) {
  const node = ["svg", "image", "polygon", "title"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

const badge = (tone, text = tone) => element("span", { class: `badge ${tone}` }, text);

function figure(href, [width, height], outlines, caption) {
  const image = element("image", { href, width, height, preserveAspectRatio: "none" });
  const drawing = element("svg", { viewBox: `0 0 ${width} ${height}` }, image, outlines);
  return element("figure", {}, drawing, element("figcaption", {}, caption));
}

/** A part's row of buttons and its two outlines, which light up together. */
function drawPart(part, redraw) {
  const outline = (points) =>
    element("polygon", { class: part.label, points: points.join(" ") }, element("title", {}, part.name));
  const [left, top, right, bottom] = part.box;
  const onArtwork = outline([[left, top], [right, top], [right, bottom], [left, bottom]]);
  const onPhoto = part.polygon && outline(part.polygon);
  const buttons = STATUSES.map((status) => {
    const onclick = () => redraw({ [part.key]: status });
    return element("button", { class: status, "aria-pressed": status === part.label, onclick }, status);
  });
  const remarks = [part.optional && "optional", part.label !== part.status && `corrected from ${part.status}`];
  const row = element("div", { class: "part" },
    element("b", {}, part.name),
    element("nav", { "aria-label": part.name }, buttons),
    element("small", {}, [...remarks, part.reason].filter(Boolean).join(" · ")));
  const nodes = [row, onArtwork, onPhoto].filter(Boolean);
  const light = (lit) => () => nodes.forEach((node) => node.classList.toggle("lit", lit));
  for (const node of nodes) Object.assign(node, { onmouseenter: light(true), onmouseleave: light(false) });
  return { row, onArtwork, onPhoto };
}

function drawCampaign(photo, shown, redraw) {
  const artwork = campaigns.get(shown.campaign);
  const parts = partsOf(photo, shown).map((part) => drawPart(part, redraw));
  const verdict = shown.verdict && badge(shown.verdict, `${shown.verdict} · ${percent(shown.compliance)}`);
  return element("section", {},
    figure(photo.picture, photo.size, parts.map((part) => part.onPhoto), "Photo"),
    figure(artwork.picture, artwork.size, parts.map((part) => part.onArtwork), "Artwork"),
    element("div", { class: "parts" },
      element("h3", {}, shown.campaign, shown.expected ? " (expected) " : " ", verdict),
      parts.map((part) => part.row)));
}

function drawCampaignChooser(photo, redraw) {
  const listed = campaignsIn(photo).map((shown) => shown.campaign);
  const others = [...campaigns.keys()].filter((name) => !listed.includes(name));
  const onchange = ({ target }) => redraw({ added: [...(work[photo.picture]?.added ?? []), target.value] });
  return others.length > 0 && element("select", { "aria-label": "Add a campaign", onchange },
    new Option("Add a campaign", ""), others.map((name) => new Option(name, name)));
}

function drawPhoto(photo) {
  const redraw = (changes) => {
    const controls = (root) => [...root.querySelectorAll("button, input, select")];
    const focused = controls(card).indexOf(document.activeElement);
    note(photo, changes);
    const fresh = drawPhoto(photo);
    card.replaceWith(fresh);
    controls(fresh)[focused]?.focus();
  };
  const tick = element("input", { type: "checkbox", onchange: () => redraw({ checked: tick.checked }) });
  tick.checked = isChecked(photo);
  const href = "./" + photo.path.split("/").map(encodeURIComponent).join("/");
  const where = [photo.store && `Store ${photo.store}`, photo.visit && `visit ${photo.visit}`];
  const heading = element("div", { class: "row" },
    badge(photo.verdict),
    element("h2", {}, element("a", { href, target: "_blank" }, photo.photo)),
    element("span", { class: "where" }, where.filter(Boolean).join(", ")),
    photo.retake && badge("flag", `Retake: ${photo.retake}`),
    photo.duplicate_of && badge("flag", `Copy of ${photo.duplicate_of}`),
    !photo.error && [drawCampaignChooser(photo, redraw), element("label", {}, tick, " Checked")]);
  const sections = campaignsIn(photo).map((shown) => drawCampaign(photo, shown, redraw));
  if (photo.error) sections.push(element("p", {}, photo.error));
  if (!sections.length) {
    sections.push(element("section", {}, figure(photo.picture, photo.size, [], "No campaign was found")));
  }
  const card = element("article", {}, heading, sections);
  return card;
}

function drawTable(rows) {
  const columns = Object.keys(rows[0]);
  const cell = (row, column) => {
    const value = row[column];
    if (column === "verdict") return badge(value);
    if (column === "compliance") return percent(value);
    if (column !== "store" && column !== "visit") return String(value);
    const place = { store: row.store, visit: column === "visit" ? value : null };
    const onclick = () => show({ view: "photos", filter: "all", place });
    return value && element("button", { onclick }, value);
  };
  return element("table", {},
    element("tr", {}, columns.map((column) => element("th", {}, column))),
    rows.map((row) => element("tr", {}, columns.map((column) => element("td", {}, cell(row, column))))));
}

// ---- Views, filters and pages

const FILTERS = {
  all: () => true,
  // A store has a count under each verdict's name.
  ...Object.fromEntries(run.verdicts.map((name) => [name, (row) => (row.verdict ? row.verdict === name : row[name])])),
  retake: (row) => row.retake || row.retakes,
  duplicate: (row) => row.duplicate_of || row.duplicates,
  checked: isChecked,
};

function searched() {
  const words = byId("search").value.trim().toLowerCase();
  const { view, place } = state;
  return (view === "photos" ? photos : run[view]).filter((row) => {
    if (place && (row.store !== place.store || (place.visit && row.visit !== place.visit))) return false;
    const names = [row.photo, row.store, row.visit, row.campaign, ...(row.campaigns ?? []).map((c) => c.campaign)];
    return names.some((name) => name?.toLowerCase().includes(words));
  });
}

function drawHeader() {
  const rows = searched();
  const buttons = Object.entries(FILTERS).map(([filter, passes]) => {
    const total = rows.filter(passes).length;
    const pressed = filter === state.filter;
    const tone = filter === "all" || run.verdicts.includes(filter) ? filter : "flag";
    const attributes = { class: tone, "data-filter": filter, "aria-pressed": pressed, onclick: () => show({ filter }) };
    return (total > 0 || pressed) && element("button", attributes, `${filter} ${count(total)}`);
  });
  const place = state.place && Object.values(state.place).filter(Boolean).join(", ");
  const leave = place && element("button", { onclick: () => show({ place: null }) }, `Store ${place} ×`);
  byId("filters").replaceChildren(...[leave, ...buttons].filter(Boolean));
  for (const button of byId("views").children) button.ariaPressed = button.dataset.view === state.view;
}

function show(changes) {
  Object.assign(state, { page: 0 }, changes);
  const rows = searched().filter(FILTERS[state.filter]);
  const start = state.page * PAGE_SIZES[state.view];
  const page = rows.slice(start, start + PAGE_SIZES[state.view]);
  const end = start + page.length;
  byId("list").replaceChildren(...(state.view === "photos" || !end ? page.map(drawPhoto) : [drawTable(page)]));
  byId("position").textContent = end ? `${count(start + 1)} to ${count(end)} of ${count(rows.length)}` : "Nothing matches";
  byId("previous").disabled = start === 0;
  byId("next").disabled = end >= rows.length;
  drawHeader();
  scrollTo(0, 0);
}

const shares = run.verdicts.map((verdict) => photos.filter(FILTERS[verdict]).length / photos.length);
byId("summary").textContent = `Photos: ${count(photos.length)} · compliant: ${percent(shares.at(-1))} · worst first`;
byId("shares").append(...shares.map((share, n) => element("span", { class: run.verdicts[n], style: `width: ${100 * share}%` })));
for (const button of byId("views").children) {
  button.onclick = () => show({ view: button.dataset.view, filter: "all", place: null });
}
byId("search").oninput = () => show({});
byId("previous").onclick = () => show({ page: state.page - 1 });
byId("next").onclick = () => show({ page: state.page + 1 });
byId("save").onclick = () => {
  const href = URL.createObjectURL(new Blob([labelsCsv()], { type: "text/csv" }));
  element("a", { href, download: "labels.csv" }).click();
};
show({});
