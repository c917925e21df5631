// Draws the data that report_page.cc puts in the page. Text from the trace enters the page only as
// text nodes.
/* global Dygraph */
'use strict';

const report = JSON.parse(document.getElementById('report').textContent);
const COLORS = ['#2259b3', '#d9720b', '#1d8a5b', '#8c4bb8', '#6b7280', '#a38a00'];
const MARK_COLOR = '#c8372d';
// Marks' labels take turns on this many lines, so that those of close marks don't overlap.
const MARK_LABEL_LINES = 4;

function add(parent, tag, text = '', className = '') {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  if (className) element.className = className;
  return element;
}

// Rows of seconds and each series' value in `unit`. A counter keeps its value until its next point.
function mergeSeries(series, unit) {
  const points = [];
  series.forEach(({points: numbers}, column) => {
    for (let i = 0; i < numbers.length; i += 2) {
      points.push({seconds: numbers[i] / 1e6, column, value: numbers[i + 1] / unit.size});
    }
  });
  points.sort((a, b) => a.seconds - b.seconds);
  const values = series.map(() => null);
  const rows = points.map(({seconds, column, value}) => {
    values[column] = value;
    return [seconds, ...values];
  });
  return [...rows, [report.seconds, ...values]];
}

function drawMarks(context, area, graph) {
  context.save();
  context.fillStyle = MARK_COLOR;
  context.font = '12px system-ui, sans-serif';
  report.marks.forEach(({seconds, label}, index) => {
    const x = graph.toDomXCoord(seconds);
    const isLate = x > area.x + area.w / 2;
    context.fillRect(x, area.y, 1.5, area.h);
    context.textAlign = isLate ? 'right' : 'left';
    context.fillText(label, x + (isLate ? -4 : 5), area.y + 12 + 14 * (index % MARK_LABEL_LINES));
  });
  context.restore();
}

// `row` is the one under the pointer, if there is one.
function showLegend(legend, series, unit, row) {
  legend.textContent = '';
  if (row) add(legend, 'span', `${row[0].toFixed(3)} s`);
  series.forEach(({name}, column) => {
    const value = row ? row[column + 1] : null;
    const reading = value === null ? '' : ` ${value.toFixed(1)} ${unit.name}`;
    add(legend, 'span', `\u25a0 ${name}${reading}`).style.color = COLORS[column];
  });
}

function drawChart(figure, chart) {
  const series = chart.tracks.map((track) => report.series[track]);
  const rows = mergeSeries(series, chart.unit);
  add(figure, 'figcaption', chart.title);
  const plot = add(figure, 'div', '', 'plot');
  const legend = add(figure, 'div', '', 'legend');
  showLegend(legend, series, chart.unit);
  const withUnit = (unit) => (value) => `${Number(value.toPrecision(6))} ${unit}`;
  new Dygraph(plot, rows, {
    labels: ['seconds', ...chart.tracks.map(String)],
    colors: COLORS,
    legend: 'never',
    stepPlot: true,
    strokeWidth: 1.5,
    includeZero: true,
    gridLineColor: '#e1e5eb',
    xRangePad: 4,
    axes: {
      x: {axisLabelFormatter: withUnit('s')},
      y: {axisLabelFormatter: withUnit(chart.unit.name), axisLabelWidth: 70},
    },
    underlayCallback: drawMarks,
    highlightCallback: (event, x, points, row) => showLegend(legend, series, chart.unit, rows[row]),
    unhighlightCallback: () => showLegend(legend, series, chart.unit),
  });
}

function drawTable(parent, rows) {
  const table = add(add(parent, 'div', '', 'rows'), 'table');
  const classOf = (column) => rows.every((row) => row[column].isNumber) ? 'number' : '';
  const headings = add(table, 'tr');
  rows[0].forEach(({heading}, column) => add(headings, 'th', heading, classOf(column)));
  for (const row of rows) {
    const line = add(table, 'tr');
    row.forEach(({text}, column) => add(line, 'td', text, classOf(column)));
  }
}

function drawSection(parent, section) {
  add(parent, 'h2', section.title);
  if (section.explanation) add(parent, 'p', section.explanation);
  drawTable(parent, section.table);
  const charts = add(parent, 'div', '', 'charts');
  // Every figure takes its place first, so that each chart knows its width.
  const figures = section.charts.map(() => add(charts, 'figure'));
  section.charts.forEach((chart, index) => drawChart(figures[index], chart));
  const details = add(parent, 'details');
  add(details, 'summary', 'SQL');
  for (const {sql} of [section, ...section.charts]) add(details, 'pre', sql);
}

function drawReport(main) {
  add(main, 'p', `${report.subject}. Drag across a chart to zoom, and double-click to zoom out.`);
  if (report.focus) add(main, 'p', report.focus);
  const findings = add(main, 'ul');
  findings.id = 'findings';
  for (const {text, style} of report.observations) add(findings, 'li', text, style);
  if (report.observations.length === 0) add(findings, 'li', 'No findings.');
  for (const section of report.sections) drawSection(add(main, 'section'), section);
  if (report.blindSpots.length === 0) return;
  add(main, 'h2', 'What this report can\u2019t know');
  const spots = add(main, 'ul');
  for (const spot of report.blindSpots) add(spots, 'li', spot);
}

drawReport(document.querySelector('main'));
