// Flame graphs. The library puts names into the page only as text and as attributes.
/* global add, addButton, d3, flamegraph, formatValue */
/* exported drawFlameGraph */
'use strict';

function showWeight(weight, isOfBytes) {
  if (!isOfBytes) return `${weight.toLocaleString('en')} ${weight === 1 ? 'sample' : 'samples'}`;
  return formatValue(weight, {name: 'B', isBinary: true});
}

// Pale, so that black names can be read on all of them.
function colorOfFrame({data, depth, highlight}) {
  if (highlight) return '#e58be5';
  if (depth < 2) return '#cfd5de';
  const shade = [...data.n].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 997, 0) % 30;
  return `hsl(${(data.l === 'kernel' ? 185 : 18) + shade}, 85%, 72%)`;
}

// A function that calls itself counts once.
function weightOfMatches(node, matches) {
  if (matches(node.n)) return node.v;
  return (node.c || []).reduce((sum, child) => sum + weightOfMatches(child, matches), 0);
}

function drawFlameGraph(parent, {title, isOfBytes, root}) {
  const figure = add(parent, 'figure', '', 'flame');
  add(figure, 'figcaption', title);
  const controls = add(figure, 'div', '', 'controls');
  const search = add(controls, 'input');
  Object.assign(search, {type: 'search', placeholder: 'Search for a function'});
  search.setAttribute('aria-label', search.placeholder);
  const describe = (weight) => `${showWeight(weight, isOfBytes)}, ${(100 * weight / root.v).toFixed(1)}%`;
  const matches = (name) => search.value !== '' && name.toLowerCase().includes(search.value.toLowerCase());
  const hint = () => search.value === '' ? 'Callers are above. Click a function to zoom.' :
                                           `Matches: ${describe(weightOfMatches(root, matches))}`;
  const details = add(figure, 'div', hint(), 'details');
  const place = add(figure, 'div', '', 'frames');

  const graph = flamegraph.default()
      .width(place.clientWidth)
      .inverted(true)
      .minFrameSize(1)
      .transitionDuration(0)
      .setColorMapper(colorOfFrame)
      .setLabelHandler(({data}) => `${data.n}: ${describe(data.v)}`)
      .setDetailsHandler((text) => details.textContent = text || hint())
      .setSearchMatch(({data}) => matches(data.n))
      .setSearchHandler(() => details.textContent = hint());
  graph.resetHeightOnZoom(true);
  d3.select(place).datum(root).call(graph);
  search.addEventListener('input', () => graph.search(search.value));
  addButton(controls, 'Zoom out', () => graph.resetZoom());
  window.addEventListener('resize', () => graph.width(place.clientWidth).update());
}
