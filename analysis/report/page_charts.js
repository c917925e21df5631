// Charts. All have the same time axis, and zoom together.
/* global Dygraph, add, addButton, addCursor, drawOverlay, fittedFigures, makeRows, readRows */
/* global formatMoment, formatTick, formatValue, makeDateTicks, report, sum */
/* exported COLORS, drawChart */
'use strict';

// They are clear on a light page and on a dark one.
const COLORS = ['#3d7fd9', '#e8862a', '#2fa56f', '#a26bd1', '#d9b52b', '#2bb3c0', '#d9649a',
  '#8a6d4b', '#7f9c3a', '#5a5fc7', '#b5533c', '#3f7f7a'];
const OTHERS_COLOR = '#8b94a3';
const GRID_COLOR = 'rgba(128, 136, 150, 0.25)';
const graphs = new Set();

// After the colours that the chart has reserved, the highest curves get the clearest ones.
function chooseColors({curves, colorNames}) {
  const heightOf = ({points}) => Math.max(...points.filter((number, index) => index % 2 === 1));
  const byHeight = [...curves].sort((a, b) => heightOf(b) - heightOf(a));
  const reserved = colorNames.map((start) => byHeight.find(({name}) => name.startsWith(start)));
  const ranked = [...reserved, ...byHeight.filter((curve) => !reserved.includes(curve))];
  return curves.map(
      (curve) => curve.name === 'others' ? OTHERS_COLOR : COLORS[ranked.indexOf(curve) % COLORS.length]);
}

// Returns a function that shows what readRows has found, or nothing.
function drawLegend(figure, chart, colors, onToggle) {
  const legend = add(figure, 'div', '', 'legend');
  legend.setAttribute('aria-live', 'polite');
  const readings = chart.curves.map(({name}, column) => {
    const button = addButton(legend, '', () => {
      const isShown = button.getAttribute('aria-pressed') !== 'true';
      button.setAttribute('aria-pressed', isShown);
      onToggle(column, isShown);
    });
    button.setAttribute('aria-pressed', true);
    add(button, 'span', '\u25a0 ').style.color = colors[column];
    add(button, 'span', name);
    return add(button, 'b');
  });
  const summary = add(legend, 'span', '', 'reading');
  const describe = ({seconds, values}) => {
    if (!values) return `not recorded at ${formatMoment(seconds)}`;
    const hasTotal = chart.isStacked && values.length > 1;
    return `${hasTotal ? `${formatValue(sum(values), chart.unit)} in all ` : ''}at ${formatMoment(seconds)}`;
  };
  return (row) => {
    summary.textContent = row ? describe(row) : '';
    readings.forEach((reading, column) => {
      const value = row && row.values ? row.values[column] : null;
      reading.textContent = value === null ? '' : ` ${formatValue(value, chart.unit)}`;
    });
  };
}

function showStretch(from, to) {
  const dateWindow = [Math.max(from, report.fromSeconds), Math.min(to, report.seconds)];
  for (const graph of graphs) graph.updateOptions({dateWindow});
}

// It leaves room above the level for the labels of marks.
function valueRangeOf(chart, rows) {
  if (!chart.level) return null;
  const heightOf = ({values}) => chart.isStacked ? sum(values) : Math.max(...values);
  const highest = rows.reduce((most, row) => Math.max(most, heightOf(row)), 0);
  return [0, 1.25 * Math.max(highest, chart.level.value / chart.unit.size)];
}

function axesOf({unit}) {
  return {
    x: report.started ?
      {ticker: makeDateTicks} :
      {axisLabelFormatter: (seconds) => `${Number(seconds.toPrecision(6))} s`},
    y: {
      axisLabelFormatter: (value) => formatTick(value, unit),
      axisLabelWidth: 62,
      labelsKMG2: unit.isBinary,
      pixelsPerLabel: 24,
    },
  };
}

// The library stacks its last column lowest, and the first curve belongs there.
function makeGraph(plot, chart, rows, colors, onDraw) {
  return new Dygraph(plot, rows.map(({seconds, values}) => [seconds, ...[...values].reverse()]), {
    labels: ['seconds', ...chart.curves.map((curve, column) => `curve ${column}`)],
    colors: [...colors].reverse(),
    legend: 'never',
    stepPlot: !chart.polls,
    stackedGraph: chart.isStacked,
    fillAlpha: 0.8,
    strokeWidth: chart.isStacked ? 0.5 : 2,
    drawHighlightPointCallback: () => {},
    includeZero: true,
    valueRange: valueRangeOf(chart, rows),
    dateWindow: [report.fromSeconds, report.seconds],
    gridLineColor: GRID_COLOR,
    axisLineColor: GRID_COLOR,
    rightGap: 14,
    // Paper has finer dots than most screens.
    pixelRatio: Math.max(2, window.devicePixelRatio),
    axes: axesOf(chart),
    // The library's handling of touches would keep the page from scrolling.
    interactionModel: {
      mousedown: Dygraph.defaultInteractionModel.mousedown,
      willDestroyContextMyself: true,
      dblclick: () => showStretch(-Infinity, Infinity),
    },
    drawCallback: onDraw,
    zoomCallback: (from, to) => showStretch(from, to),
  });
}

function drawChart(figure, chart) {
  add(figure, 'figcaption', chart.title);
  const plot = add(figure, 'div', '', 'plot');
  const rows = makeRows(chart);
  const colors = chooseColors(chart);
  const showValues = drawLegend(figure, chart, colors,
      (column, isShown) => graph.setVisibility(chart.curves.length - 1 - column, isShown));
  if (chart.note) add(figure, 'p', chart.note, 'note');
  const dotsNote = add(figure, 'p', '\u25cf Dots are polls. What happened between them is not known.', 'note');
  const graph = makeGraph(plot, chart, rows, colors,
      (drawn) => dotsNote.hidden = !drawOverlay(drawn, chart, rows));
  const read = (seconds) => {
    const row = seconds === null ? null : readRows(chart, rows, seconds);
    showValues(row);
    return row && row.seconds;
  };
  const cursor = addCursor(plot, graph, {label: chart.title, rows, read, showStretch});
  graphs.add(graph);
  fittedFigures.push({
    fit() {
      if (plot.clientWidth !== graph.width_) cursor.hide();
      graph.resize();
    },
    destroy() {
      graphs.delete(graph);
      graph.destroy();
    },
  });
}
