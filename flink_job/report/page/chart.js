// A map to draw on: Leaflet pans and zooms, and two canvases hold the ground and what moves.

const ROUND_DEGREES = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60];
const palette = new Map();

function colour(name) {
  if (!palette.has(name)) palette.set(name, getComputedStyle(document.documentElement).getPropertyValue(`--${name}`));
  return palette.get(name);
}

class Chart {
  #ground = el("canvas.ground");
  #marks = el("canvas.marks");
  #tracks = [];
  #steering = false;
  #origin;

  /** `paint` draws the marks with `this.pen`. `moved` is called when the reader has moved the map. */
  constructor(element, land, paint, moved) {
    const still = { zoomAnimation: false, fadeAnimation: false, trackResize: false };
    const map = L.map(element, { zoomSnap: 0.25, minZoom: 1, maxZoom: 19, ...still }).setView([0, 0], 2);
    Object.assign(this, { map, land, paint });
    const credit = having(el("a", "OpenStreetMap"), { href: "https://www.openstreetmap.org/copyright", target: "_blank" });
    map.attributionControl.setPrefix(el("span", "© ", credit, " contributors").outerHTML);
    L.control.scale({ imperial: false }).addTo(map);
    element.append(this.#ground, this.#marks);
    map.on("move", () => this.#steering || this.#paintSoon()).on("moveend", () => this.#steering || moved());
    land.addEventListener("change", () => this.#paintSoon());
    new ResizeObserver(() => element.offsetWidth && this.#steer(() => {})).observe(element);
  }

  #steer(move) {
    this.#steering = true;
    if (this.map.getContainer().offsetWidth) this.map.invalidateSize();
    move();
    this.#steering = false;
    this.#paintAll();
  }

  get view() {
    const { lat, lng } = this.map.getCenter();
    return { zoom: this.map.getZoom(), centre: [lat, lng] };
  }

  set view({ zoom, centre }) {
    this.#steer(() => this.map.setView(centre, zoom, { animate: false }));
  }

  /** Fits the map to the points, leaving out the outermost `share` on each side. */
  fit(points, share = 0, maxZoom = 15) {
    if (!points.length) return;
    const [lats, lons] = [0, 1].map((axis) => Float64Array.from(points, (point) => point[axis]).sort());
    const k = Math.floor(share * points.length), corners = [[lats[k], lons[k]], [lats.at(-1 - k), lons.at(-1 - k)]];
    this.#steer(() => {
      const margin = this.map.getSize().divideBy(9);
      this.map.fitBounds(corners, { padding: margin, maxZoom, animate: false });
    });
  }

  /** Whether a place is in view, with a margin that is this share of the view. */
  shows(margin = 0) {
    const bounds = this.map.getBounds().pad(margin);
    return (place) => bounds.contains(place);
  }

  /** Faint tracks show the waterways or streets that the coastline does not. */
  set tracks(tracks) {
    this.#tracks = tracks;
    this.#paintAll();
  }

  #paintSoon() {
    this.waiting ||= requestAnimationFrame(() => ((this.waiting = 0), this.#paintAll()));
  }

  #paintAll() {
    if (!this.#begin(this.#ground)) return;
    this.land.paint(this.pen, this.map);
    this.lines(this.#tracks, { stroke: "backdrop", width: 1, opacity: 0.3 });
    this.#graticule();
    this.paintMarks();
  }

  paintMarks() {
    if (this.#begin(this.#marks)) this.paint();
  }

  #begin(canvas) {
    const { x, y } = (this.size = this.map.getSize()), ratio = devicePixelRatio;
    Object.assign(canvas, { width: x * ratio, height: y * ratio });
    this.pen = Object.assign(canvas.getContext("2d"), { lineJoin: "round", lineCap: "round" });
    this.pen.scale(ratio, ratio);
    this.#origin = this.map.getPixelBounds().min;
    this.scale = (256 * 2 ** this.map.getZoom()) / 360; // pixels to a degree
    return x && y;
  }

  pixel = ([lat, lon]) =>
    ({ x: (lon + 180) * this.scale - this.#origin.x, y: (mercator(lat) + 180) * this.scale - this.#origin.y });

  #graticule() {
    const bounds = this.map.getBounds(), { x: width, y: height } = this.size, path = new Path2D();
    const gap = ROUND_DEGREES.find((each) => each * this.scale >= 150) ?? 90;
    const digits = Math.max(0, -Math.floor(Math.log10(gap))), style = { size: 10, fill: "muted" };
    for (let k = Math.ceil(bounds.getWest() / gap); k * gap < bounds.getEast(); k++) {
      const { x } = this.pixel([0, k * gap]);
      path.moveTo(x, 0), path.lineTo(x, height);
      this.text(longitude(k * gap, digits), x + 4, 12, style);
    }
    for (let k = Math.ceil(Math.max(-85, bounds.getSouth()) / gap); k * gap < Math.min(85, bounds.getNorth()); k++) {
      const { y } = this.pixel([k * gap, 0]);
      path.moveTo(0, y), path.lineTo(width, y);
      this.text(latitude(k * gap, digits), 4, y - 4, style);
    }
    this.draw(path, { stroke: "muted", width: 0.5, opacity: 0.25 });
  }

  /** Colours are names in the style sheet. `tint` is the opacity of the fill, beside that of the whole. */
  draw(path, { stroke, fill, width = 1.5, dash = [], opacity = 1, tint = 1 }) {
    const { pen } = this;
    if (fill) Object.assign(pen, { fillStyle: colour(fill), globalAlpha: opacity * tint }).fill(path);
    pen.setLineDash(dash);
    if (stroke) Object.assign(pen, { strokeStyle: colour(stroke), lineWidth: width, globalAlpha: opacity }).stroke(path);
  }

  /** A track breaks where a point is unknown or on the far side. */
  lines(tracks, style) {
    const path = new Path2D();
    for (const track of tracks) {
      track.forEach((place, k) => {
        if (!place) return;
        const { x, y } = this.pixel(place);
        track[k - 1] && Math.abs(track[k - 1][1] - place[1]) < 180 ? path.lineTo(x, y) : path.moveTo(x, y);
      });
    }
    this.draw(path, style);
  }

  dots(places, radius, style) {
    const path = new Path2D();
    for (const { x, y } of places.map(this.pixel)) path.moveTo(x + radius, y), path.arc(x, y, radius, 0, 7);
    this.draw(path, style);
  }

  /** Arrowheads that point along each object's course. */
  arrows(objects, size, style) {
    const path = new Path2D();
    for (const { place, course } of objects) {
      const { x, y } = this.pixel(place), [sin, cos] = [Math.sin, Math.cos].map((of) => size * of((course * Math.PI) / 180));
      [[0, 1.3], [0.75, -0.9], [0, -0.45], [-0.75, -0.9], [0, 1.3]].forEach(([right, ahead], k) =>
        path[k ? "lineTo" : "moveTo"](x + right * cos + ahead * sin, y + right * sin - ahead * cos));
    }
    this.draw(path, style);
  }

  textWidth(text, size, weight = 400) {
    return Object.assign(this.pen, { font: `${weight} ${size}px system-ui, sans-serif` }).measureText(text).width;
  }

  text(text, x, y, { size, fill, opacity = 1 }) {
    const font = `${size}px system-ui, sans-serif`, { pen } = this;
    pen.setLineDash([]);
    Object.assign(pen, { font, strokeStyle: "#fffb", lineWidth: 2.5, fillStyle: colour(fill), globalAlpha: opacity });
    pen.strokeText(text, x, y);
    pen.fillText(text, x, y);
  }

  /** The pixels of a rounded outline that keeps `margin` from the places. */
  outline(places, margin) {
    const ring = Array.from({ length: 16 }, (_, k) => (k * Math.PI) / 8);
    const around = ({ x, y }) => ring.map((a) => ({ x: x + margin * Math.cos(a), y: y + margin * Math.sin(a) }));
    return convexHull(convexHull(places.map(this.pixel)).flatMap(around));
  }
}

const turnsLeft = (a, b, c) => (b.x - a.x) * (c.y - a.y) > (b.y - a.y) * (c.x - a.x);

function convexHull(points) {
  const half = (sorted) => {
    const chain = [];
    for (const point of sorted) {
      while (chain.length > 1 && !turnsLeft(chain.at(-2), chain.at(-1), point)) chain.pop();
      chain.push(point);
    }
    return chain.slice(0, -1);
  };
  const sorted = points.toSorted((a, b) => a.x - b.x || a.y - b.y);
  return points.length < 3 ? points : [...half(sorted), ...half(sorted.toReversed())];
}

/** A sample of the whole run's tracks. */
async function usualTracks(run) {
  const tracks = [];
  let open = new Map(), last, room = 40000;
  for await (const { time, positions } of run.everyFrame(4)) {
    if (room < 0) break;
    const continued = time - last === run.step ? open : new Map();
    [open, last, room] = [new Map(), time, room - positions.size];
    for (const [id, point] of positions) {
      if (!continued.has(id)) tracks.push([]);
      open.set(id, continued.get(id) ?? tracks.at(-1)).get(id).push(point);
    }
  }
  return tracks;
}
