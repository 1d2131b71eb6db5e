// What the reader has chosen, and the wiring of the views.

const TABS = ["map", "density", "events", "accuracy"];

class View {
  tab; time; type; object; query = "";
  ahead = 0; // seconds after `time`, as its forecast has them
  selection; // "alert:ID", "event:ID", "group:KEY" or "forecast:ISSUED:KEY"
  chosen; // what that names, looked up for each drawing, since a live group changes
  following; // whether `time` keeps to the newest
  fitting; // whether the map keeps all the traffic in view, as it does until the reader moves it
  #drawing = Promise.resolve();
  #pressed;
  #changes = 0;

  constructor(run, land) {
    Object.assign(this, { run, land, map: new MapView(run, this, land), panel: new Panel(run, this) });
    Object.assign(this, { timeline: new Timeline(run, this), events: new EventsView(run, this), announcer: new Announcer(run, this) });
    $("layers").onchange = () => this.set({});
    $("tabs").onclick = ({ target }) => target.value && this.set({ tab: target.value });
    $("types").onclick = ({ target }) => target.value && this.set({ type: target.value, selection: undefined });
    $("search").oninput = () => this.search($("search").value);
    $("find").onsubmit = (event) => {
      event.preventDefault();
      const id = this.object ?? this.matches()[0];
      if (id !== undefined) this.find(id);
    };
    for (const id of ["map", "panel", "events-view"]) $(id).addEventListener("pointerdown", () => this.#hold(), true);
    addEventListener("keydown", ({ key }) => key === "Escape" && (this.search(""), this.set({ selection: undefined })));
    addEventListener("hashchange", () => (this.#follow(readAddress()), this.refresh()));
    this.#follow(readAddress());
  }

  #follow({ sight, ...chosen }) {
    Object.assign(this, chosen, { following: ABOUT.live && chosen.time === undefined, fitting: !sight, sight });
    $("search").value = this.query = "";
  }

  /** Nothing moves between the press of a button and its release, so a click gets what it aimed at. */
  #hold() {
    this.#pressed = new Promise((resolve) => {
      for (const name of ["pointerup", "pointercancel"]) addEventListener(name, () => setTimeout(resolve, 50), { once: true });
      setTimeout(resolve, 5000);
    });
  }

  /** Changes apply at once. Drawing waits for its data, and is skipped if another change came. */
  set(changes) {
    Object.assign(this, changes);
    const change = ++this.#changes;
    return (this.#drawing = this.#drawing.then(async () => {
      if (change === this.#changes) await this.run.load([this.time, this.#issueTime()]);
      await this.#pressed;
      if (change === this.#changes) this.#draw();
    }).catch(reportError));
  }

  /** When all the changes so far have been drawn. */
  async drawn() {
    for (let awaited; awaited !== this.#drawing;) await (awaited = this.#drawing);
  }

  #draw() {
    const { run } = this, focus = document.activeElement, list = focus?.closest("section, #map");
    const offered = { map: true, density: run.rules.tracks !== false, events: run.events && run.rules.events !== false, accuracy: ABOUT.evaluation };
    if (!TABS.includes(this.tab) || !offered[this.tab]) this.tab = "map";
    const { types } = run.rules;
    if (!(types.length ? types : ["connected"]).includes(this.type)) this.type = types.at(-1) ?? "connected";
    this.ahead = Math.min(run.horizon, Math.round(this.ahead / run.step) * run.step);
    this.chosen = this.#lookUp();
    showTab(this.tab, offered);
    $("types").hidden = types.length < 2;
    press($("types"), this.type);
    $("map-view").classList.toggle("empty", !run.stops.length);
    describeRun(run, this.type);
    const known = run.stops.length > 0 && this.time !== undefined;
    if (known) for (const part of [this.timeline, this.panel, this.map]) part.draw();
    if (this.tab === "map" && known) this.#aim();
    if (this.tab === "density") (this.density ??= new DensityView(run, this, this.land)).draw();
    if (this.tab === "events") this.events.draw();
    if (list && document.activeElement !== focus) (focus.isConnected ? focus : list).focus({ preventScroll: true });
    this.#writeAddress();
  }

  #aim() {
    if (this.sight) this.map.chart.view = this.sight;
    else if (this.fitting && !(this.fitted && this.map.showsAll())) this.map.fitScene();
    Object.assign(this, { sight: undefined, fitted: true, fitting: this.fitting && ABOUT.live });
  }

  /** Browsers refuse to change the address very often. */
  #writeAddress() {
    this.writing ||= setTimeout(() => ((this.writing = 0), writeAddress(this)), 300);
  }

  /** Where the map looks, or will once it is shown again. */
  get outlook() {
    return this.sight ?? this.map.chart.view;
  }

  moved(sight) {
    Object.assign(this, { fitting: false, sight }).#writeAddress();
  }

  #issueTime() {
    const [kind, name] = this.selection?.split(":") ?? [];
    return kind === "forecast" ? +name : this.run.alerts.find(({ id }) => id === name)?.asOf(this.time).issued;
  }

  #lookUp() {
    const { run } = this, [kind, name, key = name] = this.selection?.split(":") ?? [];
    if (kind === "alert") return run.alerts.find(({ id }) => id === name);
    if (kind === "event") return run.events?.find(({ id }) => id === name);
    const groups = { group: run.observed, forecast: run.frames.get(+name)?.groups }[kind], start = +key?.split(".")[1];
    return groups?.find?.((group) => group.start === start && group.key === key);
  }

  /** Selects an alert or a group, and brings it into view. */
  async choose(item, changes = {}) {
    const selection = item instanceof Alert ? `alert:${item.id}` : item instanceof Episode ? `event:${item.id}`
      : item.issued === undefined ? `group:${item.key}` : `forecast:${item.issued}:${item.key}`;
    this.timeline.play(false);
    this.announcer.dismiss(item);
    this.set({ selection, type: item.type ?? this.type, ...changes });
    await this.drawn();
    if (this.chosen && this.map.reveal(this.map.selectedPlaces())) this.moved();
    $("panel").scrollTop = $("selected").offsetTop;
  }

  /** Selects a group, with the clock at this time or at the nearest in the group's life. */
  visit(group, time = this.time) {
    const at = Math.min(Math.max(time, group.start), group.end), { issued } = group;
    if (issued !== undefined) return this.choose(group, { ...this.at(issued), ahead: Math.max(0, at - issued) });
    const stop = this.run.stops.filter((each) => group.isAt(each)).reduce((a, b) => (b <= at || a === undefined ? b : a), undefined);
    return this.choose(group, { ...this.at(stop ?? at), ahead: 0, tab: "map" });
  }

  /** The changes that hold the clock at the first stop from this time on. */
  at(time) {
    const { stops } = this.run;
    return { time: stops.find((stop) => stop >= time) ?? stops.at(-1), following: false };
  }

  /** The ids of the objects whose name, kind or id holds what was typed. */
  matches() {
    const { run } = this;
    if (!this.query) return [];
    const ids = new Set([...run.objects.keys(), ...run.observed.flatMap((group) => group.members)]), query = plain(this.query);
    return [...ids].filter((id) => [id, run.name(id), run.objects.get(id)?.kind ?? ""].some((text) => plain(text).includes(query)))
      .sort((a, b) => run.name(a).localeCompare(run.name(b)));
  }

  search(text) {
    $("search").value = text;
    this.set({ query: text.trim(), object: undefined });
    const [id, ...others] = this.matches(), typed = this.query.toLowerCase();
    if (id !== undefined && !others.length && [id, this.run.name(id)].some((it) => it.toLowerCase() === typed)) this.find(id);
    $("panel").scrollTop = 0;
  }

  /** Shows one object, moving to a time at which it appears if it is absent now. */
  async find(object) {
    const { run } = this, place = () => run.objectAt(object, this.time)?.place;
    this.timeline.play(false);
    this.set({ object, ahead: 0 });
    await this.drawn();
    const time = run.objects.get(object)?.time ?? run.observed.find((group) => group.members.includes(object))?.start;
    if (!place() && time !== undefined) await this.set(this.at(time));
    if (this.map.reveal([place()].filter(Boolean))) this.moved();
    $("panel").scrollTop = 0;
  }

  /** For a job that has started afresh: nothing that was chosen holds any more. */
  reset() {
    this.#follow({ tab: this.tab, time: undefined, ahead: 0, selection: undefined, object: undefined });
    this.fitted = false;
  }

  /** Called when data has come: once for a finished run, and again and again for a live one. */
  async refresh() {
    const { run, run: { stops } } = this;
    const asked = () => (this.time === undefined ? this.timeline.liveliest() : this.at(this.time).time);
    // A live page that has yet to get its first results keeps the time of its address.
    this.set(stops.length ? { time: this.following ? stops.at(-1) : asked() } : {});
    await this.drawn();
    document.body.dataset.ready ??= Math.round(performance.now());
    if (ABOUT.live || !this.tracks) this.map.chart.tracks = this.tracks = await usualTracks(run);
  }
}

function showTab(tab, offered) {
  for (const each of $("tabs").children) each.hidden = !offered[each.value];
  press($("tabs"), tab);
  for (const name of TABS) $(`${name}-view`).hidden = name !== tab;
}

async function start() {
  fill($("name"), ABOUT.name);
  document.title = `${ABOUT.name} · comove`;
  if (ABOUT.evaluation) drawAccuracy(ABOUT.evaluation);
  if (!ABOUT.live && !ABOUT.stops) return showTab("accuracy", {});
  const run = ABOUT.live ? new LiveRun() : new FinishedRun(), land = new Land();
  $("map-view").hidden = false;
  $("key").open = matchMedia("(width > 1500px)").matches;
  const view = (window.view = new View(run, land));
  await land.open();
  run.open((fresh, afresh) => {
    describeThinning(run.thinned);
    if (afresh) view.reset();
    if (ABOUT.live) describeFeed(run), view.announcer.update();
    if (fresh) view.refresh();
  });
}

start();
