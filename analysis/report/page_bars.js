// Figures that are made of bars: histograms, and timelines with their own short time axis.
/* global COLORS, add */
/* exported drawHistograms, drawTimeline */
'use strict';

const FAINT_COLOR = 'rgba(128, 136, 150, 0.2)';
// For what has no colour of its own, such as the threads on a CPU.
const SHADES = ['#44546a', '#8496b0', '#6b5b4e', '#b0a08c', '#4e6b62', '#9db8ae'];
const TIMELINE_TICKS = 4;

function drawHistograms(parent, histograms) {
  if (histograms.length === 0) return;
  const grid = add(parent, 'div', '', 'histograms');
  for (const {title, bars} of histograms) {
    const figure = add(grid, 'figure');
    add(figure, 'figcaption', title);
    const plot = add(figure, 'div', '', 'columns');
    const highest = Math.max(1, ...bars.map(({height}) => height));
    for (const {label, height, caption} of bars) {
      const column = add(plot, 'div');
      add(column, 'span', caption);
      add(column, 'i').style.height = `${Math.ceil(70 * height / highest)}px`;
      add(column, 'span', label, 'axis');
    }
  }
}

// A map from each label to its colour, with the label that takes the most time first.
function colorLabels({bars, colorNames, faintNames}) {
  const totals = new Map();
  for (const {label, seconds} of bars) totals.set(label, (totals.get(label) || 0) + seconds);
  let shades = 0;
  const colorOf = (label) => {
    if (faintNames.includes(label)) return FAINT_COLOR;
    const reserved = colorNames.indexOf(label);
    if (reserved >= 0) return COLORS[reserved % COLORS.length];
    return SHADES[Math.min(shades++, SHADES.length - 1)];
  };
  return new Map([...totals].sort((a, b) => b[1] - a[1]).map(([label]) => [label, colorOf(label)]));
}

function drawTimelineLegend(figure, colors) {
  const legend = add(figure, 'div', '', 'legend');
  const lastShade = SHADES[SHADES.length - 1];
  const sharers = [...colors.keys()].filter((label) => colors.get(label) === lastShade);
  const entries = [...colors].filter(([label]) => sharers.length < 2 || !sharers.includes(label));
  if (sharers.length > 1) entries.push([`${sharers.length} others`, lastShade]);
  for (const [label, color] of entries) {
    const entry = add(legend, 'span');
    add(entry, 'span', '\u25a0\u00a0').style.color = color;
    add(entry, 'span', `${label} `);
  }
}

function drawTimeline(parent, timeline) {
  const figure = add(parent, 'figure', '', 'timeline');
  add(figure, 'figcaption', timeline.title);
  const from = Math.min(...timeline.bars.map(({start}) => start));
  const length = Math.max(...timeline.bars.map(({start, seconds}) => start + seconds)) - from;
  const place = (element, {start, seconds}) => {
    element.style.left = `${100 * (start - from) / length}%`;
    element.style.width = `${100 * seconds / length}%`;
  };
  const colors = colorLabels(timeline);
  const grid = add(figure, 'div', '', 'lanes');
  const lanes = new Map();
  for (const bar of timeline.bars) {
    if (!lanes.has(bar.lane)) {
      add(grid, 'span', bar.lane);
      lanes.set(bar.lane, add(grid, 'div', '', 'lane'));
    }
    const element = add(lanes.get(bar.lane), 'i');
    place(element, bar);
    element.style.background = colors.get(bar.label);
    element.title = bar.label;
  }
  for (const lane of lanes.values()) place(add(lane, 'b'), timeline.marked);
  add(grid, 'span');
  const axis = add(grid, 'div', '', 'axis');
  for (let tick = 0; tick <= TIMELINE_TICKS; ++tick) {
    add(axis, 'span', `${(from + length * tick / TIMELINE_TICKS).toFixed(length < 0.02 ? 4 : 3)} s`);
  }
  drawTimelineLegend(figure, colors);
}
