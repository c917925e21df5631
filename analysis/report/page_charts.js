// Charts. All have the same time axis, and zoom together.
/* global Dygraph, add, addButton, report */
/* exported COLORS, drawChart, formatValue */
'use strict';

// They are clear on a light page and on a dark one.
const COLORS = ['#3d7fd9', '#e8862a', '#2fa56f', '#a26bd1', '#d9b52b', '#2bb3c0', '#d9649a',
  '#8a6d4b', '#7f9c3a', '#5a5fc7', '#b5533c', '#3f7f7a'];
const OTHERS_COLOR = '#8b94a3';
const GRID_COLOR = 'rgba(128, 136, 150, 0.25)';
// More marks than this in one chart's width get no label of their own.
const MARK_LABEL_LINES = 2;
const graphs = [];

function cssColor(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name);
}

// After the colours that the chart has reserved, the highest curves get the clearest ones.
function chooseColors({curves, colorNames}) {
  const heightOf = ({points}) => Math.max(...points.filter((number, index) => index % 2 === 1));
  const byHeight = [...curves].sort((a, b) => heightOf(b) - heightOf(a));
  const reserved = colorNames.map((start) => byHeight.find(({name}) => name.startsWith(start)));
  const ranked = [...reserved, ...byHeight.filter((curve) => !reserved.includes(curve))];
  return curves.map(
      (curve) => curve.name === 'others' ? OTHERS_COLOR : COLORS[ranked.indexOf(curve) % COLORS.length]);
}

function formatValue(value, unit) {
  const prefixes = unit.isBinary ? ['', 'Ki', 'Mi', 'Gi', 'Ti'] : [''];
  let step = 0;
  while (step + 1 < prefixes.length && Math.abs(value) >= 1024 ** (step + 1)) ++step;
  if (value === 0) return '0';
  return `${Number((value / 1024 ** step).toPrecision(4))} ${prefixes[step]}${unit.name}`;
}

// "12-27 09:30:05", in UTC as the report's sentences are.
function formatDate(seconds) {
  const date = new Date(Date.parse(report.started) + seconds * 1000);
  return date.toISOString().slice(5, 19).replace('T', ' ');
}

function formatMoment(seconds) {
  return report.started ? `${formatDate(seconds)} UTC` : `${seconds.toFixed(3)} s`;
}

// Ticks at round times of the clock.
function makeDateTicks(from, to, pixels) {
  const steps = [5, 15, 60, 300, 900, 3600, 3 * 3600, 12 * 3600, 86400, 2 * 86400, 7 * 86400];
  const least = (to - from) * 70 / pixels;
  const step = steps.find((each) => each >= least) || Math.ceil(least / 86400) * 86400;
  const start = Date.parse(report.started) / 1000;
  const ticks = [];
  for (let time = Math.ceil((start + from) / step) * step; time <= start + to; time += step) {
    const [day, clock] = formatDate(time - start + 0.001).split(' ');
    const label = clock === '00:00:00' ? day : clock.slice(0, step < 60 ? 8 : 5);
    ticks.push({v: time - start, label});
  }
  return ticks;
}

// Rows of seconds and each curve's value. A curve keeps its value until its next point.
function mergeCurves(chart) {
  const points = [];
  chart.curves.forEach(({points: numbers}, column) => {
    for (let i = 0; i < numbers.length; i += 2) {
      points.push({seconds: numbers[i] / 1e6, column, value: numbers[i + 1] / chart.unit.size});
    }
  });
  points.sort((a, b) => a.seconds - b.seconds);
  const values = chart.curves.map(() => chart.isStacked ? 0 : null);
  const rows = [];
  for (const {seconds, column, value} of points) {
    values[column] = value;
    // The bands of a stack must change together.
    if (chart.isStacked && rows.length > 0 && rows[rows.length - 1][0] === seconds) rows.pop();
    rows.push([seconds, ...values]);
  }
  // The first poll comes a moment after the start.
  if (chart.isStacked && rows[0][0] - report.fromSeconds < 1) rows[0][0] = report.fromSeconds;
  return [...rows, [report.seconds, ...values]];
}

function drawLabel(context, text, x, y) {
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

function drawMarks(context, area, graph) {
  const lineEnds = new Array(MARK_LABEL_LINES).fill(-Infinity);
  for (const {seconds, label} of report.marks) {
    const x = graph.toDomXCoord(seconds);
    if (x < area.x || x > area.x + area.w) continue;
    context.fillRect(x, area.y, 1.5, area.h);
    const width = context.measureText(label).width;
    const left = x + 5 + width > area.x + area.w ? x - 4 - width : x + 5;
    const line = lineEnds.findIndex((end) => end < left);
    if (line < 0) continue;
    lineEnds[line] = Math.max(x, left + width);
    drawLabel(context, label, left, area.y + 12 + 14 * line);
  }
}

// On top of the curves, since a stack would hide them.
function drawOverlay(chart, graph) {
  const context = graph.hidden_ctx_;
  const area = graph.getArea();
  context.save();
  context.font = '12px system-ui, sans-serif';
  context.strokeStyle = cssColor('--page');
  context.lineWidth = 3;
  context.lineJoin = 'round';
  if (chart.level) {
    const y = graph.toDomYCoord(chart.level.value / chart.unit.size);
    context.fillStyle = cssColor('--text');
    for (let x = area.x; x < area.x + area.w; x += 8) context.fillRect(x, y, 4, 1);
    drawLabel(context, chart.level.label, area.x + 6, y - 4);
  }
  context.fillStyle = cssColor('--mark');
  drawMarks(context, area, graph);
  context.restore();
}

// Returns a function that shows the values of the row under the pointer, or none.
function drawLegend(figure, chart, colors, onToggle) {
  const legend = add(figure, 'div', '', 'legend');
  const readings = chart.curves.map(({name}, column) => {
    const button = addButton(legend, '', () => {
      const isShown = button.getAttribute('aria-pressed') !== 'true';
      button.setAttribute('aria-pressed', isShown);
      onToggle(column, isShown);
    });
    button.setAttribute('aria-pressed', true);
    add(button, 'span', '\u25a0 ').style.color = colors[column];
    add(button, 'span', name);
    return add(button, 'span');
  });
  const time = add(legend, 'span');
  return (row) => {
    time.textContent = row ? `at ${formatMoment(row[0])}` : '';
    readings.forEach((reading, column) => {
      const value = row ? row[column + 1] : null;
      reading.textContent = value === null ? '' : ` ${formatValue(value, chart.unit)}`;
    });
  };
}

function zoomAll(from, to) {
  // A double click asks for all of one chart's own points.
  const isReset = from <= this.xAxisExtremes()[0] && to >= this.xAxisExtremes()[1];
  const dateWindow = isReset ? [report.fromSeconds, report.seconds] : [from, to];
  for (const graph of graphs) graph.updateOptions({dateWindow});
}

// It leaves room above the level for its label.
function valueRangeOf(chart, rows) {
  if (!chart.level) return null;
  const totalOf = (row) => row.slice(1).reduce((sum, value) => sum + value, 0);
  const highest = rows.reduce((most, row) => Math.max(most, totalOf(row)), 0);
  return [0, 1.25 * Math.max(highest, chart.level.value / chart.unit.size)];
}

function drawChart(figure, chart) {
  add(figure, 'figcaption', chart.title);
  if (chart.curves.length === 0) return;
  const plot = add(figure, 'div', '', 'plot');
  const rows = mergeCurves(chart);
  const colors = chooseColors(chart);
  // The library stacks its last column lowest, and the first curve belongs there.
  const last = chart.curves.length - 1;
  const showValues = drawLegend(figure, chart, colors,
      (column, isShown) => graph.setVisibility(last - column, isShown));
  const graph = new Dygraph(plot, rows.map(([seconds, ...values]) => [seconds, ...values.reverse()]), {
    labels: ['seconds', ...chart.curves.map((curve, column) => `curve ${column}`)],
    colors: [...colors].reverse(),
    legend: 'never',
    stepPlot: true,
    stackedGraph: chart.isStacked,
    fillAlpha: 0.8,
    strokeWidth: chart.isStacked ? 0.5 : 2,
    highlightCircleSize: 2,
    includeZero: true,
    valueRange: valueRangeOf(chart, rows),
    dateWindow: [report.fromSeconds, report.seconds],
    gridLineColor: GRID_COLOR,
    axisLineColor: GRID_COLOR,
    rightGap: 14,
    axes: {
      x: report.started ?
        {ticker: makeDateTicks} :
        {axisLabelFormatter: (seconds) => `${Number(seconds.toPrecision(6))} s`},
      y: {
        axisLabelFormatter: (value) => formatValue(value, chart.unit),
        axisLabelWidth: 62,
        labelsKMG2: chart.unit.isBinary,
        pixelsPerLabel: 24,
      },
    },
    drawCallback: (drawn) => drawOverlay(chart, drawn),
    zoomCallback: zoomAll,
    highlightCallback: (event, x, points, row) => showValues(rows[row]),
    unhighlightCallback: () => showValues(),
  });
  graphs.push(graph);
}
