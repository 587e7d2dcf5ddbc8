const COLOURS = ["#0072b2", "#009e73", "#d55e00", "#cc79a7", "#e69f00", "#56b4e9", "#555555"];
const REGIME_COLOURS = ["#e3e6e9", "#e69f00", "#009e73", "#d55e00"];
const PHASE_COLOURS = ["#56b4e9", "#cc79a7"];
const FEATURES = {
  lateral_ratio: "Lateral share of the force",
  lateral_rate: "Lateral force's rate [N/s]",
  normalised_rate: "Force's rate over its size [1/s]",
  direction: "Lateral direction [degrees]",
};
const [PANEL_HEIGHT, REGIMES_HEIGHT, LEGEND_ROW, GAP] = [170, 35, 20, 22];

const signals = document.getElementById("signals");

// Plotly draws some tags that it finds in a name, so users' text is escaped.
const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const axis = (text, more) => ({ title: { text }, gridcolor: "#eeeeee", zerolinecolor: "#cccccc", automargin: true, ...more });
const layout = (more) => ({ font: { family: "system-ui, sans-serif" }, margin: { l: 10, r: 10, t: 10, b: 10 }, ...more });
const samples = ({ bdata }) => new Float32Array(Uint8Array.from(atob(bdata), (letter) => letter.charCodeAt(0)).buffer);
const line = (curve, more) => ({ x: samples(curve.x), y: samples(curve.y), mode: "lines", ...more });

function newPlots(parent, count) {
  parent.querySelectorAll(".plot").forEach((old) => Plotly.purge(old));
  parent.replaceChildren(...Array.from({ length: count }, () => Object.assign(document.createElement("div"), { className: "plot tooled" })));
  return parent.children;
}

function timeline({ edges, values }, phases) {
  const bars = (name, color, spans) => ({
    type: "bar", orientation: "h", name, marker: { color }, width: 1, hoverinfo: "name", yaxis: "y9", legend: "legend9",
    base: spans.map(([from]) => from), x: spans.map(([from, to]) => to - from), y: spans.map(() => 0),
  });
  const spansOf = (regime) => values.flatMap((value, at) => (value === regime ? [[edges[at], edges[at + 1]]] : []));
  return [
    ...regimeNames.map((name, regime) => bars(name.replace("_", " "), REGIME_COLOURS[regime], spansOf(regime))),
    ...phases.map(([name, ...span], at) => bars(name, PHASE_COLOURS[at], [span])),
  ].filter(({ x }) => x.length);
}

const during = (x0, x1) => ({ xref: "x", yref: "paper", x0, x1, y0: 0, y1: 1, layer: "below" });
const phaseShape = ([, from]) => ({ ...during(from, from), type: "line", line: { color: "#999999", width: 1, dash: "dash" } });

function guardShape({ event, from_s, to_s }) {
  if (event === "trimmed") return { ...during(from_s, to_s), type: "rect", fillcolor: "#e4e4e4", line: { color: "#e4e4e4", width: 1 } };
  return { ...during(from_s, to_s), type: "line", line: { color: "#b3261e", width: 2 } };
}

// Plotly makes no room for legends between panels, so this guesses generously at how they wrap.
function legendHeight(names, width) {
  const entry = 48 + 7.5 * Math.max(...names.map((name) => name.length));
  return LEGEND_ROW * Math.ceil(names.length / Math.max(Math.floor(width / entry), 1));
}

function showSignals({ panels, regimes, events, phases }) {
  const margin = { l: 60, r: 10, t: 0, b: 50, autoexpand: false }, width = signals.clientWidth - margin.l - margin.r;
  const strip = timeline(regimes, phases);
  const legends = [strip.map(({ name }) => name), ...panels.map(([, curves]) => curves.map(([name]) => name))].map((names) => GAP + legendHeight(names, width));
  const height = legends.reduce((sum, one) => sum + one) + REGIMES_HEIGHT + PANEL_HEIGHT * panels.length;
  const shapes = [...events.map(guardShape), ...phases.map(phaseShape)];
  const frame = layout({ height: height + margin.b, margin, barmode: "overlay", hovermode: "x", shapes, showlegend: true });
  frame.xaxis = axis("Time [s]", { anchor: "free", position: 0 });
  let left = height;
  const stack = (id, yaxis, tall) => {
    const top = left - legends.shift();
    left = top - tall;
    frame[`yaxis${id}`] = { ...yaxis, domain: [left / height, top / height] };
    frame[`legend${id}`] = { orientation: "h", x: 0, yanchor: "bottom", y: top / height };
  };
  stack(9, { visible: false, fixedrange: true }, REGIMES_HEIGHT);
  const traces = panels.flatMap(([title, curves], row) => {
    const id = row ? row + 1 : "";
    stack(id, axis(title), PANEL_HEIGHT);
    const measured = curves.map(([name]) => name).filter((name) => name !== "magnitude");
    return curves.map(([name, curve]) => {
      const plain = name.replace("commanded ", ""), color = name === "magnitude" ? "#1c2024" : COLOURS[measured.indexOf(plain)];
      return line(curve, { name, yaxis: `y${id}`, legend: `legend${id}`, line: { color, width: 1.3, dash: plain === name ? "solid" : "dot" } });
    });
  });
  signals.style.height = `${frame.height}px`;
  plot(signals, { data: [...strip, ...traces], layout: frame }, TOOLS);
}

function showPath({ path, mouth }) {
  const views = path.length ? [[0, 1], [0, 2], [1, 2]] : [];
  const plots = newPlots(document.getElementById("paths"), views.length);
  views.forEach(([across, up], view) => {
    const traces = path.map(([name, points], at) => ({ x: points[across], y: points[up], name, mode: "lines", line: { color: COLOURS[2 * at], width: at ? 0.7 : 2 } }));
    if (mouth) traces.push({ x: [mouth[across]], y: [mouth[up]], name: "true mouth", mode: "markers", marker: { symbol: "x", size: 10, color: "#1c2024" } });
    const axes = { xaxis: axis(`${"xyz"[across]} [mm]`), yaxis: axis(`${"xyz"[up]} [mm]`, { scaleanchor: "x" }) };
    const legend = { orientation: "h", y: 1, yanchor: "bottom" };
    plot(plots[view], { data: traces, layout: layout({ ...axes, showlegend: !view, legend }) }, TOOLS);
  });
}

function showTogether(chosen) {
  const numbers = Object.keys(episodes).sort((a, b) => (a === chosen) - (b === chosen));
  const look = (number) => ({
    name: asText(`${number}: ${episodes[number].name.slice(-40)}`),
    hoverlabel: { namelength: -1 },
    opacity: number === chosen ? 1 : 0.55,
    line: { width: number === chosen ? 2.2 : 1, color: number === chosen ? "#1c2024" : COLOURS[number % 6] },
  });
  const frame = (title) => layout({ xaxis: axis("Time from contact [s]"), yaxis: axis(title), showlegend: false });
  const whole = numbers.map((number) => {
    const { panels, regimes, onsetTime } = episodes[number], { x, y, ...rest } = line(panels[0][1][0][1], look(number));
    const inTrial = (_, at) => x[at] >= regimes.edges[0] && x[at] <= regimes.edges.at(-1);
    return { ...rest, x: x.filter(inTrial).map((time) => time - onsetTime), y: y.filter(inTrial) };
  });
  document.getElementById("overlaid").hidden = numbers.length < 2;
  const showlegend = numbers.length <= 10 && innerWidth > 800;
  if (numbers.length > 1) plot("overlay", { data: whole, layout: { ...frame("Force [N]"), showlegend } }, TOOLS);
  const plots = newPlots(document.getElementById("features"), Object.keys(FEATURES).length);
  Object.entries(FEATURES).forEach(([feature, title], at) => {
    const dots = feature === "direction" ? { mode: "markers", marker: { size: 3 } } : {};
    const data = numbers.map((number) => line(episodes[number].onset[feature], { ...look(number), ...dots }));
    plot(plots[at], { data, layout: frame(title) }, TOOLS);
  });
}

function show(number) {
  document.querySelectorAll(".about").forEach((about) => (about.hidden = about.id !== `about-${number}`));
  showSignals(episodes[number]);
  showPath(episodes[number]);
  showTogether(number);
}

const choices = [...document.querySelectorAll("input[name=episode]")];
for (const choice of choices) {
  choice.onchange = () => show(choice.value);
  choice.closest("tr").onclick = () => choice.click();
}
const first = choices.find((choice) => choice.closest("tr").querySelector(".problem")) ?? choices[0];
first.click();
first.closest(".episodes").scrollTop = first.closest("tr").offsetTop - 100;

let drawnWidth = signals.clientWidth;
addEventListener("resize", () => {
  if (drawnWidth !== signals.clientWidth) showSignals(episodes[choices.find((choice) => choice.checked).value]);
  drawnWidth = signals.clientWidth;
});
