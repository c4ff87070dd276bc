// The explorer page. PREDICTIONS is written by book/extensions/explorer.py at each build.
"use strict";
(() => {
  const { names, areas } = PREDICTIONS;
  const byId = (id) => document.getElementById(id);
  const everyone = names.map((_, place) => place);
  const inArea = (area) => everyone.filter((place) => areas[place] === area);
  const number = (value) => value.toFixed(2).replace("-", "−");
  const config = { displayModeBar: false };
  let chosen = [
    "affective commitment", "work engagement", "autonomy", "task performance",
    "conscientiousness", "age", "role ambiguity", "emotional exhaustion",
  ].map((name) => names.indexOf(name));
  let shown = [];

  function predict(a, b) {
    const [i, j] = [Math.min(a, b), Math.max(a, b)];
    const at = i * names.length - (i * (i + 1)) / 2 + j - i - 1;
    const [r, low, high] = ["r", "low", "high"].map((key) => PREDICTIONS[key][at] / 100);
    return { r, low, high, familiar: Boolean(PREDICTIONS.familiar[at]) };
  }

  function describe({ r, low, high }, gap = " ") {
    return `r = ${number(r)}${gap}(90% interval ${number(low)} to ${number(high)})`;
  }

  function layout(element, height) {
    const narrow = element.clientWidth < 500;
    const color = getComputedStyle(element).color;
    return {
      width: element.clientWidth, height, dragmode: false,
      font: { color, size: narrow ? 10 : 13 },
      paper_bgcolor: "transparent", plot_bgcolor: "transparent",
      margin: { l: 10, r: 15, t: 10, b: 10 },
    };
  }

  function drawAnswer(first, second) {
    if (first === second) {
      byId("answer").textContent = "Choose two different variables.";
      return;
    }
    const pair = predict(first, second);
    const caution = " The model has met little like one of these names, so trust this less.";
    byId("answer").textContent =
      `Predicted for ${names[first]} with ${names[second]}:\n${describe(pair)}.` +
      (pair.familiar ? "" : caution);
  }

  function drawIntervals(first, others) {
    const rows = others.map((other) => ({ name: names[other], ...predict(first, other) }));
    rows.sort((a, b) => a.r - b.r);
    const color = "#3A96CF";
    const axis = { automargin: true, fixedrange: true, gridcolor: "#8883" };
    Plotly.react("intervals", [{
      x: rows.map((row) => row.r), y: rows.map((row) => row.name),
      text: rows.map((row) => describe(row)), hoverinfo: "text",
      mode: "markers", marker: { color, size: 9 },
      error_x: {
        array: rows.map((row) => row.high - row.r), arrayminus: rows.map((row) => row.r - row.low),
        color, width: 0,
      },
    }], {
      ...layout(byId("intervals"), Math.max(170, 90 + 26 * rows.length)),
      xaxis: {
        ...axis, range: [-1, 1], dtick: 0.5, zerolinecolor: "#888",
        title: { text: `Predicted r with<br>${names[first]}` },
      },
      yaxis: { ...axis, type: "category", dtick: 1 },
    }, config);
  }

  function drawHeatmap() {
    const width = byId("heatmap").clientWidth;
    const cells = (value) => shown.map((a) => shown.map((b) => (a === b ? null : value(a, b))));
    const labels = shown.map((place) => names[place]);
    const axis = {
      automargin: true, fixedrange: true, showgrid: false, type: "category", dtick: 1,
      tickfont: { size: Math.min(13, Math.max(8, Math.min(width / 36, width / shown.length / 2))) },
    };
    Plotly.react("heatmap", [{
      type: "heatmap", x: labels, y: labels, z: cells((a, b) => predict(a, b).r),
      text: cells((a, b) => `${names[a]}<br>${names[b]}<br>${describe(predict(a, b), "<br>")}`),
      hoverinfo: "text", hoverongaps: false, zmin: -1, zmax: 1, xgap: 1, ygap: 1,
      texttemplate: width / shown.length > 55 ? "%{z:.2f}" : "",
      // Purple to orange, as predicted cells are throughout the book.
      colorscale: [[0, "#2d004b"], [0.25, "#998ec3"], [0.5, "#f7f7f7"], [0.75, "#f1a340"], [1, "#7f3b08"]],
      colorbar: {
        title: { text: "Predicted r", side: "top" }, orientation: "h", thickness: 10, dtick: 0.5,
      },
    }], {
      ...layout(byId("heatmap"), Math.max(width + 70, 180 + 10 * shown.length)),
      xaxis: { ...axis, tickangle: -90 },
      yaxis: { ...axis, autorange: "reversed" },
    }, config);
  }

  function chip(place) {
    const button = document.createElement("button");
    button.textContent = `${names[place]} ×`;
    button.setAttribute("aria-label", `Remove ${names[place]}`);
    button.onclick = () => choose(chosen.filter((other) => other !== place));
    return button;
  }

  function draw() {
    const [first, second] = [Number(byId("first").value), Number(byId("second").value)];
    // The chosen variables keep their places, so that selecting a cell does not move it.
    const unchosen = [first, second].filter((place) => !chosen.includes(place));
    shown = [...new Set([...unchosen, ...chosen])];
    byId("chosen").replaceChildren(...chosen.map(chip));
    drawAnswer(first, second);
    drawIntervals(first, shown.filter((place) => place !== first));
    drawHeatmap();
  }

  function choose(places) {
    chosen = [...new Set(places)];
    byId("add").value = byId("area").value = "";
    draw();
  }

  for (const id of ["area", "add"]) byId(id).add(new Option("Choose…", ""));
  for (const area of new Set(areas)) {
    byId("area").add(new Option(area));
    const places = inArea(area).sort((a, b) => names[a].localeCompare(names[b]));
    for (const id of ["first", "second", "add"]) {
      const group = Object.assign(document.createElement("optgroup"), { label: area });
      group.append(...places.map((place) => new Option(names[place], place)));
      byId(id).append(group);
    }
  }
  byId("first").value = names.indexOf("job satisfaction");
  byId("second").value = names.indexOf("turnover intention");
  byId("first").onchange = byId("second").onchange = draw;
  byId("area").onchange = (event) => choose(inArea(event.target.value));
  byId("add").onchange = (event) => choose([...chosen, Number(event.target.value)]);
  draw();
  byId("heatmap").on("plotly_click", ({ points: [cell] }) => {
    byId("first").value = names.indexOf(cell.y);
    byId("second").value = names.indexOf(cell.x);
    choose(shown);
  });
  new ResizeObserver(draw).observe(byId("explorer"));
  new MutationObserver(draw).observe(document.documentElement, { attributeFilter: ["data-theme"] });
})();
