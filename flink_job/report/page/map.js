// The map at one time, or as the forecast of that time has it some minutes ahead.

// With more than these in view, labels are left out, and alerts and objects become specks.
const MOST_TAGS = 14;
const MOST_NAMES = 50;
const MOST_PINS = 20;
const MOST_MARKS = 500;
const FIRST_ZOOM = 13; // at most, so that the first view shows some shore
const OUTLINES = {
  present: { stroke: "present", fill: "present", tint: 0.16 },
  coming: { stroke: "coming", fill: "coming", tint: 0.07, dash: [7, 5] },
  actual: { stroke: "actual", dash: [1, 5] },
};
const PATH = { stroke: "coming", dash: [4, 5] };
const HAPPENED = { stroke: "actual", dash: [1, 6], width: 3 };

class MapView {
  #labels = el("div.labels");
  #scene; // what is drawn, in places
  #targets = []; // what can be clicked, in pixels
  #taken = []; // the boxes of marks and labels, which no other label may cover
  #pointer; // where the mouse is, while it is over the map
  #tiles;

  constructor(run, view, land) {
    Object.assign(this, { run, view, chart: new Chart($("map"), land, () => this.#paint(), () => view.moved()) });
    $("map").append(this.#labels);
    L.DomEvent.disableClickPropagation(this.#labels);
    this.chart.map
      .on("click", ({ containerPoint }) => this.#targetAt(containerPoint)?.choose())
      .on("mousemove", ({ containerPoint }) => this.#point((this.#pointer = containerPoint)))
      .on("mouseout", () => this.#point((this.#pointer = undefined)));
    const { url, credit, needsReferrer } = ABOUT.tiles;
    this.#tiles = L.tileLayer(url, { attribution: el("span", credit).innerHTML, maxZoom: 19, referrerPolicy: "origin" });
    const barred = needsReferrer && !location.protocol.startsWith("http");
    $("layers").elements.tiles.disabled = barred;
    $("no-tiles").hidden = !barred;
  }

  /** Live, all the traffic. In a report, the groups and alerts, and most of the traffic around them. */
  fitScene() {
    const { run, view: { type, time } } = this, places = run.objectsAt(time).map(({ place }) => place);
    const alerts = run.alerts.filter((alert) => alert.isOpen(time)).map((alert) => alert.asOf(time).centre);
    const groups = distinct([...run.together(type, time), ...run.coming(type, time)]);
    const grouped = [...alerts, ...groups.flatMap((group) => run.places(group, Math.max(time, group.start)))];
    if (places.length > MOST_MARKS) return this.chart.fit(places, ABOUT.live ? 0.01 : 0.05);
    const movers = run.objectsAt(time).filter((each) => !each.resting).map(({ place }) => place);
    this.chart.fit([...grouped, ...(ABOUT.live || !grouped.length ? places : nearest(movers, grouped[0], 0.7))], 0, FIRST_ZOOM);
  }

  showsAll() {
    const places = this.run.objectsAt(this.view.time).map(({ place }) => place);
    return places.filter(this.chart.shows(-0.02)).length >= places.length * (places.length > MOST_MARKS ? 0.9 : 1);
  }

  /** Brings points into view, and closer if they would be a speck. Returns whether the map moved. */
  reveal(points) {
    if (!points.length) return false;
    const { chart, chart: { map } } = this, box = L.latLngBounds(points);
    const size = map.project(box.getNorthEast()).subtract(map.project(box.getSouthWest()));
    const share = Math.max(size.x / map.getSize().x, -size.y / map.getSize().y), centre = box.getCenter();
    if (share > 0.8 || (points.length > 1 && share < 0.05 && map.getZoom() < 14)) chart.fit([...points, ...corners(box.pad(0.5))]);
    else if (!points.every(chart.shows(-0.08))) chart.view = { zoom: map.getZoom(), centre };
    else return false;
    return true;
  }

  draw() {
    const { run, view: { type, time, ahead, object, chosen } } = this;
    const on = (name) => $("layers").elements[name].checked;
    on("tiles") ? this.#tiles.addTo(this.chart.map) : this.#tiles.remove();
    const then = time + ahead, issued = run.forecast(time)?.time;
    const present = ahead ? [] : run.together(type, time).filter((group) => !run.hasParted(group, time));
    const coming = ahead ? run.expected(type, time, ahead) : run.coming(type, time);
    const members = new Set([...present, ...coming].flatMap((group) => group.members));
    const now = run.objectsAt(time), objects = ahead ? this.#lookAhead(now, issued, then) : now;
    const steps = now.length > MOST_MARKS ? 1 : TRAIL_STEPS;
    const pathOf = (id) => run.forecast(time)?.paths.get(id)?.slice((time - issued) / run.step, ahead ? (then - issued) / run.step + 1 : undefined) ?? [];
    const later = run.observedIn(type, then, ahead ? then : time + run.horizon).filter((group) => ahead || group.start > time);
    const shapes = (kind, groups, at) => (on(kind) ? distinct(groups) : [])
      .filter((group) => !(group.key === chosen?.key && group.issued === chosen.issued))
      .map((group) => this.#shape(group, kind, at(group)));
    this.#scene = {
      objects: on("tracks") ? objects : [],
      members: new Set(chosen ? this.#membersOf(chosen) : members),
      trails: on("tracks") && !ahead ? now.map(({ id }) => run.track(id, time - steps * run.step, time)) : [],
      paths: on("paths") ? (ahead ? objects.map(({ id }) => id) : [...members]).map(pathOf) : [],
      happened: on("actual") ? [...members].map((id) => run.track(id, time, ahead ? then : time + run.horizon)) : [],
      shapes: [
        ...shapes("actual", later, (group) => Math.max(then, group.start)),
        ...shapes("coming", coming, (group) => Math.max(then, group.start)),
        ...shapes("present", present, () => time),
      ],
      alerts: on("alerts") ? run.alerts.filter((alert) => alert.isOpen(time) || alert === chosen).map((alert) => [alert, alert.asOf(time)]) : [],
      selection: chosen && this.#selection(chosen),
      found: objects.find(({ id }) => id === object),
      foundPath: pathOf(object),
      time, ahead,
    };
    const unknown = now.length - objects.length;
    fill($("caption"), ahead > 0 && `Forecast for ${clock(then)}, made at ${clock(issued ?? time)}`,
      unknown > 0 && `. ${count(unknown, "moving object")} without one ${unknown > 1 ? "are" : "is"} left out.`);
    this.chart.paintMarks();
  }

  /** An object without a path stays if it is at rest. Of one that moves, nothing is claimed. */
  #lookAhead(objects, issued, then) {
    const { run } = this;
    return objects.flatMap((object) => {
      const [before, place] = [then - run.step, then].map((time) => run.predicted(object.id, issued, time));
      if (!place) return object.resting ? [{ ...object, time: then }] : [];
      const leg = before ? motion(before, place, run.step) : {};
      return [{ id: object.id, time: then, place, ...leg, resting: run.isRest(leg.speed) }];
    });
  }

  #shape(group, kind, time) {
    const { run, view } = this, size = group.members.length;
    const text = {
      present: time > run.final ? `${size} together at ${clock(run.final)}` : `${size} together`,
      coming: dotted(view.ahead || group.start < time ? `${size} expected` : `${size} at ${clock(group.start)}`, chance(group)),
      actual: `${size} formed at ${clock(group.start)}`,
    }[kind];
    return { kind, text, key: kind + digest(group.members), places: run.places(group, time), choose: () => view.choose(group) };
  }

  #membersOf = (chosen) => (chosen instanceof Alert ? chosen.asOf(this.view.time) : chosen).members;

  /** A selected forecast stays as it was issued while time moves, so the two can be compared. */
  #selection(chosen) {
    const { run, view: { time, ahead } } = this;
    const line = chosen instanceof Alert && chosen.asOf(time);
    const group = line ? { ...line, end: line.start } : chosen, { members, issued } = group;
    if (issued === undefined) {
      const alive = group.isAt(time) || (group.open && time > group.end);
      const present = { ...group, members: group.membersAt?.(time) ?? members }, choose = () => this.view.choose(chosen);
      return alive && !ahead && { shape: { ...this.#shape(present, "present", time), choose }, paths: [], happened: [] };
    }
    const at = Math.max(issued, Math.min(Math.max(time + ahead, group.start), group.end));
    const text = dotted(`${members.length} at ${clock(line ? line.start : at)}`, chance(group));
    return {
      shape: { ...this.#shape(group, "coming", at), text, choose: () => this.view.choose(chosen) },
      paths: members.map((id) => run.frames.get(issued)?.paths.get(id) ?? []),
      happened: members.map((id) => run.track(id, issued, issued + run.horizon)),
    };
  }

  /** The places that a selection is about. */
  selectedPlaces() {
    const { selection, objects, members, alerts } = this.#scene;
    const pins = alerts.filter(([alert]) => alert === this.view.chosen).map(([, line]) => line.centre);
    return [...pins, ...(selection?.shape?.places ?? []), ...objects.filter(({ id }) => members.has(id)).map(({ place }) => place)];
  }

  #paint() {
    const { chart } = this, scene = this.#scene, labels = [];
    [this.#targets, this.#taken] = [[], []];
    if (!scene) return;
    const inView = chart.shows(0.05), objects = scene.objects.filter(({ place }) => inView(place));
    const crowded = objects.length > MOST_MARKS, strength = this.view.chosen ? 0.4 : 1, faint = crowded ? 0.3 : strength;
    chart.lines(scene.trails, { stroke: "track", opacity: 0.55 * faint });
    chart.lines(scene.paths, { ...PATH, width: 1.2, opacity: 0.75 * faint });
    chart.lines(scene.happened, { ...HAPPENED, opacity: faint });
    const shapes = scene.shapes.filter(({ places }) => places.some(inView)), few = shapes.length <= MOST_TAGS;
    const outlines = shapes.map((shape) => this.#outline(shape, few ? 13 : 5, { width: few ? 2 : 1.2, opacity: strength }));
    if (scene.selection) {
      chart.lines(scene.selection.paths, { ...PATH, width: 2.2 });
      chart.lines(scene.selection.happened, HAPPENED);
      outlines.push(this.#outline(scene.selection.shape, 15, { width: 3.5 }));
    }
    chart.lines([scene.foundPath], { ...PATH, width: 2.2 });
    this.#objects(objects, crowded);
    labels.push(this.#alerts(scene.alerts.filter(([, { centre }]) => inView(centre))));
    if (scene.found) labels.push(this.#found(scene.found));
    const tagged = this.view.chosen ? outlines.slice(shapes.length) : few ? outlines.toReversed() : [];
    labels.push(tagged.map((outline) => this.#tag(outline)));
    if (!crowded) this.#names(objects);
    fill(this.#labels, labels);
    this.#point(this.#pointer);
  }

  #outline(shape, margin, style) {
    const ring = this.chart.outline(shape.places, margin), path = new Path2D();
    for (const { x, y } of ring) path.lineTo(x, y);
    path.closePath();
    this.chart.draw(path, { ...OUTLINES[shape.kind], ...style });
    if (shape.kind === "coming" && margin > 5 && !this.#scene.ahead) {
      this.chart.dots(shape.places, 2.5, { fill: "coming", opacity: style.opacity });
    }
    const area = ring.reduce((sum, a, k) => sum + a.x * ring.at(k - 1).y - a.y * ring.at(k - 1).x, 0);
    const holds = (point) => ring.length > 0 && ring.every((corner, k) => turnsLeft(ring.at(k - 1), corner, point));
    this.#targets.push({ ...shape, rank: (point) => (holds(point) ? 1000 + Math.abs(area) : Infinity) });
    return { ...shape, ring };
  }

  #target(place, text, choose) {
    const { x, y } = this.chart.pixel(place), reach = matchMedia("(pointer: coarse)").matches ? 20 : 9;
    const rank = (point) => (Math.hypot(point.x - x, point.y - y) < reach ? Math.hypot(point.x - x, point.y - y) : Infinity);
    this.#targets.push({ text, choose, rank });
  }

  /** The nearest mark, or else the smallest outline around the point. */
  #targetAt(point) {
    let best, least = Infinity;
    for (const target of this.#targets) {
      const rank = target.rank(point);
      if (rank < least) [best, least] = [target, rank];
    }
    return best;
  }

  #point(pixel) {
    const { map } = this.chart, target = pixel && this.#targetAt(pixel);
    const latlng = pixel ? map.containerPointToLatLng(pixel) : map.getCenter();
    $("map").classList.toggle("pointing", Boolean(target));
    fill($("readout"), dotted(target?.text, coordinates([latlng.lat, latlng.lng])));
  }

  #objects(objects, crowded) {
    const { chart, run, view } = this, { members } = this.#scene, places = (some) => some.map(({ place }) => place);
    const { true: resting = [], false: moving = [] } = Object.groupBy(objects, (each) => each.resting);
    for (const { id, place } of objects) {
      this.#target(place, dotted(run.name(id), run.objects.get(id)?.kind), () => view.find(id));
    }
    if (crowded) return chart.dots(places(objects), 1.3, { fill: "track" });
    chart.dots(places(resting), 3.5, { fill: "white", stroke: "track", width: 1.3 });
    for (const [member, some] of Map.groupBy(moving, ({ id }) => members.has(id))) {
      const style = { fill: member ? "ink" : "track", stroke: "white", width: 1 };
      chart.arrows(some.filter(({ course }) => course !== undefined), member ? 7.5 : 6.5, style);
      chart.dots(places(some.filter(({ course }) => course === undefined)), 4, style);
    }
  }

  /** Takes the first box of this size, around one of these centres, that is in view and free. */
  #room(centres, width, height) {
    const within = L.bounds([0, 0], this.chart.size);
    const box = centres
      .map(({ x, y }) => L.bounds([x - width / 2, y - height / 2], [x + width / 2, y + height / 2]))
      .find((each) => within.contains(each) && !this.#taken.some((other) => other.overlaps(each)));
    if (box) this.#taken.push(box);
    return box;
  }

  #label(element, key, { x, y }) {
    return having(element, { key, style: `left:${x.toFixed(1)}px;top:${y.toFixed(1)}px` });
  }

  /** By preference above a forecast group and below a present one, since the two often overlap. */
  #tag({ ring, kind, text, key, choose }) {
    if (!ring.length || !text) return null;
    const width = this.chart.textWidth(text, 11.5, 600) + 18, height = 24;
    const edge = (axis, sign, gap) => {
      const point = ring.reduce((a, b) => (sign * b[axis] > sign * a[axis] ? b : a));
      return { ...point, [axis]: point[axis] + sign * gap };
    };
    const ends = [edge("y", -1, 9), edge("y", 1, 9)], sides = [edge("x", 1, width / 2), edge("x", -1, width / 2)];
    const box = this.#room([...(kind === "present" ? ends.reverse() : ends), ...sides], width, height);
    return box && this.#label(button(`tag.${kind}`, choose, text), key, box.getCenter());
  }

  #alerts(alerts) {
    const { chart, run, view } = this;
    const title = (line) => dotted(`Alert: ${run.names(line.members)}`, chance(line));
    if (alerts.length > MOST_PINS) {
      for (const [alert, line] of alerts) this.#target(line.centre, title(line), () => view.choose(alert));
      const radius = alerts.length > 10 * MOST_PINS ? 2 : 4;
      return chart.dots(alerts.map(([, line]) => line.centre), radius, { fill: "warning", stroke: "ink", width: radius / 4 });
    }
    return alerts.map(([alert, line]) => {
      const { x, y } = chart.pixel(line.centre), beside = [[0, 0], [26, 0], [-26, 0], [0, 26], [0, -26]];
      const box = this.#room(beside.map(([right, down]) => ({ x: x + right, y: y + down })), 25, 25);
      const pin = having(button("pin", () => view.choose(alert)), { title: title(line), ariaLabel: title(line) });
      return this.#label(pin, alert.id, box?.getCenter() ?? { x, y }); // with no room, a pin overlaps rather than goes
    });
  }

  #found({ id, place, time }) {
    const { chart } = this, { x, y } = chart.pixel(place), old = this.#scene.time - time >= 2 * this.run.step;
    const text = this.run.name(id) + (old ? ` at ${clock(time)}` : "");
    chart.dots([place], 12, { stroke: "ink", width: 2.5 });
    this.#room([{ x, y: y - 26 }], chart.textWidth(text, 11.5, 600) + 18, 24);
    return this.#label(el("span.tag.object", text), "found", { x, y: y - 26 });
  }

  /** Members of groups get the room first. An id alone says little, so it is shown only in a selection. */
  #names(objects) {
    const { chart, run, view } = this, { members, found } = this.#scene;
    const rank = ({ id, resting }) => (members.has(id) ? 0 : resting ? 2 : 1);
    for (const { x, y } of objects.map(({ place }) => chart.pixel(place))) this.#taken.push(L.bounds([x - 6, y - 6], [x + 6, y + 6]));
    const worst = [2, 1].find((most) => objects.filter((each) => rank(each) <= most).length <= MOST_NAMES) ?? 0;
    for (const { id, place } of objects.filter((each) => rank(each) <= worst).sort((a, b) => rank(a) - rank(b))) {
      if (id === found?.id || !(view.chosen ? members.has(id) : run.objects.get(id)?.name)) continue;
      const text = run.name(id).slice(0, 24), width = chart.textWidth(text, 10.5), { x, y } = chart.pixel(place);
      const box = this.#room([1, -1].map((side) => ({ x: x + side * (10 + width / 2), y })), width, 13);
      if (box) chart.text(text, box.min.x, y + 4, { size: 10.5, fill: members.has(id) ? "ink" : "muted" });
    }
  }
}

const corners = (box) => [[box.getSouth(), box.getWest()], [box.getNorth(), box.getEast()]];

/** This share of the places: those nearest to one. */
function nearest(places, to, share) {
  const far = (place) => motion(to, place, 1).speed;
  return places.toSorted((a, b) => far(a) - far(b)).slice(0, Math.floor(share * places.length));
}
