// Elements and words. Text enters the page through `el` and `fill` alone, so it never becomes markup.

const $ = (id) => document.getElementById(id);
const nodesOf = (children) =>
  children.flat(Infinity).filter(Boolean).map((it) => (it instanceof Node ? it : new Text(it)));

/** `el("p.note", "text", child)`. Children that are false or null are left out. */
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...nodesOf(children));
  return element;
}

/** Gives an element these children. Those that it has already stay, and so keep focus and clicks. */
function fill(parent, ...children) {
  const identity = (node) => node.key ?? node.nodeName + (node.classList?.[0] ?? "");
  const old = Map.groupBy([...parent.childNodes].reverse(), identity);
  const nodes = nodesOf(children).map((node) => updated(old.get(identity(node))?.pop(), node));
  for (const node of [...old.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) node === next ? (next = next.nextSibling) : parent.insertBefore(node, next);
  return parent;
}

function updated(old, fresh) {
  if (!old) return fresh;
  if (old instanceof Text) return old.data === fresh.data ? old : Object.assign(old, { data: fresh.data });
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  old.onclick = fresh.onclick;
  return fill(old, [...fresh.childNodes]);
}

const having = Object.assign;
const button = (name, onclick, ...children) => having(el(`button.${name}`, children), { type: "button", onclick });
const note = (...children) => el("p.note", children);

/** Makes a `.switch` show which of its buttons is chosen. */
function press(control, value) {
  for (const each of control.children) each.ariaPressed = each.value === `${value}`;
}

const iso = (time) => new Date(time * 1000).toISOString();
const day = (time) => iso(time).slice(0, 10);
const dayAndMonth = (time) => new Date(time * 1000).toUTCString().slice(5, 11);
const clock = (time) => iso(time).slice(11, time % 60 ? 19 : 16);
const period = ({ start, end, open }) =>
  (open ? `since ${clock(start)}` : clock(start) + (end > start ? `–${clock(end)}` : ""));
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const chance = ({ probability }) => (probability == null ? "" : `${Math.round(100 * probability)}%`);
const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase(); // for searching
const dotted = (...parts) => parts.filter(Boolean).join(" · ");
const listed = (parts, type = "conjunction") => new Intl.ListFormat("en-GB", { type }).format(parts.filter(Boolean));
const distance = (metres) => (metres < 1000 || metres % 100 ? `${+metres.toFixed(1)} m` : `${metres / 1000} km`);
const speed = (mps, knots) => (knots ? `${+(mps / 0.514444).toFixed(1)} kn` : `${Math.round(mps * 3.6)} km/h`);

function duration(seconds) {
  if (seconds < 60) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${+(seconds / 60).toFixed(seconds < 600 ? 1 : 0)} min`;
  if (seconds < 172800) return `${+(seconds / 3600).toFixed(1)} h`;
  return count(Math.round(seconds / 86400), "day");
}

const latitude = (lat, digits) => `${Math.abs(lat).toFixed(digits)}°${lat < 0 ? "S" : "N"}`;
const wrapped = (lon) => lon - 360 * Math.floor((lon + 180) / 360);
const longitude = (lon, digits) => `${Math.abs(wrapped(lon)).toFixed(digits)}°${wrapped(lon) < 0 ? "W" : "E"}`;
const coordinates = ([lat, lon]) => `${latitude(lat, 4)} ${longitude(lon, 4)}`;
