// Draws the report from its data. Text from the trace enters the page only as text nodes.
/* global Dygraph */
'use strict';

const report = JSON.parse(document.getElementById('report').textContent);
const COLORS = ['#2259b3', '#d9720b', '#1d8a5b', '#8c4bb8', '#6b7280', '#a38a00'];
const KILL_COLOR = '#c8372d';

function add(parent, tag, text = '', className = '') {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  if (className) element.className = className;
  return element;
}

// Rows of seconds and each series' MiB. A counter keeps its value until its next point.
function mergeSeries(series) {
  const points = [];
  series.forEach(({points: numbers}, column) => {
    for (let i = 0; i < numbers.length; i += 2) {
      points.push({seconds: numbers[i] / 1e6, column, size: numbers[i + 1] / 1024});
    }
  });
  points.sort((a, b) => a.seconds - b.seconds);
  const sizes = series.map(() => null);
  const rows = points.map(({seconds, column, size}) => {
    sizes[column] = size;
    return [seconds, ...sizes];
  });
  return [...rows, [report.seconds, ...sizes]];
}

function markKills(context, area, graph) {
  context.save();
  context.fillStyle = KILL_COLOR;
  context.font = '12px system-ui, sans-serif';
  report.findings.filter(({kind}) => kind === 'kill').forEach(({facts}, index) => {
    const x = graph.toDomXCoord(facts.at_time / 1e9);
    const isLate = x > area.x + area.w / 2;
    context.fillRect(x, area.y, 1.5, area.h);
    context.textAlign = isLate ? 'right' : 'left';
    context.fillText(`${facts.victim || facts.pid} killed`, x + (isLate ? -4 : 5),
                     area.y + 12 + 14 * (index % 4));
  });
  context.restore();
}

function showLegend(legend, series, row) {
  legend.textContent = '';
  if (row) add(legend, 'span', `${row[0].toFixed(3)} s`);
  series.forEach(({name}, column) => {
    const size = row && row[column + 1] !== null ? ` ${row[column + 1].toFixed(1)} MiB` : '';
    add(legend, 'span', `\u25a0 ${name}${size}`).style.color = COLORS[column];
  });
}

function drawChart(figure, chart) {
  const series = chart.tracks.map((track) => report.series[track]);
  const rows = mergeSeries(series);
  add(figure, 'figcaption', chart.title);
  const plot = add(figure, 'div', '', 'plot');
  const legend = add(figure, 'div', '', 'legend');
  showLegend(legend, series);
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
      y: {axisLabelFormatter: withUnit('MiB'), axisLabelWidth: 70},
    },
    underlayCallback: markKills,
    highlightCallback: (event, x, points, row) => showLegend(legend, series, rows[row]),
    unhighlightCallback: () => showLegend(legend, series),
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
  drawTable(parent, section.shown);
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
  const findings = add(main, 'ul');
  findings.id = 'findings';
  for (const {kind, text} of report.findings) add(findings, 'li', text, kind);
  if (report.findings.length === 0) add(findings, 'li', 'No findings.');
  for (const section of report.sections) drawSection(add(main, 'section'), section);
  if (report.blind_spots.length === 0) return;
  add(main, 'h2', 'What this report can\u2019t know');
  const spots = add(main, 'ul');
  for (const spot of report.blind_spots) add(spots, 'li', spot);
}

drawReport(document.querySelector('main'));
