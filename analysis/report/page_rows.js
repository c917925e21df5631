// A chart's curves as rows, each with its `seconds` and a value for every curve.
//
// Where events told of every change, a row holds until the next, and is drawn as a step. Where the
// values were polled, nothing is known between two rows, and a straight line joins them.
/* global report */
/* exported findGap, makeRows, readRows, sum */
'use strict';

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

function findGap(seconds) {
  return report.gaps.find(({from, to}) => from < seconds && seconds < to);
}

function makeRows(chart) {
  // A moment without a column adds a row, and changes no value.
  const points = [];
  chart.curves.forEach(({points: numbers}, column) => {
    for (let i = 0; i < numbers.length; i += 2) {
      points.push({seconds: numbers[i] / 1e6, column, value: numbers[i + 1] / chart.unit.size});
    }
  });
  for (const microseconds of chart.polls || []) points.push({seconds: microseconds / 1e6});
  for (const {from, to} of report.gaps) points.push({seconds: from}, {seconds: to});
  points.sort((a, b) => a.seconds - b.seconds);

  const values = chart.curves.map(() => chart.isStacked ? 0 : null);
  const rows = [];
  for (const {seconds, column, value} of points) {
    if (column !== undefined) values[column] = value;
    if (column === undefined && rows.length === 0) continue;
    // The bands of a stack must change together, and so must all that one poll has read.
    const isSameMoment = rows.length > 0 && rows[rows.length - 1].seconds === seconds;
    if (isSameMoment && (chart.isStacked || chart.polls)) rows.pop();
    rows.push({seconds, values: [...values]});
  }
  // The first poll comes a moment after the start.
  if (chart.isStacked && rows[0].seconds - report.fromSeconds < 1) {
    rows.unshift({...rows[0], seconds: report.fromSeconds});
  }
  return [...rows, {seconds: report.seconds, values}];
}

// What to tell of a moment. It has no values if nothing was recorded then.
function readRows(chart, rows, seconds) {
  const next = rows.findIndex((row) => row.seconds > seconds);
  if (next === 0 || findGap(seconds)) return {seconds};
  const before = rows[(next < 0 ? rows.length : next) - 1];
  const after = rows[next] || before;
  if (!chart.polls || before.values.every((value, column) => value === after.values[column])) {
    return {seconds, values: before.values};
  }
  return seconds - before.seconds < after.seconds - seconds ? before : after;
}
