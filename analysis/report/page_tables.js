// Tables. A heading sorts by its column, and a row with details opens to show them.
/* global add, addButton, addProse, addTextOrLink, fittedFigures */
/* exported drawTable, fitTables */
'use strict';

// Numbers sort largest first, text from A or by its rank, and what is missing last.
function compareCells(a, b) {
  if (a.isNumber !== b.isNumber) return a.isNumber ? 1 : -1;
  if ('rank' in a && 'rank' in b) return a.rank - b.rank;
  if (!a.isNumber) return a.text.localeCompare(b.text, 'en', {numeric: true});
  if (a.number === null || b.number === null) return (a.number === null) - (b.number === null);
  return b.number - a.number;
}

function addOpener(cell, text, body, details) {
  let opened = null;
  const button = addButton(cell, '', () => {
    if (opened) {
      opened.remove();
      opened = null;
    } else {
      opened = add(body, 'tr', '', 'opened');
      const inner = add(opened, 'td');
      inner.colSpan = cell.parentNode.children.length;
      drawTable(inner, details);
    }
    button.setAttribute('aria-expanded', opened !== null);
  });
  addProse(button, 'span', text);
  button.setAttribute('aria-expanded', false);
}

function drawRow(body, row, columns) {
  const line = add(body, 'tr');
  row.cells.forEach(({text, isPart, isNull}, column) => {
    const cell = add(line, 'td', '', columns[column].className);
    cell.dataset.heading = columns[column].heading;
    cell.classList.toggle('missing', Boolean(isNull));
    // A date or a short name must not break at its hyphens.
    cell.classList.toggle('word', /^\S{1,30}$/.test(text));
    if (column === 0 && row.details) {
      addOpener(cell, text, body, row.details);
    } else {
      addTextOrLink(cell, text, isPart);
    }
  });
}

function drawTable(parent, {headings, rows, footer = []}) {
  const table = add(add(parent, 'div', '', 'rows'), 'table');
  table.classList.toggle('openable', rows.some((row) => row.details));
  const columns = headings.map((heading, column) => (
    {heading, className: rows.every((row) => row.cells[column].isNumber) ? 'number' : ''}));
  const headingLine = add(add(table, 'thead'), 'tr');
  // Each row has a body of its own, so that its details move with it.
  const drawn = rows.map((row) => ({...row, body: add(table, 'tbody')}));
  for (const row of drawn) drawRow(row.body, row, columns);
  const foot = add(table, 'tfoot');
  for (const row of footer) drawRow(foot, row, columns);
  columns.forEach(({heading, className}, column) => {
    const cell = add(headingLine, 'th', '', className);
    const [usual, reverse] = className ? ['descending', 'ascending'] : ['ascending', 'descending'];
    addButton(cell, heading, () => {
      const isReversed = cell.getAttribute('aria-sort') === usual;
      for (const other of headingLine.children) other.removeAttribute('aria-sort');
      cell.setAttribute('aria-sort', isReversed ? reverse : usual);
      drawn.sort((a, b) => (isReversed ? -1 : 1) * compareCells(a.cells[column], b.cells[column]));
      for (const {body} of drawn) table.insertBefore(body, foot);
    });
  });
}

// Paper does not scroll, so there the rows of a table that is too wide become paragraphs.
function fitTables(main) {
  const fit = () => {
    const frames = [...main.querySelectorAll('.rows')];
    for (const frame of frames) frame.classList.remove('flowing');
    if (!document.documentElement.classList.contains('printing')) return;
    for (const frame of frames) frame.classList.toggle('flowing', frame.scrollWidth > frame.clientWidth);
  };
  fittedFigures.push({fit});
}
