const TOOLS = { displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]] };

// A finger on a plot scrolls the page, until a tool is chosen.
function plot(where, { data, layout }, options = { displayModeBar: false }) {
  const dragmode = matchMedia("(pointer: coarse)").matches ? false : "zoom";
  Plotly.newPlot(where, data, { ...layout, dragmode }, { responsive: true, ...options });
}
