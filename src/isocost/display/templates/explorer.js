// The sliders. Their data is made by explorer.py; stop 0 flags nothing and the last stop flags everything.
// Names are only ever written with textContent, so that they stay text.
(() => {
  "use strict";
  const WIDTH = 360, HEIGHT = 350;
  const DECADES = 1.5; // how far the ratio slider reaches beyond 1, the stated ratio and the class ratio
  const byId = (id) => document.getElementById(id);
  const data = JSON.parse(byId("explorer-data").textContent);
  const alarms = data.falsePositives, hits = data.truePositives;
  const last = hits.length - 1, negatives = alarms[last], positives = hits[last];
  const state = { stop: 0, ratio: data.ratio };

  const digits = (value, most) => value.toLocaleString("en-US", { maximumSignificantDigits: most });
  const amount = (value, most = 4) => (Math.abs(value) >= 1000 ? digits(Math.round(value), 21) : digits(value, most));
  const percent = (part, whole) => (whole ? `${digits((100 * part) / whole, part / whole > 0.999 ? 6 : 3)}%` : "undefined");
  const x = (stop) => (WIDTH * alarms[stop]) / negatives;
  const y = (stop) => HEIGHT * (1 - hits[stop] / positives);

  function cost(stop) {
    const mistakes = alarms[stop] + state.ratio * (positives - hits[stop]);
    return data.baseCost + (data.alarmCost * mistakes) / (negatives + positives);
  }

  function cheapestStop() {
    return hits.reduce((best, _, stop) => (cost(stop) < cost(best) ? stop : best), 0);
  }

  function add(parent, tag, text) {
    const child = parent.appendChild(document.createElement(tag));
    child.textContent = text;
    return child;
  }

  function place(id, attributes) {
    for (const [name, value] of Object.entries(attributes)) byId(id).setAttribute(name, value);
  }

  function showControls() {
    const threshold = `decide ${data.decisions[1]} ${data.tests[state.stop]}`;
    const ratio = state.ratio >= 1
      ? `a miss costs as much as ${amount(state.ratio, 3)} false ${state.ratio === 1 ? "alarm" : "alarms"}`
      : `a false alarm costs as much as ${amount(1 / state.ratio, 3)} misses`;
    byId("threshold").value = last - state.stop;
    byId("ratio").value = Math.log10(state.ratio);
    for (const [id, text] of [["threshold", threshold], ["ratio", ratio]]) {
      byId(`${id}-text`).textContent = text;
      place(id, { "aria-valuetext": text });
    }
  }

  function showMatrix() {
    const cells = [
      ["true-negatives", negatives - alarms[state.stop], negatives, "rightly passed"],
      ["false-positives", alarms[state.stop], negatives, "false alarms"],
      ["false-negatives", positives - hits[state.stop], positives, "missed"],
      ["true-positives", hits[state.stop], positives, "caught"],
    ];
    for (const [id, count, total, meaning] of cells) {
      const cell = byId(id);
      cell.replaceChildren();
      add(cell, "b", amount(count));
      add(cell, "small", `${meaning} (${percent(count, total)})`);
      cell.style.background = `rgba(0, 114, 178, ${0.4 * Math.sqrt(count / total)})`;
    }
  }

  function showFigures(best) {
    const { stop } = state, flagged = alarms[stop] + hits[stop];
    const unit = data.statedCosts ? "Cost per row" : "Cost per row, in false alarms";
    const figures = [
      [unit, `${amount(cost(stop))} (least: ${amount(cost(best))})`],
      ["Precision", percent(hits[stop], flagged)],
      ["Rows flagged", percent(flagged, negatives + positives)],
    ];
    if (data.values) figures.unshift([data.objective, data.values[stop]]);
    if (data.meets) figures.push(["Requirements", data.meets[stop] ? "✓ met" : "✗ missed"]);
    byId("figures").replaceChildren();
    for (const [name, text] of figures) {
      add(byId("figures"), "dt", name[0].toUpperCase() + name.slice(1));
      add(byId("figures"), "dd", text);
    }
  }

  function showChart(best) {
    const { stop } = state;
    const angle = Math.atan2(HEIGHT * negatives, WIDTH * state.ratio * positives);
    const across = 2 * WIDTH * Math.cos(angle), up = 2 * WIDTH * Math.sin(angle);
    place("iso-cost", { x1: x(stop) - across, y1: y(stop) + up, x2: x(stop) + across, y2: y(stop) - up });
    place("point", { cx: x(stop), cy: y(stop) });
    place("best", { cx: x(best), cy: y(best) });
  }

  function moveTo(stop) {
    const best = cheapestStop();
    state.stop = stop ?? best;
    showControls();
    showMatrix();
    showFigures(best);
    showChart(best);
  }

  function setUp() {
    for (const side of [0, 1]) {
      document.querySelector(`[data-class="${side}"]`).textContent = `really ${data.classes[side]}`;
      document.querySelector(`[data-decision="${side}"]`).textContent = `decide ${data.decisions[side]}`;
    }
    const landmarks = [0, Math.log10(data.ratio), Math.log10(negatives / positives)];
    const lowest = Math.floor(Math.min(...landmarks) - DECADES), highest = Math.ceil(Math.max(...landmarks) + DECADES);
    place("ratio", { min: lowest, max: highest });
    place("threshold", { max: last });
    place("curve", { points: hits.map((_, stop) => `${x(stop).toFixed(1)},${y(stop).toFixed(1)}`).join(" ") });
    byId("threshold").oninput = (event) => moveTo(last - event.target.valueAsNumber);
    byId("ratio").oninput = (event) => {
      state.ratio = Number((10 ** event.target.valueAsNumber).toPrecision(3));
      moveTo(null);
    };
    byId("cheapest").onclick = () => moveTo(null);
    for (const [name, stop] of data.presets) {
      add(byId("presets"), "button", name).onclick = () => {
        state.ratio = data.ratio;
        moveTo(stop);
      };
    }
    byId("explorer").hidden = false;
  }

  setUp();
  moveTo(data.presets.at(-1)?.[1]);
})();
