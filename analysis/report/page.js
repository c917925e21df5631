// Lays the report out.
/* global add, addPartLink, addProse, addQueries, drawChart, drawFlameGraph, drawTable, fitTables */
/* global drawHistograms, drawTimeline, isPartShown, loadReport, report */
'use strict';

function drawHeading(main) {
  const place = report.host ? ` on ${report.host}` : '';
  document.title = report.title + (report.source ? `: ${report.source}` : '') + place;
  const heading = document.querySelector('h1');
  heading.textContent = report.title;
  if (report.source) add(heading, 'span', ` ${report.source}`, 'source');
  if (isPartShown()) add(add(main, 'nav'), 'a', '\u2190 Back to the overview').href = '#overview';
  for (const line of [...report.subject.split('\n'), report.device, report.focus]) {
    if (line) addProse(main, 'p', line);
  }
}

function drawObservation(list, {text, style, chart, parts}) {
  const item = add(list, 'li', '', chart ? `${style} charted` : style);
  addProse(item, 'div', text);
  if (chart) drawChart(add(item, 'figure'), chart);
  if (parts.length === 0) return;
  const links = add(item, 'nav', parts.length === 1 ? 'Its own report: ' : 'Their own reports: ');
  for (const name of parts) addPartLink(links, name);
}

function drawSection(parent, section) {
  add(parent, 'h2', section.title);
  if (section.explanation) addProse(parent, 'p', section.explanation);
  drawTable(parent, section.table);
  if (section.omission) add(parent, 'p', section.omission, 'note');
  const charts = add(parent, 'div', '', 'charts');
  // Every figure takes its place first, so that each chart knows its width.
  const figures = section.charts.map(() => add(charts, 'figure'));
  section.charts.forEach((chart, index) => drawChart(figures[index], chart));
  drawHistograms(parent, section.histograms);
  for (const timeline of section.timelines) drawTimeline(parent, timeline);
  for (const flame of section.flames) drawFlameGraph(parent, flame);
  const drawn = [...section.charts, ...section.flames];
  addQueries(parent, [section.sql, section.detailsSql, ...drawn.map(({sql}) => sql)]);
}

function drawHelp(main) {
  add(main, 'p', 'Point at a chart for its values, drag across it to zoom, and double-click to zoom ' +
      'out. The arrow keys, + and - do the same. Click a name below it to hide that curve, and a ' +
      'table\u2019s heading to sort.', 'help for-mouse');
  add(main, 'p', 'Touch a chart for its values. Tap a name below it to hide that curve, and a ' +
      'table\u2019s heading to sort. Wide tables scroll sideways.', 'help for-touch');
}

function drawReport(main) {
  drawHeading(main);
  if (report.leadChart) drawChart(add(main, 'figure', '', 'lead'), report.leadChart);
  const findings = add(main, 'ul');
  findings.id = 'findings';
  for (const observation of report.observations) drawObservation(findings, observation);
  if (report.observations.length === 0) add(findings, 'li', 'No findings.');
  const charts = [report.leadChart, ...report.observations.map(({chart}) => chart)].filter(Boolean);
  if (charts.length > 0 || report.sections.some((section) => section.charts.length > 0)) drawHelp(main);
  addQueries(main, charts.map(({sql}) => sql));

  for (const section of report.sections) drawSection(add(main, 'section'), section);
  fitTables(main);
  if (report.blindSpots.length === 0) return;
  add(main, 'h2', 'What this report can\u2019t know');
  const spots = add(main, 'ul');
  for (const spot of report.blindSpots) addProse(spots, 'li', spot);
}

function showReport() {
  loadReport();
  const main = document.querySelector('main');
  main.replaceChildren();
  drawReport(main);
}

window.addEventListener('hashchange', () => {
  showReport();
  if (isPartShown()) window.scrollTo(0, 0);
});
showReport();
