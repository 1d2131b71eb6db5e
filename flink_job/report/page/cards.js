// All about what is selected: an alert, an event, a group or an object.

const CAUSES = {
  separated: "they moved apart",
  stopped: "a member stopped",
  signal_lost: "a member's signal was lost",
  input_ended: "the input ended",
  crowded: "it entered a crowd",
};

// A change as one group meets it, by the side that the group is on.
const FATES = {
  before: { survived: "Goes on as", absorbed: "Is absorbed into", split: "Splits into", disappeared: "Ends" },
  after: { survived: "Continues", absorbed: "Absorbs", split: "Splits off from", emerged: "Emerges" },
};

const timeRange = ({ start_earliest: first, start_latest: last }) => last > first && `${clock(first)}–${clock(last)}`;

class Cards {
  /** `some(name, items, show, few)` lists a few of the items, with a button for all. */
  constructor(run, view, some) {
    Object.assign(this, { run, view, some });
  }

  selected() {
    const { view, view: { chosen, selection } } = this;
    if (!selection) return null;
    const close = this.#close(() => view.set({ selection: undefined }));
    if (!chosen) return [close, el("h2", "Selection"), el("p", `This page ${ABOUT.live ? "no longer holds" : "does not hold"} what was selected.`)];
    return [close, chosen instanceof Alert ? this.#alert(chosen) : chosen instanceof Episode ? this.#event(chosen) : this.#group(chosen)];
  }

  #close = (onclick) => having(button("close", onclick, "×"), { ariaLabel: "Close" });

  #chip = (id) => {
    const kind = this.run.objects.get(id)?.kind;
    return having(button("chip", () => this.view.find(id), this.run.name(id), kind && el("small", ` ${kind}`)), { key: `id ${id}` });
  };

  #link = (group, text, time) => button("chip.link", () => this.view.visit(group, time), text);
  #members = (ids) => el("div.members", this.some("members", ids, this.#chip));
  #since = () => (ABOUT.live ? ` since ${clock(this.run.stops[0])}, where this page begins` : "");

  #alert(alert) {
    const line = alert.asOf(this.view.time), foretold = alert.forecasts.length > 0;
    return [
      el("h2", dotted("Alert", chance(line))),
      el("p", el("b", `Group of ${line.members.length}`), foretold && [` due at ${clock(line.start)}`, timeRange(line) && ` (${timeRange(line)})`]),
      note(dotted(`Raised at ${clock(alert.raised)}`, line.status === "updated" && `updated at ${clock(line.issued)}`, coordinates(line.centre))),
      line.why && el("p.why", line.why),
      this.#members(line.members),
      el("h3", "What happened"),
      el("p.outcome", this.#alertOutcome(alert)),
    ];
  }

  /** The job's own verdict, and no second one beside it. */
  #alertOutcome({ outcome, forecasts: [first] }) {
    if (!outcome) return ABOUT.live ? "It is still open." : "It was still open when the input ended.";
    const { status, issued, start, members } = outcome;
    if (status === "withdrawn") return `Withdrawn at ${clock(issued)}: the group was no longer expected.`;
    const formed = this.run.observed.filter((group) => group.start === start && likeness(group.members, members) === 1);
    const group = formed.find(({ type }) => type === this.view.type) ?? formed[0];
    const late = start - first?.start, common = first && shared(first.members, members);
    const who = !first ? `A group of ${members.length}` : sharers(common, first.members.length, members.length);
    const timing = !first ? "" : late ? `, ${duration(Math.abs(late))} ${late > 0 ? "later" : "earlier"} than first forecast` : ", as forecast";
    return [`Confirmed at ${clock(issued)}. ${who} came together at ${clock(start)}${timing}. `, group && this.#link(group, "Show that group")];
  }

  #event(event) {
    const { run, view } = this, alert = run.alerts.find(({ id }) => id === event.alert);
    const pace = `median speed ${speed(event.median_speed_mps, run.rules.knots)}`;
    const show = () => view.choose(alert, view.at(alert.raised));
    return [
      el("h2", dotted("Event", event.zone)),
      el("p", el("b", count(event.members.length, "object")), ` together ${period(event)}`),
      el("p.state", this.#state(event, view.time)),
      note(dotted(`Closest ${distance(Math.round(event.closest_m))}`, pace)),
      this.#members(event.members),
      el("p.outcome", event.alert ? `An alert was raised ${warningOf(event)}${event.lead_s ? " it began" : ""}. ` : "No alert foretold it.",
        alert && button("chip.link", show, "Show that alert")),
    ];
  }

  #group(group) {
    const { run, view: { time } } = this, forecast = group.issued !== undefined;
    const steps = this.#steps(group), lasts = forecast && group.end - group.issued >= run.horizon;
    return [
      el("h2", forecast ? dotted(`Forecast at ${clock(group.issued)}`, chance(group)) : "Observed group"),
      el("p", el("b", `Group of ${group.members.length}`), ` together ${period(group)}`, lasts && " or longer"),
      !forecast && el("p.state", this.#state(group, time)),
      this.#members(group.members),
      forecast && [el("h3", "What happened"), el("p.outcome", this.#outcome(group))],
      el("h3", "Lineage"),
      steps.length ? el("ol.lineage", this.some("lineage", steps, (step) => this.#step(step), steps.slice(0, 8), "li"))
        : note(`No change is known${this.#since()}.`),
      note(`Cluster id ${group.id}`),
    ];
  }

  #state(group, time) {
    const { open, end, cause } = group, why = cause ? `: ${CAUSES[cause] ?? cause}` : "";
    if (open) return `Last observed at ${clock(end)}${this.run.hasParted(group, time) ? "; has probably parted since" : ""}.`;
    if (!cause) return `Last observed at ${clock(end)}.`;
    return time > end ? `It ended at ${clock(end)}${why}.` : `It ends at ${clock(end)}${why}.`;
  }

  #outcome(group) {
    const { run } = this, match = run.outcome(group);
    if (match) {
      const who = sharers(shared(group.members, match.members), group.members.length, match.members.length);
      return [`${who} ${match.open ? "have been" : "were"} together `, this.#link(match, period(match), group.start)];
    }
    if (run.thinned.includes("groups")) return "No such group is among those kept on this page.";
    // A cluster is known only once it has lasted long enough.
    if (group.end + (run.rules.lasting ?? 0) > run.final) return "No such group has been observed so far.";
    return !ABOUT.live && group.end > run.stops.at(-1) ? "The input ends before this could be seen." : "No such group was observed.";
  }

  /** Changes that differ only in the other groups involved make one step of the lineage. */
  #steps(group) {
    const born = ({ event }) => event === "emerged";
    const steps = this.run.lineage(group).sort((a, b) => a.time - b.time || born(b) - born(a)).map((change) => {
      const side = change.side === "before" ? "after" : "before";
      const others = change[side].filter((other) => !group.has(other)).map((other) => ({ change, side, other }));
      return { ...change, fate: FATES[change.side][change.event], others };
    }).filter(({ event, others }) => event !== "survived" || others.length);
    return [...Map.groupBy(steps, (step) => step.time + step.fate).values()]
      .map((alike) => ({ ...alike[0], others: alike.flatMap((step) => step.others) }));
  }

  #step({ time, issued, fate, others }) {
    const link = ({ change, side, other }) => {
      const group = this.run.resolve(change, side, other), text = `group of ${other.members.length}`;
      return having(group ? this.#link(group, text, this.run.timeOf(change, side)) : el("span", `a ${text} `), { title: this.run.names(other.members) });
    };
    const expected = issued !== undefined;
    return el(expected ? "li.expected" : "li", el("small", clock(time), expected && " expected"), ` ${fate} `, others.slice(0, 20).map(link));
  }

  found() {
    const { run, view, view: { object, query, time, type } } = this;
    if (object === undefined) {
      const matches = view.matches();
      const none = el("p", `No object on this page has “${query}” in its name, kind or id.`);
      return query && [el("h2", "Objects"), matches.length ? el("div", this.some("ids", matches, this.#chip)) : none];
    }
    const groups = run.observed.filter((group) => group.type === type && group.members.includes(object))
      .sort((a, b) => Math.abs(a.start - time) - Math.abs(b.start - time));
    const link = (group) => having(
      this.#link(group, `${group.members.length} · ${day(group.start) === day(time) ? "" : `${day(group.start)} `}${period(group)}`), { key: group.key });
    const { name, kind } = run.objects.get(object) ?? {}, now = run.objectAt(object, time);
    return [
      this.#close(() => view.search("")),
      el("h2", "Object"),
      el("p", el("b", run.name(object)), " ", el("small", dotted(kind, name && object))),
      el("p.motion", now ? this.#motion(now) : "It has no position at this time."),
      note(`Observed in ${count(groups.length, "group")}${this.#since()}. The lists below show only its own.`),
      el("div", this.some("its groups", groups, link, groups.slice(0, 4))),
    ];
  }

  #motion({ resting, speed: mps, course, place, time }) {
    const moving = mps !== undefined && `${speed(mps, this.run.rules.knots)}, course ${`${Math.round(course) % 360}`.padStart(3, 0)}°`;
    return dotted(resting ? "At rest" : moving, coordinates(place), time < this.view.time && `at ${clock(time)}`);
  }
}

/** Who of a forecast group was in an observed one. */
function sharers(common, forecast, observed) {
  const others = observed - common;
  return (common === forecast ? `All ${forecast}` : `${common} of the ${forecast}`) + (others ? ` and ${count(others, "other")}` : "");
}
