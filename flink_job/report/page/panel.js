// The lists beside the map: what is coming, what is here now, and whether the alerts were right.

const MOST_ROWS = 1000;

/** A change in a few words. */
function headline({ event, before, after }) {
  const [from, to] = [before[0]?.members.length, after[0]?.members.length];
  return {
    emerged: `Group of ${to} emerges`,
    survived: `Group of ${from} ${to > from ? `grows to ${to}` : to < from ? `shrinks to ${to}` : "goes on"}`,
    absorbed: `Group of ${from} joins one of ${to}`,
    split: `Group of ${from} splits into ${after.length} groups`,
    disappeared: `Group of ${from} ends`,
  }[event];
}

/** The side of a change whose first group it is mainly about. */
const mainSide = ({ event, after }) => (event === "split" || !after.length ? "before" : "after");
const subject = (change) => change[mainSide(change)][0];

/** Nested groups change together. Of the changes at one time, those of distinct groups come first. */
function mainChanges(changes) {
  return [...Map.groupBy(changes, (change) => change.time).values()].flatMap((together) =>
    distinct(together.map(subject)).map((group) => together.find((change) => subject(change) === group)));
}

class Panel {
  #expanded = new Set();

  constructor(run, view) {
    Object.assign(this, { run, view, cards: new Cards(run, view, this.#some) });
  }

  draw() {
    const { run, view: { type, time, ahead, object } } = this;
    const concerns = ({ members }) => object === undefined || members.includes(object);
    const alerts = run.alerts.filter((alert) => concerns(alert.asOf(time)));
    const forecasting = run.horizon > 0, alerting = run.rules.alerts;
    const coming = (ahead ? run.expected(type, time, ahead) : run.coming(type, time)).filter(concerns);
    const changes = (run.forecast(time)?.changes ?? [])
      .filter((change) => change.type === type && change.time > time && [...change.before, ...change.after].some(concerns));
    fill($("found"), this.cards.found());
    fill($("selected"), this.cards.selected());
    fill($("advice"), advice(run));
    fill($("alerts"), alerting && this.#open(alerts.filter((alert) => alert.isOpen(time))));
    fill($("coming"), forecasting &&
      this.#groups(ahead ? `Expected at ${clock(time + ahead)}` : "Forecast to form", coming, "No group is forecast."));
    fill($("present"), this.#present(run.together(type, time).filter(concerns)));
    fill($("closed"), alerting && this.#closed(alerts.filter((alert) => alert.outcome?.issued <= time)));
    fill($("changes"), changes.length && [el("h2", "Expected changes"),
      this.#some("changes", changes, this.#changeRow, mainChanges(changes).slice(0, 3))]);
  }

  #some = (name, items, show, few = items.slice(0, 8), wrapper = "span") => {
    const expanded = this.#expanded.has(name);
    const toggle = () => (this.#expanded.delete(name) || this.#expanded.add(name), this.draw());
    const label = expanded ? "Show fewer" : `Show ${Math.min(items.length, MOST_ROWS) - few.length} more`;
    const shown = expanded ? items.slice(0, MOST_ROWS) : few;
    return [shown.map((item) => show(item)), items.length > few.length && el(`${wrapper}.rest`, button("more", toggle, label))];
  };

  #row(key, onclick, mark, title, ids, detail, figure) {
    const text = el("span", el("b", title), el("span.who", this.run.names(ids)), detail && el("small", detail));
    return having(button("row", onclick, el(`i.key.${mark}`), text, figure && el("span.figure", figure)), { key });
  }

  #open(alerts) {
    const { time } = this.view;
    const wait = (alert) => alert.asOf(time).start - time; // the soonest first, and last those that were due
    alerts.sort((a, b) => (wait(a) < 0) - (wait(b) < 0) || Math.abs(wait(a)) - Math.abs(wait(b)));
    const row = (alert) => {
      const line = alert.asOf(time), { members, start } = line;
      const when = start > time ? `forms in ${duration(start - time)}` : start === time ? "forms now" : "awaits confirmation";
      const said = line.status === "updated" ? `updated ${clock(line.issued)}` : `raised ${clock(alert.raised)}`;
      const due = `due ${clock(start)}${timeRange(line) ? ` (${timeRange(line)})` : ""}`;
      return this.#row(alert.id, () => this.view.choose(alert), "alert", `Group of ${members.length} ${when}`, members, dotted(due, said), chance(line));
    };
    return [el("h2", "Alerts", alerts.length && el("span.badge", `${alerts.length}`)),
      alerts.length ? this.#some("alerts", alerts, row, alerts.slice(0, 5)) : note("None is open.")];
  }

  #closed(alerts) {
    const confirmed = alerts.filter(({ outcome }) => outcome.status === "confirmed").length;
    alerts.sort((a, b) => b.outcome.issued - a.outcome.issued);
    const row = (alert) => {
      const { status, issued } = alert.outcome, { members, start } = alert.asOf(issued), right = status === "confirmed";
      const title = `Group of ${members.length} ${right ? `formed at ${clock(alert.outcome.start)}` : "was called off"}`;
      const detail = dotted(alert.forecasts.length && `due ${clock(start)}`, `${status} ${clock(issued)}`);
      return this.#row(alert.id, () => this.view.choose(alert), `alert.${status}`, title, members, detail);
    };
    const when = ABOUT.live ? `since ${clock(this.run.stops[0])}` : "so far";
    return [el("h2", "Were the alerts right?"),
      note(alerts.length ? `${confirmed.toLocaleString("en")} confirmed and ${(alerts.length - confirmed).toLocaleString("en")} withdrawn ${when}.` : `None has closed ${when}.`),
      this.#some("closed", alerts, row, alerts.slice(0, 3))];
  }

  #present(groups) {
    const { run: { final, stops, rules }, view: { time } } = this;
    if (ABOUT.live && rules.tracks === false) return [el("h2", "Together now"), note("A job with --no-tracks tells of a group only when it ends.")];
    if (final < stops[0]) return [el("h2", "Together now"), note("Not known yet: no slice is final.")];
    const [title, ...rest] = this.#groups("Together now", groups, "No group is observed.");
    return [title, time > final && note(`As observed at ${clock(final)}, the last final slice.`), rest];
  }

  #groups(title, groups, none) {
    const { run, view } = this;
    const row = (group) => {
      const forecast = group.issued !== undefined, { members } = group;
      const state = !forecast ? run.hasParted(group, view.time) && "has probably parted"
        : group.start > view.time ? `forms in ${duration(group.start - view.time)}` : !view.ahead && "has probably formed";
      const key = digest(members) + (forecast ? "" : group.start);
      return this.#row(key, () => view.choose(group), forecast ? "coming" : "present",
        [`Group of ${members.length} `, state].filter(Boolean).join(""), members, period(group), chance(group));
    };
    return [el("h2", title), groups.length ? this.#some(title.split(" ")[0], groups, row, distinct(groups).slice(0, 3)) : note(none)];
  }

  #changeRow = (change) => {
    const { members } = subject(change), side = mainSide(change);
    const group = () => this.run.resolve(change, side, subject(change));
    const onclick = () => group() && this.view.visit(group(), this.run.timeOf(change, side));
    const title = `${headline(change)} in ${duration(change.time - this.view.time)}`;
    return this.#row(change.event + digest(members), onclick, "change", title, members);
  };
}

/** What to try, for a finished run without a group. */
function advice({ rules: { distance: metres, size, lasting, floor } }) {
  const flag = (text) => el("code", text);
  return ABOUT.clusters === 0 && [
    el("h2", "No groups"),
    el("p", "This run found no groups. To find some, run it again with:"),
    el("ul",
      el("li", "a larger ", flag("--distance"), ` than ${distance(metres)}`),
      size > 2 && el("li", "a smaller ", flag("--min-size"), ` than ${size}`),
      lasting > 0 && el("li", "a shorter ", flag("--min-duration"), ` than ${duration(lasting)}`),
      floor > 0 && el("li", flag("--min-speed 0kn"), ", to count objects at rest"),
      el("li", "a longer ", flag("--max-gap"), ", if reports are sparse")),
  ];
}
