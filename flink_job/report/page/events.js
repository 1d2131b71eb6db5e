// The table of events: one row for a group from when it forms to when it ends.

const ROWS_AT_ONCE = 200;

class EventsView {
  #shown = ROWS_AT_ONCE;

  constructor(run, view) {
    Object.assign(this, { run, view });
    $("filter").oninput = () => this.draw();
    $("download").href = "events.csv"; // from the server, or beside a report that could not hold it
    if ($("table")) this.#offer();
  }

  async #offer() {
    $("download").href = URL.createObjectURL(new Blob([await unpacked("table").blob()], { type: "text/csv" }));
  }

  draw() {
    const { run } = this, query = plain($("filter").value.trim());
    const texts = (event) => [...event.members, ...event.members.map(run.name), ...event.kinds, event.zone ?? ""];
    const events = run.events.filter((event) => texts(event).some((text) => plain(text).includes(query)))
      .sort((a, b) => (ABOUT.live ? b.end - a.end : a.start - b.start));
    const headings = ["Members", "Start, UTC", "Lasted", "Size", "Kinds", "Place", "Closest", "Speed", "Alert"];
    const more = () => ((this.#shown += ROWS_AT_ONCE), this.draw());
    fill($("events-subject"), query && `${events.length.toLocaleString("en")} of `, count(run.events.length, "event"),
      ABOUT.live && run.stops.length && ` that ended since ${clock(run.stops[0])}`,
      ". An event is a group from when it forms to when it ends, however its members come and go.");
    fill($("events"),
      events.length && el("table", el("thead", el("tr", headings.map((heading) => el("th", heading)))),
        el("tbody", events.slice(0, this.#shown).map((event) => this.#row(event)))),
      events.length > this.#shown && button("more", more, "Show more"));
  }

  #row(event) {
    const { run, view } = this, { start, end, members, kinds } = event;
    const cells = [
      button("more", () => view.visit(event, start), run.names(members)),
      `${day(start)} ${clock(start)}`,
      duration(end - start),
      `${members.length}`,
      [...new Set(kinds)].join(", "),
      event.zone || coordinates(event.centre),
      distance(Math.round(event.closest_m)),
      speed(event.median_speed_mps, run.rules.knots),
      warningOf(event) ?? "none",
    ];
    return having(el("tr", cells.map((cell) => el("td", cell))), { key: event.id });
  }
}

const warningOf = ({ lead_s: lead }) =>
  (lead == null ? null : lead ? `${duration(Math.abs(lead))} ${lead > 0 ? "before" : "after"}` : "at its start");
