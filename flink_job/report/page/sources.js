// Where a run comes from: blocks inside this page, or the server of `comove watch`.

function unpacked(name) {
  const text = atob($(name).textContent), bytes = new Uint8Array(text.length);
  for (let k = 0; k < bytes.length; k++) bytes[k] = text.charCodeAt(k);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

class FinishedRun extends Run {
  rules = ABOUT.rules;
  stops = ABOUT.stops;
  thinned = ABOUT.thinned; // in which ways
  #loaded = new Map(); // block number → its frames

  async #block(k) {
    return (await unpacked(`block-${k}`).json()).map((frame) => this.readFrame(frame));
  }

  async open(changed) {
    const [histories, objects] = await Promise.all(["history", "objects"].map((name) => unpacked(name).json()));
    this.addHistories(histories);
    this.objects = new Map(objects.map(([id, name, kind, time]) => [id, { name, kind, time }]));
    if ($("event-rows")) this.takeEvents(await unpacked("event-rows").json());
    changed(true);
  }

  /** Makes `frames` hold everything around these times, and little else. */
  async load(times) {
    const near = ([first, last]) =>
      times.some((time) => first <= time + this.horizon + this.step && last >= time - TRAIL_STEPS * this.step);
    const wanted = [...ABOUT.periods.keys()].filter((k) => near(ABOUT.periods[k]));
    const blocks = await Promise.all(wanted.map((k) => this.#loaded.get(k) ?? this.#block(k)));
    this.#loaded = new Map(wanted.map((k, place) => [k, blocks[place]]));
    this.frames = new Map(blocks.flat().map((frame) => [frame.time, frame]));
  }

  /** All frames in order, or those of about `most` blocks spread over the run. */
  async *everyFrame(most = Infinity) {
    const leap = Math.ceil(ABOUT.periods.length / most) || 1;
    for (let k = leap >> 1; k < ABOUT.periods.length; k += leap) yield* await this.#block(k);
  }
}

/**
 *                   final                     newest stop
 *   ---- slices ------|---- last reports ---------|---- forecast ---->
 */
class LiveRun extends Run {
  reached = false; // whether the server answered last time
  news = { server: "", version: 0 }; // its last answer
  newsAt = 0;
  #latest = new Map(); // by time, and then by id: the last report

  /** Calls `changed` every second, with whether there are new results and whether they begin afresh. */
  async open(changed) {
    for (;;) {
      const old = this.news, query = new URLSearchParams({ server: old.server, since: old.version });
      const news = await fetch(`news?${query}`, { signal: AbortSignal.timeout(30000) })
        .then((response) => response.json())
        .catch(() => null);
      this.reached = Boolean(news);
      const state = ({ server, series, version, status }) => JSON.stringify([server, series, version, status?.rules, status?.step]);
      const fresh = Boolean(news) && state(news) !== state(old);
      if (news) Object.assign(this, { news, newsAt: Date.now(), thinned: news.thinned });
      if (fresh) this.#take(news);
      changed(fresh, news?.server === old.server && news.series !== old.series);
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  }

  #take({ times, moments, status }) {
    const kept = new Set(times);
    for (const known of [this.frames, this.histories]) {
      for (const time of known.keys()) if (!kept.has(time)) known.delete(time);
    }
    for (const { frame } of moments) this.frames.set(frame.time, this.readFrame(frame));
    this.addHistories(moments.map((moment) => moment.history));
    const frames = [...this.frames.values()].sort((a, b) => a.time - b.time);
    const slices = frames.filter((frame) => frame.latest || frame.positions.size);
    this.#latest = new Map(slices.filter(({ latest }) => latest).map(({ latest }) => [latest.time, latest.reports]));
    this.rules = status?.rules ?? this.#evidentRules(frames);
    this.stops = this.#stopsOf(frames, status);
    const ended = [...this.changes.map(({ time }) => time), ...this.observed.map(({ end }) => end + this.step)];
    this.final = slices.at(-1)?.time ?? ended.reduce((a, b) => Math.max(a, b), -Infinity);
    this.#addLiveGroups(slices);
    this.#noteObjects(frames, moments);
    this.takeEvents([...this.histories.values()].flatMap((history) => history.events));
  }

  readFrame(frame) {
    const { latest, together = [] } = frame;
    const report = (id, k) => [id, {
      id, time: latest.time - latest.age_s[k], place: this.point(latest.lon[k], latest.lat[k]),
      speed: latest.speed_mps[k] ?? undefined, course: latest.course[k] ?? undefined,
    }];
    return {
      ...super.readFrame(frame),
      latest: latest && { time: latest.time, reports: new Map(latest.ids.map(report)) },
      together: together.map(([id, type, members, start]) => new Group({ id, type, members, start })),
    };
  }

  /** The status runs ahead of the committed results, so it is the clock only where there are no tracks. */
  #stopsOf(frames, status) {
    const shown = frames.filter((frame) => frame.positions.size || !frame.latest).map((frame) => frame.time);
    const reached = this.rules.tracks === false && status.step ? [status.step] : [];
    return [...new Set([...shown, ...this.#latest.keys(), ...reached])].sort((a, b) => a - b);
  }

  /** The clusters topic tells of a group when it ends. Until then, each slice lists it. */
  #addLiveGroups(slices) {
    const ended = new Set(this.observed.map((group) => group.key)), live = new Map();
    for (const { time, together } of slices) {
      for (const group of together) {
        if (!ended.has(group.key)) live.set(group.key, Object.assign(group, { end: time, open: time === this.final }));
      }
    }
    this.observed = [...this.observed, ...live.values()];
  }

  #noteObjects(frames, moments) {
    const known = this.objects, note = (id, time) => this.objects.set(id, { ...known.get(id), time });
    for (const [id, name, kind] of moments.flatMap((moment) => moment.objects)) {
      known.set(id, { name: name || known.get(id)?.name, kind: kind || known.get(id)?.kind });
    }
    this.objects = new Map();
    const times = new Map(); // each object's last
    for (const { time, positions, paths } of frames) for (const id of [...positions.keys(), ...paths.keys()]) times.set(id, time);
    for (const [time, reports] of this.#latest) for (const id of reports.keys()) times.set(id, time);
    for (const [id, time] of times) note(id, time);
  }

  /** Until a status tells the settings: all times are multiples of the step, and paths reach the horizon. */
  #evidentRules(frames) {
    const divisor = (a, b) => (b ? divisor(b, a % b) : Math.abs(a));
    const groups = frames.flatMap((frame) => [...frame.groups, ...frame.together]);
    const step = [...frames.map(({ time }) => time), ...this.#latest.keys()].reduce(divisor, 0) || 60;
    const reach = ({ time, paths, groups }) =>
      Math.max(((paths.values().next().value?.length ?? 1) - 1) * step, ...groups.map(({ end }) => end - time));
    const horizon = Math.max(0, ...frames.map(reach));
    return { step, horizon, types: [...new Set(groups.map(({ type }) => type))], knots: true, alerts: horizon > 0 };
  }

  /** A step's forecast is committed a little after its slice. Until then, the one before holds. */
  forecast(time) {
    const recent = [0, 1, 2].map((back) => this.frames.get(time - back * this.step));
    return recent.find((frame) => frame?.hasForecast);
  }

  position(id, time) {
    if (time <= this.final) return super.position(id, time);
    const report = this.#latest.get(time)?.get(id);
    return report?.time > this.final ? report.place : report && (super.position(id, this.final) ?? report.place);
  }

  /** After the last final slice, each object is at its last report, or in that slice if that is later. */
  objectsAt(time) {
    if (time <= this.final) return super.objectsAt(time);
    if (!this.#latest.size) return super.objectsAt(this.final); // the job is of an earlier release
    const reports = this.#latest.get(time) ?? this.#latest.get(time - this.step) ?? new Map();
    const settled = new Map(super.objectsAt(this.final).map((each) => [each.id, each]));
    return [...reports.values()].map((report) =>
      (report.time < this.final && settled.get(report.id)) || { ...report, resting: this.isRest(report.speed) });
  }

  async load() {}

  everyFrame() {
    return [...this.frames.values()].sort((a, b) => a.time - b.time);
  }
}
