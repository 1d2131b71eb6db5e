// What is known of a run, and the questions that the page asks of it. `moments.py` writes the input.
// Times are epoch seconds, and a place is [lat, lon].

const ABOUT = JSON.parse($("about").textContent);
const TRAIL_STEPS = 10;
const REST_MPS = 0.25; // half a knot: a moored vessel's fixes wander by less

function shared(a, b) {
  const others = new Set(b);
  return a.filter((id) => others.has(id)).length;
}
const likeness = (a, b) => 1 / ((a.length + b.length) / shared(a, b) - 1); // Jaccard

function digest(members) {
  let hash = 0;
  for (const letter of members.join("\n")) hash = Math.imul(hash, 16777619) ^ letter.codePointAt(0);
  return (hash >>> 0).toString(36);
}

/** Ids recur, in forecasts and over time. A type, a start and members name one group only. */
class Group {
  #key;

  constructor(fields) {
    Object.assign(this, fields);
  }

  get key() {
    return (this.#key ??= `${this.type}.${this.start}.${digest(this.members)}`);
  }

  isAt(time) {
    return this.start <= time && time <= this.end;
  }

  has({ type, members }) {
    return type === this.type && members.length === this.members.length && members.every((id, k) => id === this.members[k]);
  }
}

/** What the manual calls an event. The browser has taken that name. */
class Episode extends Group {
  membersAt(time) {
    return this.members.filter((_, k) => this.joined[k] <= time && time <= this.left[k]);
  }
}

/** An alert's lines, oldest first: raised, any updates, and last its outcome if it has one. */
class Alert {
  constructor(lines) {
    const [first] = lines, isClosing = ({ status }) => status === "confirmed" || status === "withdrawn";
    this.id = first.id;
    this.raised = first.status === "raised" ? first.issued : first.start - first.lead_s;
    this.outcome = lines.find(isClosing);
    this.forecasts = lines.filter((line) => !isClosing(line));
  }

  /** What it foretold at a time. A live page may have joined too late for all but its outcome. */
  asOf(time) {
    return this.forecasts.findLast((line) => line.issued <= time) ?? this.forecasts[0] ?? this.outcome;
  }

  isOpen(time) {
    return this.raised <= time && !(this.outcome?.issued <= time);
  }
}

class Run {
  histories = new Map(); // by time: what ended, changed or was alerted then
  frames = new Map(); // by time: positions, and the forecast issued then
  objects = new Map(); // by id: { name, kind, time }, where `time` is one at which it appears
  observed = []; changes = []; alerts = []; stops = []; thinned = [];
  events; // none in a run without them
  rules = { step: 60, horizon: 0, types: [], knots: true };
  final = Infinity; // the last slice that has been observed
  #meridian;

  get step() { return this.rules.step; }
  get horizon() { return this.rules.horizon; }

  /** Longitudes stay within 180° of the first, so a scene on the antimeridian holds together. */
  place(lon, lat) {
    this.#meridian ??= lon;
    return [lat, lon + 360 * Math.round((this.#meridian - lon) / 360)];
  }

  point = (x, y) => (x || y ? this.place(x / 1e5, y / 1e5) : null);

  #group([id, type, members, start, end, lon, lat, last], issued) {
    const group = { id, type, members, centre: this.place(lon, lat) };
    if (issued === undefined) return new Group({ ...group, start, end, cause: last });
    return new Group({ ...group, issued, start: issued + start, end: issued + end, probability: last });
  }

  #change([time, type, event, ...sides], issued, groups) {
    const [before, after] = sides.map((side) => side.map((it) => groups?.[it] ?? { ...it, type }));
    return { time: (issued ?? 0) + time, issued, type, event, before, after };
  }

  #path(lon, lat) {
    let [x, y, dx, dy] = [lon[0], lat[0], 0, 0];
    return lon.map((_, k) => (k ? this.point((x += dx += lon[k]), (y += dy += lat[k])) : this.point(x, y)));
  }

  readFrame({ time, slice, paths, groups = [], changes = [] }) {
    const byId = (line, read) => new Map(line?.ids.map((id, k) => [id, read(line.lon[k], line.lat[k])]));
    groups = groups.map((group) => this.#group(group, time));
    return {
      time,
      groups,
      hasForecast: Boolean(paths || groups.length),
      changes: changes.map((change) => this.#change(change, time, groups)),
      positions: byId(slice, this.point),
      stopped: new Set(slice?.stopped.map((k) => slice.ids[k])),
      paths: byId(paths, (lon, lat) => this.#path(lon, lat)),
    };
  }

  addHistories(histories) {
    for (const { time, counts, groups = [], changes = [], alerts = [], events = [] } of histories) {
      this.histories.set(time, {
        counts,
        groups: groups.map((group) => this.#group(group)),
        changes: changes.map((change) => this.#change(change)),
        events,
        alerts: alerts.map((alert) => ({ ...alert, centre: this.place(...alert.centre) })),
      });
    }
    const ordered = [...this.histories].sort(([a], [b]) => a - b).map(([, history]) => history);
    this.observed = ordered.flatMap((history) => history.groups);
    this.changes = ordered.flatMap((history) => history.changes);
    const lines = Map.groupBy(ordered.flatMap((history) => history.alerts), (line) => line.id);
    this.alerts = [...lines.values()].map((each) => new Alert(each));
  }

  /** An event may be all that names a member, in a run with a sample of its objects or with no tracks. */
  takeEvents(events) {
    for (const { members, names, kinds, start } of events) {
      members.forEach((id, k) => this.objects.has(id) || this.objects.set(id, { name: names[k], kind: kinds[k], time: start }));
    }
    this.events = events.map((event) =>
      new Episode({ ...event, kinds: event.kinds.filter(Boolean), centre: this.place(event.lon, event.lat) }));
  }

  name = (id) => this.objects.get(id)?.name || id;
  names = (ids) => ids.slice(0, 3).map(this.name).join(", ") + (ids.length > 3 ? ` +${ids.length - 3}` : "");

  /** The frame of the forecast that holds at a time, if there is one. */
  forecast(time) {
    return this.frames.get(time);
  }

  position(id, time) {
    return this.frames.get(time)?.positions.get(id);
  }

  /** Where the forecast issued at one time has an object at another. */
  predicted(id, issued, time) {
    return this.frames.get(issued)?.paths.get(id)?.[(time - issued) / this.step];
  }

  /** Each object as { id, time, place, speed, course, resting }. Speed and course may be unknown. */
  objectsAt(time) {
    const { positions = [], stopped } = this.frames.get(time) ?? {};
    return [...positions].map(([id, place]) => {
      const [before, after] = [-1, 1].map((way) => this.position(id, time + way * this.step));
      const leg = after ? motion(place, after, this.step) : before ? motion(before, place, this.step) : {};
      return { id, time, place, ...leg, resting: this.rules.floor ? stopped.has(id) : this.isRest(leg.speed) };
    });
  }

  /** `--min-speed 0kn` lets moored vessels form groups. They are at rest all the same. */
  isRest(speed) {
    return speed < (this.rules.floor || REST_MPS);
  }

  objectAt(id, time) {
    return this.objectsAt(time).find((each) => each.id === id);
  }

  track(id, from, to) {
    const points = [];
    for (let time = from; time <= to; time += this.step) points.push(this.position(id, time));
    return points;
  }

  /** Where a group's members are at a time; for a forecast group, where they are predicted to be. */
  places(group, time) {
    const find = (id) => this.predicted(id, group.issued, time) ?? (!(time > group.issued) && this.position(id, time));
    const known = group.members.map(find).filter(Boolean);
    return known.length || !group.centre ? known : [group.centre];
  }

  observedIn(type, from, to) {
    return this.observed.filter((group) => group.type === type && group.start <= to && group.end >= from);
  }

  /** The observed groups at a time or, where that is not final yet, at the last final slice. */
  together(type, time) {
    const known = Math.min(time, this.final);
    return this.observedIn(type, known, known);
  }

  /** Forecast groups that are yet to start, or have started too lately to have been observed. */
  coming(type, time) {
    const seen = new Set(time > this.final ? this.together(type, time).map((group) => group.key) : []);
    const isNews = (group) => group.start > time || (time > this.final && group.end >= time && !seen.has(group.key));
    return this.forecast(time)?.groups.filter((group) => group.type === type && isNews(group)) ?? [];
  }

  /** The groups that the forecast of `time` expects `ahead` seconds later. */
  expected(type, time, ahead) {
    return this.forecast(time)?.groups.filter((group) => group.type === type && group.isAt(time + ahead)) ?? [];
  }

  /** Whether reports since the last final slice suggest that an observed group is no more. */
  hasParted({ type, members }, time) {
    const forecast = this.forecast(time);
    const holds = (group) => group.type === type && group.isAt(time) && shared(members, group.members) === members.length;
    return time > this.final && Boolean(forecast?.hasForecast) && !this.thinned.includes("groups") && !forecast.groups.some(holds);
  }

  /** The observed group most like a forecast one, if any shares half of their joint members. */
  outcome(group) {
    let best, most = 0.5 - 1e-9;
    for (const other of this.observedIn(group.type, Math.max(group.start, group.issued), group.end)) {
      const score = likeness(group.members, other.members);
      if (score > most) [best, most] = [other, score];
    }
    return best;
  }

  /** The changes that this very group takes part in, each with the `side` that it is on. */
  lineage(group) {
    const sofar = this.changes.filter((change) => !(change.time > group.issued));
    return [...sofar, ...(this.frames.get(group.issued)?.changes ?? [])].flatMap((change) =>
      ["before", "after"]
        .filter((side) => group.isAt(this.timeOf(change, side)) && change[side].some((it) => group.has(it)))
        .slice(0, 1)
        .map((side) => ({ ...change, side })));
  }

  timeOf(change, side) {
    return side === "before" ? change.time - this.step : change.time;
  }

  /** The whole record of a group that a change only names, if the page holds it. */
  resolve(change, side, named) {
    const time = this.timeOf(change, side);
    const groups = change.issued === undefined ? this.observed : this.frames.get(change.issued)?.groups;
    return groups?.find((group) => group.isAt(time) && group.has(named));
  }
}

/** Over one step, the Earth is flat enough. */
function motion([lat, lon], [toLat, toLon], seconds) {
  const [east, north] = [(toLon - lon) * Math.cos((lat * Math.PI) / 180), toLat - lat];
  return { speed: (111195 * Math.hypot(east, north)) / seconds, course: ((Math.atan2(east, north) * 180) / Math.PI + 360) % 360 };
}

/** Larger groups first, without those that mostly repeat one before them. */
function distinct(groups) {
  const taken = new Set();
  return groups
    .toSorted((a, b) => b.members.length - a.members.length || a.start - b.start)
    .filter(({ members }) => {
      const fresh = 2 * members.filter((id) => taken.has(id)).length < members.length;
      if (fresh) members.forEach((id) => taken.add(id));
      return fresh;
    });
}
