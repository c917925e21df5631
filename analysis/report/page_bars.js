// Figures that are made of bars: histograms, and timelines with their own short time axis.
/* global COLORS, add, handleKeys */
/* exported drawHistograms, drawTimeline */
'use strict';

const FAINT_COLOR = 'rgba(128, 136, 150, 0.2)';
// For what has no colour of its own, such as the threads on a CPU.
const SHADES = ['#44546a', '#8496b0', '#6b5b4e', '#b0a08c', '#4e6b62', '#9db8ae'];
const TIMELINE_TICKS = 4;
// So many fit side by side on a phone.
const LETTERS_BELOW_COLUMNS = 56;

// `lengthOf` gives a bar's part of the longest.
function drawColumns(figure, bars, lengthOf) {
  const plot = add(figure, 'div', '', 'columns');
  for (const bar of bars) {
    const column = add(plot, 'div');
    add(column, 'span', bar.caption);
    add(column, 'i').style.height = `${Math.ceil(70 * lengthOf(bar))}px`;
    add(column, 'span', bar.label, 'axis');
  }
}

function drawBarsAcross(figure, bars, lengthOf) {
  const plot = add(figure, 'div', '', 'across');
  for (const bar of bars) {
    add(plot, 'span', bar.label);
    add(plot, 'i').style.width = `${100 * lengthOf(bar)}%`;
    add(plot, 'span', bar.caption, 'number');
  }
}

function drawHistograms(parent, histograms) {
  if (histograms.length === 0) return;
  const grid = add(parent, 'div', '', 'histograms');
  for (const {title, bars} of histograms) {
    const figure = add(grid, 'figure');
    add(figure, 'figcaption', title);
    const highest = Math.max(1, ...bars.map(({height}) => height));
    const widest = Math.max(...bars.flatMap(({label, caption}) => [label.length, caption.length]));
    const draw = widest * bars.length <= LETTERS_BELOW_COLUMNS ? drawColumns : drawBarsAcross;
    draw(figure, bars, ({height}) => height / highest);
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

function describeBar({lane, label, start, seconds}) {
  const length = seconds < 1 ? `${Number((seconds * 1000).toPrecision(3))} ms` : `${seconds.toFixed(2)} s`;
  return `${lane}: ${label}, for ${length} from ${start.toFixed(3)} s`;
}

// Tells of the bar that a mouse, a finger or the arrow keys have chosen. `lanes` has a list for each
// lane, of its bars with their elements.
function addBarReading(figure, grid, title, lanes) {
  const reading = add(figure, 'div', '', 'details');
  reading.setAttribute('aria-live', 'polite');
  let chosen = null;
  const choose = (lane, index) => {
    if (!lanes[lane] || !lanes[lane][index]) return;
    if (chosen) chosen.bar.element.classList.remove('chosen');
    chosen = {lane, index, bar: lanes[lane][index]};
    chosen.bar.element.classList.add('chosen');
    reading.textContent = describeBar(chosen.bar);
  };
  lanes.forEach((bars, lane) => bars.forEach(
      ({element}, index) => element.addEventListener('pointerover', () => choose(lane, index))));
  const along = (step) => () => chosen ? choose(chosen.lane, chosen.index + step) : choose(0, 0);
  const across = (step) => () => {
    if (!chosen) return choose(0, 0);
    const bars = lanes[chosen.lane + step] || [];
    choose(chosen.lane + step, Math.max(bars.findLastIndex(({start}) => start <= chosen.bar.start), 0));
  };
  handleKeys(grid, `${title}. The arrow keys go from bar to bar.`,
      {ArrowLeft: along(-1), ArrowRight: along(1), ArrowUp: across(-1), ArrowDown: across(1)});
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
      lanes.set(bar.lane, {track: add(grid, 'div', '', 'lane'), bars: []});
    }
    const {track, bars} = lanes.get(bar.lane);
    const element = add(track, 'i');
    place(element, bar);
    element.style.background = colors.get(bar.label);
    bars.push({...bar, element});
  }
  for (const {track} of lanes.values()) place(add(track, 'b'), timeline.marked);
  add(grid, 'span');
  const axis = add(grid, 'div', '', 'axis');
  for (let tick = 0; tick <= TIMELINE_TICKS; ++tick) {
    add(axis, 'span', `${(from + length * tick / TIMELINE_TICKS).toFixed(length < 0.02 ? 4 : 3)} s`);
  }
  drawTimelineLegend(figure, colors);
  addBarReading(figure, grid, timeline.title, [...lanes.values()].map(({bars}) => bars));
}
