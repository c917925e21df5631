// Lays the report out.
/* global add, addQueries, drawChart, drawFlameGraph, drawTable, report */
/* global drawHistograms, drawTimeline */
'use strict';

function drawObservation(list, {text, style, chart}) {
  const item = add(list, 'li', '', chart ? `${style} charted` : style);
  // A number stays on one line with its unit.
  add(item, 'div', text.replace(/(\d) (?=[KMGT]iB|m?s\b)/g, '$1\u00a0'));
  if (chart) drawChart(add(item, 'figure'), chart);
}

function drawSection(parent, section) {
  add(parent, 'h2', section.title);
  if (section.explanation) add(parent, 'p', section.explanation);
  drawTable(parent, section.table);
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

function drawReport(main) {
  add(main, 'p', report.subject);
  if (report.focus) add(main, 'p', report.focus);
  if (report.leadChart) drawChart(add(main, 'figure', '', 'lead'), report.leadChart);
  const findings = add(main, 'ul');
  findings.id = 'findings';
  for (const observation of report.observations) drawObservation(findings, observation);
  if (report.observations.length === 0) add(findings, 'li', 'No findings.');
  const charts = [report.leadChart, ...report.observations.map(({chart}) => chart)].filter(Boolean);
  if (charts.length > 0 || report.sections.some((section) => section.charts.length > 0)) {
    add(main, 'p', 'Drag across a chart to zoom, and double-click to zoom out. Click a name below it ' +
        'to hide that curve, and a table\u2019s heading to sort.');
  }
  if (charts.length > 0) addQueries(main, charts.map(({sql}) => sql));

  for (const section of report.sections) drawSection(add(main, 'section'), section);
  if (report.blindSpots.length === 0) return;
  add(main, 'h2', 'What this report can\u2019t know');
  const spots = add(main, 'ul');
  for (const spot of report.blindSpots) add(spots, 'li', spot);
}

drawReport(document.querySelector('main'));
