// The line in a chart at which its values are read. A mouse, a finger or the arrow keys move it.
/* global add, handleKeys, report */
/* exported addCursor */
'use strict';

// An arrow key moves it by at least one such part of what is shown.
const CURSOR_STEPS = 60;

// `read(seconds)` shows the values, and returns the moment that they are of. `read(null)` hides
// them. `showStretch(from, to)` zooms.
function addCursor(plot, graph, {label, rows, read, showStretch}) {
  const line = add(plot, 'div', '', 'cursor');
  let position = null;

  const moveTo = (seconds) => {
    const [from, to] = graph.xAxisRange();
    position = seconds === null ? null : Math.min(Math.max(seconds, from), to);
    const moment = read(position);
    line.hidden = position === null || moment < from || moment > to;
    if (line.hidden) return;
    line.style.left = `${graph.toDomXCoord(moment)}px`;
    line.style.height = `${graph.getArea().h}px`;
  };

  // It goes from change to change, and passes no mark and no gap.
  const step = (direction) => {
    const [from, to] = graph.xAxisRange();
    const start = position === null ? from : position;
    const distanceTo = (seconds) => (seconds - start) * direction;
    const changes = rows.map(({seconds}) => seconds)
        .filter((seconds) => distanceTo(seconds) >= (to - from) / CURSOR_STEPS);
    const sights = [...report.marks.map(({seconds}) => seconds),
      ...report.gaps.map((gap) => (gap.from + gap.to) / 2)].filter((seconds) => distanceTo(seconds) > 0);
    const stops = [...changes, ...sights].sort((a, b) => distanceTo(a) - distanceTo(b));
    moveTo(stops.length > 0 ? stops[0] : direction * Infinity);
  };

  const zoom = (factor) => {
    const [from, to] = graph.xAxisRange();
    const centre = position === null ? (from + to) / 2 : position;
    showStretch(centre - (centre - from) * factor, centre + (to - centre) * factor);
    moveTo(position);
  };

  const follow = ({clientX}) => moveTo(graph.toDataXCoord(clientX - plot.getBoundingClientRect().x));
  plot.addEventListener('pointerdown', follow);
  plot.addEventListener('pointermove', follow);
  // The values stay when a finger is lifted, so that they can be read.
  plot.addEventListener('pointerleave', ({pointerType}) => pointerType === 'mouse' && moveTo(null));
  for (const end of ['pointercancel', 'blur']) plot.addEventListener(end, () => moveTo(null));
  handleKeys(plot, `${label}. The arrow keys read its values, and + and - zoom.`, {
    'ArrowLeft': () => step(-1),
    'ArrowRight': () => step(1),
    'Home': () => moveTo(-Infinity),
    'End': () => moveTo(Infinity),
    '+': () => zoom(1 / 2),
    '=': () => zoom(1 / 2),
    '-': () => zoom(2),
    'Escape': () => {
      showStretch(-Infinity, Infinity);
      moveTo(position);
    },
  });
  moveTo(null);
  return {hide: () => moveTo(null)};
}
