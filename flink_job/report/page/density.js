// Where objects were in groups, beside where they were predicted to be, on one scale.

const SHADES = 6; // `--shade-0` to `--shade-5` in the style sheet, light to dark
const CELL_PIXELS = 10;

class DensityView {
  #sides; // the actual and the predicted places
  #cells; // of those, at one zoom
  #counted; // what they were counted for
  #shown; // the view that the charts last took, so that live results do not undo a drag

  constructor(run, view, land) {
    Object.assign(this, { run, view });
    this.charts = ["actual-density", "predicted-density"].map((id, k) =>
      new Chart($(id), land, () => this.#paint(k), () => view.moved((this.charts[1 - k].view = this.charts[k].view))));
    $("lead").onchange = () => this.draw();
  }

  /** Each object in a group counts once per time. Both sides use the same times. */
  async #positions(lead) {
    const { run, view: { type } } = this;
    const stops = new Set(run.stops), [actual, predicted] = [[], []];
    const waiting = run.observedIn(type, -Infinity, Infinity).sort((a, b) => b.start - a.start);
    const members = (groups) => new Set(groups.flatMap((group) => group.members));
    const due = new Map();
    let alive = [];
    for await (const { time, groups, paths, positions } of run.everyFrame()) {
      const then = time + lead;
      const ahead = members(groups.filter((g) => g.type === type && g.start <= then && g.end >= then));
      if (stops.has(time)) due.set(then, [...ahead].map((id) => paths.get(id)?.[lead / run.step]));
      if (!due.has(time) || !positions.size) continue;
      while (waiting.at(-1)?.start <= time) alive.push(waiting.pop());
      alive = alive.filter((group) => group.end >= time);
      for (const id of members(alive)) actual.push(positions.get(id));
      for (const point of due.get(time)) predicted.push(point);
      due.delete(time);
    }
    return [actual, predicted].map((points) => points.filter(Boolean));
  }

  async draw() {
    const { run, run: { observed }, view, view: { type } } = this;
    const leads = Array.from({ length: run.horizon / run.step }, (_, k) => (k + 1) * run.step);
    const lead = leads.find((each) => each === +$("lead").value) ?? leads[Math.min(4, leads.length - 1)] ?? 0;
    fill($("lead"), leads.map((each) => new Option(duration(each), each)));
    $("lead").value = lead;
    $("lead").parentElement.hidden = !lead;
    fill($("density-subject"), `Where objects were in ${type === "clique" ? "cliques" : "connected groups"}`,
      ABOUT.live && run.stops.length && ` since ${clock(run.stops[0])}`,
      lead ? ", and where they were predicted to be." : ", with no forecast to compare.");
    const old = this.#counted;
    if (!old || old.lead !== lead || old.type !== type || old.observed !== observed) {
      const counted = (this.#counted = { lead, type, observed });
      if (!ABOUT.live) fill($("density-scale"), "Counting…");
      counted.done = this.#positions(lead).then((sides) => {
        if (counted !== this.#counted) return;
        [this.#sides, this.#cells] = [sides, undefined];
        for (const chart of this.charts) chart.tracks = view.tracks ?? [];
      });
    }
    if (!view.fitted && !view.sight) { // the address led straight here, and named no place
      await this.#counted.done;
      this.charts[0].fit(this.#sides?.flat() ?? []);
      if (this.#sides?.[0].length) view.moved(this.charts[0].view);
    }
    const { outlook } = view;
    if (JSON.stringify(outlook) !== this.#shown) for (const chart of this.charts) chart.view = outlook;
    this.#shown = JSON.stringify(outlook);
  }

  #grid({ scale }) {
    const side = CELL_PIXELS / scale, sides = this.#sides;
    const cellOf = ([lat, lon]) => `${Math.floor(lon / side)} ${Math.floor(mercator(lat) / side)}`;
    // Thinning samples the two sides at different rates, so only their shapes can be compared.
    const sampled = ["objects", "groups"].some((how) => this.run.thinned.includes(how)) && sides.every((it) => it.length);
    const weights = [1, sampled ? sides[0].length / sides[1].length : 1];
    const grids = sides.map((places, k) =>
      [...Map.groupBy(places, cellOf)].map(([cell, within]) => [...cell.split(" ").map(Number), weights[k] * within.length]));
    const most = grids.flat().reduce((n, [, , total]) => Math.max(n, total), 0);
    const floors = [...new Set(Array.from({ length: SHADES }, (_, k) => Math.ceil(most ** (k / SHADES))))];
    const key = (floor, k) => el("span", having(el("i"), { style: `background:var(--shade-${k})` }), `${floor}+`);
    const [actual, predicted] = sides.map((places) => places.length.toLocaleString("en"));
    const totals = sampled ? "Both are samples, scaled to the same total: compare their shapes." : `${actual} actual, ${predicted} predicted`;
    fill($("density-scale"), most ? ["Positions per cell", floors.map(key), el("small", totals)] : "No positions of groups to count.");
    return { scale, grids, floors };
  }

  #paint(k) {
    const chart = this.charts[k];
    if (!this.#sides) return;
    if (this.#cells?.scale !== chart.scale) this.#cells = this.#grid(chart);
    const { grids, floors } = this.#cells, origin = chart.pixel([0, 0]), paths = floors.map(() => new Path2D());
    for (const [x, y, total] of grids[k]) {
      paths[floors.findLastIndex((floor) => floor <= Math.max(1, total))]
        .rect(Math.round(origin.x) + x * CELL_PIXELS, Math.round(origin.y) + y * CELL_PIXELS, CELL_PIXELS, CELL_PIXELS);
    }
    paths.forEach((path, shade) => chart.draw(path, { fill: `shade-${shade}`, opacity: 0.9 }));
  }
}
