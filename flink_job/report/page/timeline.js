// The slider with its chart of how many groups there are, the play button, and the look-ahead.

const ROUND_INTERVALS = [1, 5, 10, 30, 60, 180, 360, 1440, 2880, 10080].map((minutes) => 60 * minutes);

class Timeline {
  #playing = null;
  #counted; // what the chart was drawn for

  constructor(run, view) {
    Object.assign(this, { run, view });
    const area = (name) => ({ stroke: colour(name), fill: `${colour(name)}33`, points: { show: false } });
    const axis = { size: 15, gap: 2, font: "10px system-ui", stroke: colour("muted") };
    const bare = { grid: { show: false }, ticks: { show: false } };
    let interval;
    const splits = ({ width }) => {
      const { stops } = run, turns = (k) => Math.floor(stops[k] / interval) > Math.floor(stops[k - 1] / interval);
      const [span, room] = [stops.at(-1) - stops[0], stops.length / (width / 70)];
      interval = ROUND_INTERVALS.find((each) => span / each < width / 90) ?? ROUND_INTERVALS.at(-1);
      let last = -room / 2;
      return [...stops.keys()].filter((k) => turns(k) && k - last >= room && k < stops.length - room / 2 && (last = k));
    };
    const label = (k) => (interval < 86400 ? clock(run.stops[k]) : dayAndMonth(run.stops[k]));
    this.chart = new uPlot({
      width: 100, height: 44, padding: [2, 8, 0, 8],
      legend: { show: false }, cursor: { show: false },
      scales: { x: { time: false }, y: { range: (_, min, max) => [0, max || 1] } },
      axes: [{ ...axis, ...bare, splits, values: (_, ks) => ks.map(label) }, { show: false }],
      series: [{}, area("coming"), area("present")],
    }, [[], [], []], $("activity"));
    new ResizeObserver(([{ contentRect: { width } }]) => width && this.chart.setSize({ width, height: 44 }))
      .observe($("activity"));
    $("slider").oninput = () => this.#go(+$("slider").value);
    $("earlier").onclick = () => this.#go(Math.max(0, +$("slider").value - 1));
    $("later").onclick = () => this.#go(Math.min(run.stops.length - 1, +$("slider").value + 1));
    $("latest").onclick = () => this.#go(run.stops.length - 1);
    $("play").onclick = () => this.play(!this.#playing);
    $("ahead").onclick = ({ target }) => target.value && view.set({ ahead: +target.value });
  }

  #go(k) {
    const { stops } = this.run;
    return this.view.set({ time: stops[k], following: ABOUT.live && k === stops.length - 1 });
  }

  async play(playing) {
    const { run, view } = this, turn = (this.#playing = playing ? {} : null);
    fill($("play"), playing ? "Pause" : "Play");
    if (playing && view.time === run.stops.at(-1)) this.#go(0);
    while (turn) {
      await Promise.all([view.drawn(), new Promise((resolve) => setTimeout(resolve, 400))]);
      if (turn !== this.#playing) return;
      const next = run.stops.findIndex((time) => time > view.time);
      next < 0 ? this.play(false) : this.#go(next);
    }
  }

  /** At each stop, how many of these periods hold it. */
  #alive(periods) {
    const [starts, ends] = ["start", "end"].map((key) => Float64Array.from(periods, (each) => each[key]).sort());
    let [begun, ended] = [0, 0];
    return this.run.stops.map((time) => {
      while (starts[begun] <= time) begun++;
      while (ends[ended] < time) ended++;
      return begun - ended;
    });
  }

  /** Groups at each stop: [forecast to form, observed]. */
  #counts(type) {
    const { run } = this, observed = this.#alive(run.observedIn(type, -Infinity, Infinity));
    return [
      run.stops.map((time) => (run.horizon ? run.histories.get(time)?.counts?.[`${type} coming`] ?? 0 : null)),
      run.stops.map((time, k) => (time > run.final ? null : observed[k])),
    ];
  }

  /** A time to open a report at: with alerts of groups that are yet to come, and groups to see. */
  liveliest() {
    const { run, run: { stops } } = this, [coming, present] = this.#counts(run.rules.types.at(-1));
    const warnings = this.#alive(run.alerts.map((alert) => ({ start: alert.raised, end: alert.asOf(0).start - 1 })).filter(({ start, end }) => end > start));
    const score = (k) => Math.sqrt(coming[k]) + 2 * Math.sqrt(present[k]) + 4 * Math.sqrt(warnings[k]);
    return stops[stops.reduce((best, _, k) => (score(k) > score(best) ? k : best), stops.length >> 1)];
  }

  /** Five minutes apart where the horizon allows, and always the horizon itself. */
  #leads() {
    const { step, horizon } = this.run, gap = horizon > 300 && 300 % step === 0 ? 300 : Math.ceil(horizon / 3 / step) * step;
    return horizon ? [...new Set([0, gap, 2 * gap, 3 * gap, horizon])].filter((lead) => lead <= horizon) : [];
  }

  draw() {
    const { run: { stops, observed }, view: { time, ahead, following, type } } = this;
    if (this.#counted?.observed !== observed || this.#counted.type !== type) this.chart.setData([[...stops.keys()], ...this.#counts(type)]);
    this.#counted = { observed, type };
    having($("slider"), { max: stops.length - 1, value: stops.indexOf(time), ariaValueText: iso(time) });
    $("latest").hidden = !ABOUT.live || following;
    $("clock").className = ahead ? "ahead" : "";
    fill($("clock"), el("b", clock(time + ahead)), el("small", ahead ? `+${duration(ahead)}` : `${day(time)} UTC`));
    fill($("ahead"), this.#leads().map((lead) => having(el("button", lead ? `+${duration(lead)}` : "Now"), { value: lead })));
    press($("ahead"), ahead);
  }
}
