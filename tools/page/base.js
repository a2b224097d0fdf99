// What every part of the page uses. Users' text only ever becomes a text node.
"use strict";

const $ = (id) => document.getElementById(id);
const MIB = 2 ** 20;

// In the order of the graph's bands, from the bottom.
const KINDS = {
  context: "creating a context",
  code: "modules, libraries and kernels",
  local_memory: "stacks and local arrays, reserved for every resident thread",
  objects: "streams and the like",
  graphs: "executable graphs and their pool",
  allocated: "what the program and its libraries asked for",
  rounding: "the rest of partly used 2 MiB pages",
  pool_cache: "held by a pool and not in use",
  unexplained: "the meter's reading less all other kinds",
};
const BESIDE = ["tensors", "managed", "pinned", "imported"];
const colourOf = (kind) => (Object.hasOwn(KINDS, kind) || BESIDE.includes(kind) ? kind : "rest");

// Spells out what would hide or reorder text, as the command does.
function printable(text) {
  const spell = (byte) => "\\x" + byte.toString(16).padStart(2, "0");
  return String(text).replace(/[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, (character) =>
    [...new TextEncoder().encode(character)].map(spell).join(""),
  );
}

function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity))
    if (child instanceof Node) element.append(child);
    else if (child || child === 0) element.append(printable(child));
  return element;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes))
    if (name.startsWith("on")) element[name] = value;
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null) element.setAttribute(name, value);
  return fill(element, children);
}

const html = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const span = (classes, ...children) => html("span", { class: classes }, children);
const swatch = (colour) => span("swatch " + colour);

const sum = (items, value) => items.reduce((total, item) => total + (value(item) ?? 0), 0);
const most = (items, value) => items.reduce((top, item) => Math.max(top, value(item) ?? 0), 0);
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const counted = (count, word, ending = "s") =>
  `${count.toLocaleString("en")} ${word}${count === 1 ? "" : ending}`;

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// Halves go to the even digit, as in the text report.
function fixed(value, digits) {
  const scaled = value * 10 ** digits;
  const half = Math.abs(scaled % 1) === 0.5;
  return (half ? (2 * Math.round(scaled / 2)) / 10 ** digits : value).toFixed(digits);
}

function size(bytes) {
  if (bytes == null) return "unknown";
  const amount = Math.abs(bytes);
  if (amount < 1024) return `${bytes} B`;
  if (amount < MIB) return `${fixed(bytes / 1024, 1)} KiB`;
  return amount < 10240 * MIB ? `${fixed(bytes / MIB, 1)} MiB` : `${fixed(bytes / MIB / 1024, 1)} GiB`;
}

const signedSize = (bytes) => (bytes > 0 ? "+" : "") + size(bytes);

function share(bytes, whole) {
  if (bytes == null || !(whole > 0)) return "";
  return bytes > 0 && bytes < whole / 200 ? "<1%" : `${fixed((100 * bytes) / whole, 0)}%`;
}

// Microseconds, with enough digits to tell apart two times that are `grain` apart.
function time(value, grain = value / 100, scale = value) {
  if (scale >= 240e6) {
    const digits = clamp(Math.ceil(-Math.log10(grain / 1e6)), 0, 6);
    const seconds = Number((value / 1e6).toFixed(digits));
    const minutes = String(Math.floor(seconds / 60) % 60).padStart(2, "0");
    const rest = (seconds % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0");
    return `${Math.floor(seconds / 3600)}:${minutes}:${rest}`;
  }
  const [name, unit] = scale >= 1e6 ? ["s", 1e6] : scale >= 1e3 ? ["ms", 1e3] : ["\u00b5s", 1];
  return `${(value / unit).toFixed(Math.max(Math.ceil(-Math.log10(Math.max(grain, 1) / unit)), 0))} ${name}`;
}

// A column's last value holds to the end.
const cell = (column, index) => column?.[Math.min(index, column.length - 1)] ?? 0;

// The data is packed, and a process is unpacked only when it is shown.
async function unpack(id) {
  const text = atob($(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
}

// A row of buttons, of which one is pressed. `options` are [value, label].
function choice(element, options, chosen, choose) {
  const focused = element.contains(document.activeElement);
  element.hidden = options.length < 2;
  fill(
    element,
    options.map(([value, label]) =>
      html("button", { type: "button", "aria-pressed": value === chosen, onclick: () => choose(value) }, label),
    ),
  );
  if (focused) element.querySelector("[aria-pressed=true]")?.focus();
}

const tipLine = (label, value) => html("div", { class: "line" }, span("", label), span("", value));

function showTip(x, y, ...children) {
  const tip = fill($("tip"), children);
  tip.hidden = false;
  tip.style.left = tip.style.top = 0;
  const { width, height } = tip.getBoundingClientRect();
  const right = document.documentElement.clientWidth;
  tip.style.left = `${Math.max(x + 16 + width < right ? x + 16 : x - 16 - width, 0)}px`;
  tip.style.top = `${clamp(y + 16, 0, innerHeight - height - 4)}px`;
}

function hideTip() {
  $("tip").hidden = true;
}

// Swaps the plain text, which is there for viewers that run no script, for the page.
function reveal() {
  const dark = (on) => {
    document.documentElement.classList.toggle("dark", on);
    $("theme").textContent = on ? "Light" : "Dark";
  };
  const system = matchMedia("(prefers-color-scheme: dark)");
  dark(system.matches);
  system.onchange = () => dark(system.matches);
  $("theme").onclick = () => dark(!document.documentElement.classList.contains("dark"));
  $("page").hidden = $("text").open = false;
}
