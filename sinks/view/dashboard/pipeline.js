// The panel of this process's connections and throughput.

import { h } from "./dom.js";
import { ago, capital, count, none, plural, rough } from "./format.js";

// The counters of the last half minute, from which rates are taken.
const readings = [];

function rate(metrics, name) {
  const now = performance.now();
  if (readings.at(-1)?.metrics !== metrics) readings.push({ now, metrics });
  while (readings.length > 2 && now - readings[0].now > 30000) readings.shift();
  const [first, last] = [readings[0], readings.at(-1)];
  const change = last.metrics[name] - first.metrics[name];
  return last.now - first.now > 500 && change >= 0 ? `${count((1000 * change) / (last.now - first.now))} /s` : none;
}

export function pipelinePanel({ health: { checks, metrics, drops } }) {
  const fact = (name, value) => h("div", null, h("dt", null, name), h("dd", null, value));
  const metric = (title, name, write) => `loadcast_${name}` in metrics && fact(title, write(metrics[`loadcast_${name}`], `loadcast_${name}`));
  const perSecond = (_, name) => rate(metrics, name);
  const check = ({ name, problem }) => h("li", null,
    h("i", { class: `dot ${problem ? "bad" : "good"}`, role: "img", "aria-label": problem ? "failing" : "ok" }),
    { kafka: "Kafka", influxdb: "InfluxDB", feed: "Feed" }[name] ?? capital(name),
    problem && h("p", { class: "bad small" }, capital(problem)));
  const fails = (part) => checks.some(({ name, problem }) => name === part && problem);
  // Lag is measured against the broker.
  const lagKnown = !fails("kafka");
  // Workers are heard through the feed, so without it nothing is known of them.
  const shown = checks.filter(({ name }) => name !== "workers" || !fails("feed"));
  return h("section", { class: "card", id: "pipeline" },
    h("div", { class: "heading" }, h("h2", null, "Pipeline"), h("span", { class: "muted small" }, "this process")),
    h("ul", { class: "checks" }, shown.map(check)),
    h("dl", { class: "facts" },
      metric("Events", "events_total", perSecond),
      metric("Forecast updates", "feed_received_total", perSecond),
      metric("Lag", "lag_records", (records) =>
        (!lagKnown ? "unknown" : records > 0 ? `${plural(records, "record")}, ${rough(metrics.loadcast_lag_seconds ?? 0)}` : "none")),
      metric("Oldest checkpoint", "checkpoint_age_seconds", ago),
      metric("Series", "series", (series) => `${count(series)} in ${plural(metrics.loadcast_partitions ?? 0, "partition")}`),
      Object.entries(drops).map(([reason, dropped]) => fact(`Dropped: ${reason.replaceAll("_", " ")}`, h("span", { class: "warn" }, count(dropped))))));
}
