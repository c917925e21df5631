// Flame graphs. The library puts names into the page only as text and as attributes.
//
// A node has the library's keys: its name `n`, its weight `v`, its children `c`, and `l` if it is
// the kernel's. Ours is `place`: its source file's whole path, and its module.
/* global add, addButton, d3, fittedFigures, flamegraph, formatValue, handleKeys */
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
  if (matches(node)) return node.v;
  return (node.c || []).reduce((sum, child) => sum + weightOfMatches(child, matches), 0);
}

// The library moves and names its frames in a later task, for which a printer does not wait.
function finishFrames(place, graph) {
  const frames = d3.select(place).selectAll('g.frame');
  frames.attr('transform', ({x0, depth}) => `translate(${x0 * graph.width()},${depth * graph.cellHeight()})`);
  frames.select('rect').attr('width', ({x0, x1}) => (x1 - x0) * graph.width());
  frames.select('div').text(({data}) => data.n);
}

function handleFrameKeys(place, graph, label) {
  const nodeOf = (element) => d3.select(element).datum();
  const focused = () => document.activeElement === place ? null : nodeOf(document.activeElement);
  // `choose(nodes, from)` lists those of the nodes in view that it could go to, the best first.
  const move = (choose) => () => {
    const elements = new Map([...place.querySelectorAll('g.frame')].map((each) => [nodeOf(each), each]));
    const nodes = [...elements.keys()].sort((a, b) => a.depth - b.depth || a.x0 - b.x0);
    const target = elements.get(focused() ? choose(nodes, focused())[0] : nodes[0]);
    if (!target) return;
    target.tabIndex = -1;
    target.focus();
  };
  const beside = (nodes, from) => nodes.filter(({depth}) => depth === from.depth);
  handleKeys(place, `${label}. The arrow keys go from frame to frame, and Enter zooms.`, {
    ArrowUp: move((nodes, from) => [from.parent]),
    ArrowDown: move((nodes, from) =>
      nodes.filter(({parent}) => parent === from).sort((a, b) => b.value - a.value)),
    ArrowLeft: move((nodes, from) => beside(nodes, from).filter(({x0}) => x0 < from.x0).reverse()),
    ArrowRight: move((nodes, from) => beside(nodes, from).filter(({x0}) => x0 > from.x0)),
    Enter: () => focused() && graph.zoomTo(focused()),
    Escape: () => graph.resetZoom(),
  });
}

function drawFlameGraph(parent, {title, isOfBytes, root}) {
  const figure = add(parent, 'figure', '', 'flame');
  const describe = (weight) => `${showWeight(weight, isOfBytes)}, ${(100 * weight / root.v).toFixed(1)}%`;
  const describeNode = ({n, v, place}) => `${n}: ${describe(v)}${place ? `, in ${place}` : ''}`;
  add(figure, 'figcaption',
      `${title}: ${showWeight(root.v, isOfBytes)}${isOfBytes ? ', as estimated from samples' : ''}`);
  const controls = add(figure, 'div', '', 'controls');
  const search = add(controls, 'input');
  Object.assign(search, {type: 'search', placeholder: 'Function, file or file:line'});
  search.setAttribute('aria-label', 'Search for a function, a file or a line');
  const matches = ({n, place = ''}) =>
    search.value !== '' && `${n} ${place}`.toLowerCase().includes(search.value.toLowerCase());
  const hint = () => search.value === '' ? 'Callers are above. Choose a frame to zoom.' :
                                           `Matches: ${describe(weightOfMatches(root, matches))}`;
  const details = add(figure, 'div', hint(), 'details');
  details.setAttribute('aria-live', 'polite');
  const place = add(figure, 'div', '', 'frames');

  const graph = flamegraph.default()
      .width(place.clientWidth)
      .inverted(true)
      .minFrameSize(1)
      .transitionDuration(0)
      .setColorMapper(colorOfFrame)
      .setLabelHandler(({data}) => describeNode(data))
      .setDetailsHandler((text) => details.textContent = text || hint())
      .setSearchMatch(({data}) => matches(data))
      .setSearchHandler(() => details.textContent = hint());
  graph.resetHeightOnZoom(true);
  graph.onClick(() => finishFrames(place, graph));
  d3.select(place).datum(root).call(graph);
  finishFrames(place, graph);
  search.addEventListener('input', () => graph.search(search.value));
  addButton(controls, 'Zoom out', () => graph.resetZoom());
  handleFrameKeys(place, graph, title);
  place.addEventListener('focusin', ({target}) => {
    if (target !== place) details.textContent = describeNode(d3.select(target).datum().data);
  });
  fittedFigures.push({
    fit() {
      graph.width(place.clientWidth).update();
      finishFrames(place, graph);
    },
  });
}
