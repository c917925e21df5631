// What is drawn on top of a chart's curves, since a stack would hide it: polls, gaps, a level and
// the report's marks.
/* global findGap, report, sum */
/* exported drawOverlay */
'use strict';

// More marks than this in one chart's width get no label of their own.
const MARK_LABEL_LINES = 2;
// In pixels. A line between two polls that is shorter or flatter than this claims nothing.
const LEAST_SPARSE_WIDTH = 12;
const LEAST_SPARSE_HEIGHT = 3;

function cssColor(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name);
}

function drawLabel(context, text, x, y) {
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

// A dot at each end of a line that joins polls which are far apart. Returns whether there are any.
function drawSparsePolls(context, graph, chart, rows) {
  const placeOf = ({seconds, values}) => {
    const shown = values.filter((value, column) => graph.visibility()[values.length - 1 - column]);
    const heights = chart.isStacked ? [sum(shown)] : shown;
    return {x: graph.toDomXCoord(seconds), ys: heights.map((value) => graph.toDomYCoord(value))};
  };
  let hasDots = false;
  for (let i = 1; i < rows.length; ++i) {
    if (findGap((rows[i - 1].seconds + rows[i].seconds) / 2)) continue;
    const [from, to] = [placeOf(rows[i - 1]), placeOf(rows[i])];
    if (to.x - from.x < LEAST_SPARSE_WIDTH) continue;
    from.ys.forEach((y, curve) => {
      if (y === null || Math.abs(to.ys[curve] - y) < LEAST_SPARSE_HEIGHT) return;
      hasDots = true;
      for (const end of [from, to]) {
        context.beginPath();
        context.arc(end.x, end.ys[curve], 2.5, 0, 2 * Math.PI);
        context.stroke();
        context.fill();
      }
    });
  }
  return hasDots;
}

function drawGaps(context, graph, area) {
  const label = 'not recorded';
  for (const {from, to} of report.gaps) {
    const left = Math.max(graph.toDomXCoord(from), area.x);
    const width = Math.min(graph.toDomXCoord(to), area.x + area.w) - left;
    if (width <= 0) continue;
    context.clearRect(left, area.y, width, area.h);
    context.globalAlpha = 0.12;
    context.fillRect(left, area.y, Math.max(width, 1), area.h);
    context.globalAlpha = 1;
    const margin = (width - context.measureText(label).width) / 2;
    if (margin > 2) context.fillText(label, left + margin, area.y + area.h / 2);
  }
}

// Its label is below it, since those of the marks are above.
function drawLevel(context, graph, area, {level, unit}) {
  const y = graph.toDomYCoord(level.value / unit.size);
  for (let x = area.x; x < area.x + area.w; x += 8) context.fillRect(x, y, 4, 1);
  drawLabel(context, level.label, area.x + 6, y + 14);
}

function drawMarks(context, graph, area) {
  const lineEnds = new Array(MARK_LABEL_LINES).fill(-Infinity);
  for (const {seconds, label} of [...report.marks].sort((a, b) => a.seconds - b.seconds)) {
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

// Returns whether it has drawn dots for polls.
function drawOverlay(graph, chart, rows) {
  const context = graph.hidden_ctx_;
  const area = graph.getArea();
  context.save();
  context.font = '12px system-ui, sans-serif';
  context.strokeStyle = cssColor('--page');
  context.lineWidth = 3;
  context.lineJoin = 'round';
  context.fillStyle = cssColor('--faint');
  drawGaps(context, graph, area);
  context.fillStyle = cssColor('--text');
  const hasDots = Boolean(chart.polls) && drawSparsePolls(context, graph, chart, rows);
  context.fillStyle = cssColor('--mark');
  drawMarks(context, graph, area);
  context.fillStyle = cssColor('--text');
  if (chart.level) drawLevel(context, graph, area, chart);
  context.restore();
  return hasDots;
}
