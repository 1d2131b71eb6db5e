// What the page says about its data: whose it is, how complete, how old, and what is new.

const STATUS_PATIENCE_S = 45; // the job writes one every ten seconds

/** The run's definition of a group, in a sentence. */
function definition({ size, distance: metres, lasting, floor, ceiling, knots }, type) {
  if (!size) return "";
  const within = distance(metres), near = type === "clique" && size > 2 ? `all within ${within} of each other` : size > 2 || type === "connected"
    ? `linked by gaps of at most ${within}` : `within ${within} of each other`;
  const pace = listed([floor > 0 && `at ${speed(floor, knots)} or more`, ceiling && `under ${speed(ceiling, knots)}`]);
  return `A group is ${size} or more objects ${near}${lasting ? ` for ${duration(lasting)}` : ""}${pace && `, ${pace}`}.`;
}

function describeRun({ rules, horizon }, type) {
  const { objects, predictor } = ABOUT, sentence = definition(rules, type);
  fill($("definition"), sentence);
  fill($("facts"), el("h2", "About this run"), el("p.definition", sentence), note(dotted(
    objects && count(objects, "object"), horizon ? `forecasts ${duration(horizon)} ahead` : sentence && "no forecasts",
    horizon && predictor && `predictor: ${predictor}`, "times are UTC")));
  fill($("nothing"), ABOUT.live ? "Waiting for the job's first results."
    : objects ? [el("p", "Nothing to show: this run kept no tracks."), advice({ rules })]
    : "Nothing to show: this run had no usable reports. Any that it refused are in rejects.jsonl.");
}

function describeThinning(thinned) {
  const parts = [
    ABOUT.stride > 1 && `one time every ${duration(ABOUT.stride * ABOUT.rules.step)}`,
    thinned.includes("objects") && "a sample of the objects and paths",
    thinned.includes("groups") && "the largest distinct groups",
    thinned.includes("changes") && "some of the changes",
    thinned.includes("events") && "some of the events",
    thinned.includes("alerts") && "some of the alerts",
    thinned.includes("lines") && "only the first results of each time",
  ].filter(Boolean);
  $("notice").hidden = !parts.length;
  fill($("notice"), el("b", "Thinned. "), `This page shows ${listed(parts)}. `,
    `The ${ABOUT.live ? "topics" : "result files"} hold every group, change, event and alert.`);
}

function describeFeed({ reached, news: { trouble, status, quiet_s }, newsAt, stops, step }) {
  const since = (age) => age + (Date.now() - newsAt) / 1000, quiet = quiet_s == null ? null : since(quiet_s);
  const [state, warning] = !reached ? ["No connection", "No answer from comove watch; trying again."]
    : trouble ? ["No connection", `${trouble}.`]
    : status && since(status.age_s) > STATUS_PATIENCE_S ? ["Job silent", `The job has not reported for ${duration(since(status.age_s))}.`]
    : status?.silent && !(quiet_s < status.age_s && quiet !== null) ? ["Feed silent", "The feed is silent: the job runs, but no report reaches it."]
    : quiet > 3 * Math.max(step, 60) ? ["Nothing new", `The job has written no result for ${duration(quiet)}.`]
    : [quiet === null ? "Waiting" : "Live"];
  having($("status"), { hidden: false, className: warning ? "stale" : "" });
  fill($("status"), el("b", state), el("span", stops.length && ` · data ${duration(Math.max(0, Date.now() / 1000 - stops.at(-1)))} old`,
    quiet !== null && ` · written ${duration(Math.round(quiet))} ago`));
  $("trouble").hidden = !warning;
  fill($("trouble"), warning, warning && stops.length && ` The map stands at ${clock(stops.at(-1))}.`);
}

/** Tells of alerts that are raised while the page is open, until they are looked at or close. */
class Announcer {
  #known;
  #fresh = [];

  constructor(run, view) {
    Object.assign(this, { run, view });
  }

  update() {
    const { alerts, reached } = this.run, open = alerts.filter((alert) => !alert.outcome);
    if (!reached) return;
    const wanted = ({ id }) => this.#fresh.some((alert) => alert.id === id) || (this.#known && !this.#known.has(id));
    this.#fresh = open.filter(wanted);
    this.#known = new Set(alerts.map(({ id }) => id));
    this.#draw();
  }

  dismiss(only) {
    this.#fresh = this.#fresh.filter(({ id }) => only && id !== only.id);
    this.#draw();
  }

  #draw() {
    const alert = this.#fresh.at(-1), line = alert?.asOf(Infinity), n = this.#fresh.length;
    document.title = dotted(n && `(${n}) New alert${n > 1 ? "s" : ""}`, ABOUT.name, "comove");
    const show = () => (this.view.set({ tab: "map", time: this.run.stops.at(-1), following: true }), this.view.choose(alert));
    fill($("announcement"), alert && [
      button("news", show, el("b", "New alert: "), `${this.run.names(line.members)} at ${clock(line.start)}`, n > 1 && ` (and ${n - 1} more)`),
      having(button("close", () => this.dismiss(), "×"), { ariaLabel: "Dismiss" }),
    ]);
  }
}
