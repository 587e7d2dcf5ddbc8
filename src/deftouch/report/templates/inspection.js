const COLOURS = ["#0072b2", "#009e73", "#d55e00", "#cc79a7", "#e69f00", "#56b4e9", "#555555"];
const REGIME_COLOURS = ["#e3e6e9", "#e69f00", "#009e73", "#d55e00"];
const FEATURES = {
  lateral_ratio: "Lateral share of the force",
  lateral_rate: "Lateral force's rate [N/s]",
  normalised_rate: "Force's rate over its size [1/s]",
  direction: "Lateral direction [degrees]",
};
const OPTIONS = { responsive: true, displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]] };

// Plotly draws some tags that it finds in a name, so users' text is escaped.
const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const axis = (text, more) => ({ title: { text }, gridcolor: "#eeeeee", zerolinecolor: "#cccccc", automargin: true, ...more });
const layout = (more) => ({ font: { family: "system-ui, sans-serif" }, margin: { l: 10, r: 10, t: 25, b: 10 }, ...more });
const samples = ({ bdata }) => new Float32Array(Uint8Array.from(atob(bdata), (letter) => letter.charCodeAt(0)).buffer);
const line = (curve, more) => ({ x: samples(curve.x), y: samples(curve.y), mode: "lines", ...more });

function newPlots(parent, count) {
  parent.querySelectorAll(".plot").forEach((plot) => Plotly.purge(plot));
  parent.replaceChildren(...Array.from({ length: count }, () => Object.assign(document.createElement("div"), { className: "plot" })));
  return parent.children;
}

function regimeBars({ edges, values }) {
  return regimeNames.map((name, regime) => {
    const starts = values.flatMap((value, at) => (value === regime ? [at] : []));
    const bars = { base: starts.map((at) => edges[at]), x: starts.map((at) => edges[at + 1] - edges[at]), y: starts.map(() => 0) };
    const look = { marker: { color: REGIME_COLOURS[regime] }, width: 1, hoverinfo: "name", legend: "legend9" };
    return { type: "bar", orientation: "h", name: name.replace("_", " "), yaxis: "y9", ...bars, ...look };
  });
}

function guardShape({ event, from_s, to_s }) {
  const place = { xref: "x", yref: "paper", x0: from_s, x1: to_s, y0: 0, y1: 1 };
  if (event === "trimmed") return { ...place, type: "rect", fillcolor: "#00000018", line: { width: 0 }, layer: "below" };
  return { ...place, type: "line", line: { color: "#b3261e", width: 2 } };
}

function showSignals({ panels, regimes, events }) {
  const height = 220 * panels.length + 120, share = 220 / height, legend = { orientation: "h", x: 0, yanchor: "bottom" };
  const frame = layout({ height, barmode: "overlay", hovermode: "x", shapes: events.map(guardShape), showlegend: true });
  frame.xaxis = axis("Time [s]", { anchor: "free", position: 0 });
  frame.yaxis9 = { domain: [1 - 35 / height, 1], visible: false, fixedrange: true };
  frame.legend9 = { ...legend, y: 1 };
  const traces = panels.flatMap(([title, curves], row) => {
    const id = row ? row + 1 : "", top = (panels.length - row) * share + 25 / height;
    frame[`yaxis${id}`] = axis(title, { domain: [row + 1 < panels.length ? top - 0.8 * share : 0, top] });
    frame[`legend${id}`] = { ...legend, y: top };
    const measured = curves.map(([name]) => name).filter((name) => name !== "magnitude");
    return curves.map(([name, curve]) => {
      const plain = name.replace("commanded ", ""), color = name === "magnitude" ? "#1c2024" : COLOURS[measured.indexOf(plain)];
      return line(curve, { name, yaxis: `y${id}`, legend: `legend${id}`, line: { color, width: 1.3, dash: plain === name ? "solid" : "dot" } });
    });
  });
  Plotly.newPlot("signals", [...regimeBars(regimes), ...traces], frame, OPTIONS);
}

function showPath(path) {
  const views = path.length ? [[0, 1], [0, 2], [1, 2]] : [];
  const plots = newPlots(document.getElementById("paths"), views.length);
  views.forEach(([across, up], view) => {
    const traces = path.map(([name, points], at) => ({ x: points[across], y: points[up], name, mode: "lines", line: { color: COLOURS[2 * at], width: 1.5 } }));
    const axes = { xaxis: axis(`${"xyz"[across]} [mm]`), yaxis: axis(`${"xyz"[up]} [mm]`, { scaleanchor: "x" }) };
    Plotly.newPlot(plots[view], traces, layout({ ...axes, showlegend: !view, legend: { orientation: "h", y: 1, yanchor: "bottom" } }), OPTIONS);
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
    const trace = line(episodes[number].panels[0][1][0][1], look(number));
    return { ...trace, x: trace.x.map((time) => time - episodes[number].onsetTime) };
  });
  document.getElementById("overlaid").hidden = numbers.length < 2;
  if (numbers.length > 1) Plotly.newPlot("overlay", whole, { ...frame("Force [N]"), showlegend: numbers.length <= 10 && innerWidth > 800 }, OPTIONS);
  const plots = newPlots(document.getElementById("features"), Object.keys(FEATURES).length);
  Object.entries(FEATURES).forEach(([feature, title], at) => {
    const dots = feature === "direction" ? { mode: "markers", marker: { size: 3 } } : {};
    Plotly.newPlot(plots[at], numbers.map((number) => line(episodes[number].onset[feature], { ...look(number), ...dots })), frame(title), OPTIONS);
  });
}

function show(number) {
  document.querySelectorAll(".about").forEach((about) => (about.hidden = about.id !== `about-${number}`));
  showSignals(episodes[number]);
  showPath(episodes[number].path);
  showTogether(number);
}

const choices = [...document.querySelectorAll("input[name=episode]")];
choices.forEach((choice) => choice.addEventListener("change", () => show(choice.value)));
(choices.find((choice) => choice.closest("tr").querySelector(".problem")) ?? choices[0]).click();
